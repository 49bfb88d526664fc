//! Keeps secrets from a server. Each is sent as a numbered placeholder, and put back where a reply repeats
//! that, so that a patch to code with a secret in it stays exact.

use crate::secrets::{self, MARK};
use crate::session::token::{splice, text_of};
use crate::session::{Prompt, Token, Tokens};
use crate::world::{Answer, Branch, Growth, Model, Reply};

pub struct Redacted<M> {
    model: M,
    placeholders: Placeholders,
}

/// The secrets that have been replaced, by their number.
#[derive(Default)]
struct Placeholders(Vec<String>);

impl Placeholders {
    fn name(number: usize) -> String {
        format!("{MARK}-{}>", number + 1)
    }

    fn hide(&mut self, text: &str) -> String {
        // A reply may repeat a secret without the name that gave it away.
        secrets::learn_from(text);
        secrets::replace(text, |secret| {
            Self::name(self.0.iter().position(|known| known == secret).unwrap_or_else(|| {
                self.0.push(secret.into());
                self.0.len() - 1
            }))
        })
    }

    fn prompt(&mut self, Prompt { system, earlier, user, opening }: &Prompt) -> Prompt {
        let earlier = earlier.iter().map(|(asked, reply)| (self.hide(asked), self.hide(reply))).collect();
        Prompt { earlier, system: self.hide(system), user: self.hide(user), opening: self.hide(opening) }
    }

    fn restore(&self, tokens: &[Token]) -> Vec<Token> {
        let text = text_of(tokens);
        let mut tokens = tokens.to_vec();
        for (start, _) in text.rmatch_indices(MARK) {
            let named = self.0.iter().enumerate().map(|(number, secret)| (Self::name(number), secret));
            if let Some((name, secret)) = named.into_iter().find(|(name, _)| text[start..].starts_with(name)) {
                tokens = splice(&tokens, &(start..start + name.len()), &[Token::given(secret)]);
            }
        }
        tokens
    }
}

impl<M> Redacted<M> {
    pub fn new(model: M) -> Self {
        Redacted { model, placeholders: Placeholders::default() }
    }
}

impl<M: Model> Model for Redacted<M> {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        let tokens = self.model.score(&self.placeholders.prompt(prompt), &self.placeholders.hide(text))?;
        let restored = self.placeholders.restore(&tokens);
        // The text may have had what looks like a placeholder.
        Ok(if text_of(&restored) == text { restored } else { crate::session::token::words(text) })
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let prompt = self.placeholders.prompt(prompt);
        let prefixes = Vec::from_iter(branches.iter().map(|branch| self.placeholders.hide(&branch.prefix)));
        let placeholders = &self.placeholders;
        let ends =
            Vec::from_iter(branches.iter().map(|branch| {
                move |grown: &str| (branch.until)(&text_of(&placeholders.restore(&[Token::given(grown)])))
            }));
        let hidden = branches.iter().zip(prefixes).zip(&ends);
        let hidden =
            Vec::from_iter(hidden.map(|((branch, prefix), until)| Branch { prefix, until, draft: None, ..*branch }));
        self.model.extend(&prompt, &hidden, &mut |growth| {
            sink(Growth { tokens: &placeholders.restore(growth.tokens), ..growth })
        })
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let answers = Vec::from_iter(answers.iter().map(|answer| self.placeholders.hide(answer)));
        self.model.weigh(&self.placeholders.prompt(prompt), &Vec::from_iter(answers.iter().map(String::as_str)))
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        let answer = self.model.answer(&self.placeholders.prompt(prompt), limit, seed)?;
        Ok(Answer { tokens: self.placeholders.restore(&answer.tokens), ..answer })
    }

    fn take_tokens(&mut self) -> Tokens {
        self.model.take_tokens()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::token::words;

    /// It repeats its prompt, and keeps all that it was sent.
    #[derive(Default)]
    struct Echo(String);

    impl Model for Echo {
        fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
            self.0 += &[&*prompt.user, text].concat();
            Ok(words(text))
        }

        fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
            self.0 += &[&*prompt.user, &branches[0].prefix].concat();
            sink(Growth { branch: 0, tokens: &words(&prompt.user), done: (branches[0].until)(&prompt.user) });
            Ok(())
        }

        fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
            self.0 += &[&*prompt.user, answers[0]].concat();
            Ok(vec![0.0])
        }
    }

    #[test]
    fn a_server_gets_no_secret_and_its_reply_has_each_one_back() {
        let code = "connect('redis://bob:madeup-1@db', password='madeup-2')\n";
        let prompt = Prompt { user: code.into(), ..Prompt::default() };
        let mut model = Redacted::new(Echo::default());
        assert_eq!(text_of(&model.score(&prompt, code).unwrap()), code);
        let mut grown = None;
        let until = |text: &str| text == code;
        let branch = Branch::greedy(code.into(), &until, 9);
        model.extend(&prompt, &[branch], &mut |growth| grown = Some((text_of(growth.tokens), growth.done))).unwrap();
        assert_eq!(grown, Some((code.into(), true)));
        model.weigh(&prompt, &[code]).unwrap();
        assert_eq!(model.model.0, "connect('redis://bob:<hidden-1>@db', password='<hidden-2>')\n".repeat(6));
    }
}
