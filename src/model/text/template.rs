//! A model's chat template.

use anyhow::{Context, Result, bail};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use regex::Regex;
use serde_json::{Value as Json, json};

use crate::session::Prompt;

/// Special tokens count as such in the frame alone. In content they are ordinary text, so that
/// nothing in a file or a log can end the user's turn.
#[derive(Debug, PartialEq)]
pub enum Part {
    Frame(String),
    Content(String),
}

/// For a base model, which has no template.
const PLAIN: &str = "{% for message in messages %}{{ message.content }}\n\n{% endfor %}";

pub struct Template {
    environment: Environment<'static>,
    bos: String,
    eos: String,
}

impl Template {
    pub fn new(source: Option<&str>, bos: &str, eos: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_fuel(Some(1_000_000));
        environment.add_function("raise_exception", |message: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        // Any fixed day keeps a run repeatable. This is the one that Llama's templates fall back on.
        environment.add_function("strftime_now", |format: String| {
            let day = [("%d", "26"), ("%b", "Jul"), ("%B", "July"), ("%m", "07"), ("%Y", "2024")];
            day.into_iter().fold(format, |text, (field, value)| text.replace(field, value))
        });
        // transformers has a block of its own, which marks what the model wrote and changes nothing.
        let source = Regex::new(r"(\{%-?\s*(?:end)?)generation\b")?.replace_all(source.unwrap_or(PLAIN), "${1}with");
        environment.add_template_owned("chat", source.into_owned()).context("its chat template")?;
        Ok(Template { environment, bos: bos.into(), eos: eos.into() })
    }

    /// Everything before the reply's opening.
    pub fn parts(&self, prompt: &Prompt) -> Result<Vec<Part>> {
        parts_around(prompt, |messages| {
            let variables = json!({
                "messages": messages, "bos_token": self.bos, "eos_token": self.eos,
                "add_generation_prompt": true, "enable_thinking": false,
            });
            self.environment.get_template("chat")?.render(Serde(variables)).context("its chat template")
        })
    }
}

/// Renders the conversation with markers for its content, then puts the content in their place.
/// Where the template has no system role, the system text opens the user's message.
pub fn parts_around(prompt: &Prompt, mut render: impl FnMut(Json) -> Result<String>) -> Result<Vec<Part>> {
    let mut attempt = |turns: Vec<(&str, String)>| {
        let marker = |index: usize| format!("\u{e000}{index}\u{e001}");
        let messages =
            turns.iter().enumerate().map(|(index, (role, _))| json!({"role": role, "content": marker(index)}));
        let mut rest = render(messages.collect())?;
        let mut parts = Vec::new();
        for (index, (role, content)) in turns.into_iter().enumerate() {
            let Some((frame, after)) = rest.split_once(&marker(index)) else {
                bail!("its chat template drops the {role} message")
            };
            parts.extend([Part::Frame(frame.into()), Part::Content(content)]);
            rest = after.into();
        }
        // Some templates open a thought whatever they are told.
        if rest.trim_end().ends_with("<think>") {
            rest = format!("{}\n\n</think>\n\n", rest.trim_end());
        }
        parts.push(Part::Frame(rest));
        Ok(parts)
    };
    attempt(prompt.messages(true)).or_else(|_| attempt(prompt.messages(false)))
}
