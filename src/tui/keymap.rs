//! Every action, its keys, and its words for the hints and the help.

use std::collections::BTreeMap;

use anyhow::Result;
use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyEvent};

use crate::error::refuse;

macro_rules! actions {
    ($($section:literal { $($action:ident $name:literal [$($key:literal),*] $help:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Action { $($($action,)*)* }

        const ACTIONS: &[Entry] = &[$($(Entry { action: Action::$action, section: $section, name: $name, keys: &[$($key),*], help: $help },)*)*];
    };
}

struct Entry {
    action: Action,
    section: &'static str,
    /// In the `[keys]` table of the config.
    name: &'static str,
    keys: &'static [&'static str],
    help: &'static str,
}

actions! {
    "Patch" {
        Accept "accept" ["a"] "apply the patch to your files";
        Reject "reject" ["r"] "reject the patch permanently";
        Undo "undo" ["u"] "undo the last applied patch (asks first if it is from another session)";
        Redo "redo" ["U"] "reapply the patch that was undone";
        Branch "branch" ["b"] "branch: replace this token with one of the model's alternatives, and let it continue";
        Type "type" ["t"] "type your own text for this token, and let the model continue";
        NextDoubt "next-doubt" ["n"] "go to the next uncertain token, value or search match";
        Edit "edit" ["e"] "edit the function in $EDITOR, or the question";
        Visit "visit" ["E"] "open your file in $EDITOR, at the line on screen";
        Continue "continue" ["c"] "continue the search from this candidate";
        Best "best" ["g"] "go to the best patch that passes, then the next";
        Compare "compare" ["m"] "mark a candidate, then press again on another to compare them; in the run, compare with a passing call";
        Filter "filter" ["f"] "show or hide the candidates that failed, are untested, or behave like a better one";
        Output "output" ["o"] "show the test output";
        Prompt "prompt" ["P"] "show the exact prompt and replies";
        Copy "copy" ["y"] "copy the patch to the clipboard";
        Export "export" ["X"] "save the patch, and a Markdown report";
        Share "share" ["S"] "save the session and its recording as one file, for `aprt open`";
    }
    "Run" {
        Why "why" ["w"] "go to the line that produced this value, or to the condition that skipped this line";
        Wrong "wrong" ["x"] "go to the call in which it went wrong";
        Evaluate "evaluate" ["="] "evaluate an expression just before this line, in Python or JavaScript";
        Expect "expect" ["!"] "enter the value that you expect here; aprt then treats the mismatch as the failure to fix";
        AskAboutTheRun "ask" ["Q"] "ask a large model about the run";
        NextTurn "next-turn" ["]"] "the next iteration that runs this line";
        PreviousTurn "previous-turn" ["["] "the previous iteration that ran this line";
    }
    "Steer" {
        Toggle "toggle" ["space"] "switch a question on or off, pin a suspect, include or ignore a failure";
        Dismiss "dismiss" ["d"] "dismiss the suspect, or bring it back";
        Find "find" ["/"] "find any function and pin it; in the run or a viewer, search";
        Add "add" ["+"] "add a question of your own";
        Answer "answer" ["A"] "answer the question that tells the passing patches apart";
        Hint "hint" ["i"] "give the model a hint";
        AskAgain "ask-again" ["R"] "have the model ask new questions";
        Pause "pause" ["p"] "pause, or continue with a new time limit and budget";
        Restart "restart" ["ctrl-r"] "run the tests again and start over";
    }
    "Move" {
        Down "down" ["j", "down"] "next candidate, suspect, question, failure or step";
        Up "up" ["k", "up"] "previous one";
        Right "right" ["l", "right"] "next token; in the run, step into the call";
        Left "left" ["h", "left"] "previous token; in the run, step out of the call";
        LineDown "line-down" ["J", "shift-down"] "next line of code";
        LineUp "line-up" ["K", "shift-up"] "previous line of code";
        PageDown "page-down" ["pagedown", "ctrl-d"] "a page down";
        PageUp "page-up" ["pageup", "ctrl-u"] "a page up";
        First "first" ["home"] "to the top";
        Last "last" ["G", "end"] "to the bottom";
        Failure "failure" ["1"] "the failure pane";
        Suspects "suspects" ["2"] "the suspects pane";
        Questions "questions" ["3"] "the questions pane";
        Patch "patch" ["4"] "the patch pane";
        Run "run" ["v", "5"] "the recorded run, with its values";
        PatchedRun "patched-run" ["V"] "the recorded run with this candidate applied (only the functions that it changes)";
        NextPane "next-pane" ["tab"] "next pane";
        PreviousPane "previous-pane" ["backtab"] "previous pane";
        Zoom "zoom" ["z"] "zoom the pane in or out";
        Confirm "confirm" ["enter"] "open or choose";
        Back "back" ["esc"] "close; in the run, go back to where you jumped from";
    }
    "aprt" {
        Help "help" ["?"] "this help";
        Quit "quit" ["q"] "quit; `aprt resume` reopens the session";
        Suspend "suspend" ["ctrl-z"] "suspend";
        Interrupt "interrupt" ["ctrl-c"] "stop at once";
    }
}

impl Action {
    /// It needs the project, the tests or the model, which an exported session comes without.
    pub fn needs_the_project(self) -> bool {
        use Action::*;
        let on_a_patch = [Accept, Reject, Undo, Redo, Branch, Type, Edit, Visit, Continue, Copy, Export, Share];
        on_a_patch.contains(&self)
            || [Toggle, Dismiss, Find, Add, Answer, Hint, AskAgain, Pause, Restart, Evaluate, Expect, AskAboutTheRun]
                .contains(&self)
    }

    pub fn needs_a_model(self) -> bool {
        use Action::*;
        [Branch, Type, Continue, Prompt, Add, Hint, AskAgain, AskAboutTheRun].contains(&self)
    }
}

/// Each key as it is written, with its action. The user's keys come first.
pub struct Keymap(Vec<(String, KeyCombination, Action)>);

fn parse(written: &str) -> Option<KeyCombination> {
    match written.chars().collect::<Vec<_>>()[..] {
        // crokey would read a capital as its small letter.
        [letter] => Some(KeyEvent::from(KeyCode::Char(letter)).into()),
        _ => crokey::parse(written).ok().map(KeyCombination::normalized),
    }
}

impl Keymap {
    /// `custom` gives an action's name, or `none`, for a key.
    pub fn new(custom: &BTreeMap<String, String>) -> Result<Self> {
        let mut bindings = Vec::new();
        let mut taken = Vec::new();
        for (written, name) in custom {
            let key = parse(written).ok_or_else(|| {
                refuse(format!("`{written}` in [keys] is not a key"), "write keys as in x, X, ctrl-x, alt-enter or f5")
            })?;
            taken.push(key);
            match ACTIONS.iter().find(|entry| entry.name == name) {
                Some(entry) => bindings.push((written.clone(), key, entry.action)),
                None if name == "none" => {}
                None => {
                    let names: Vec<&str> = ACTIONS.iter().map(|entry| entry.name).collect();
                    return Err(refuse(
                        format!("`{name}` in [keys] is not an action"),
                        format!("the actions are none, {}", names.join(", ")),
                    ));
                }
            }
        }
        let usual = ACTIONS
            .iter()
            .flat_map(|entry| entry.keys.iter().filter_map(|key| Some(((*key).to_owned(), parse(key)?, entry.action))));
        bindings.extend(usual.filter(|(_, key, _)| !taken.contains(key)));
        Ok(Keymap(bindings))
    }

    pub fn action(&self, mut key: KeyEvent) -> Option<Action> {
        // Terminals disagree on whether `?` comes with Shift.
        if matches!(key.code, KeyCode::Char(_)) {
            key.modifiers.remove(crossterm::event::KeyModifiers::SHIFT);
        }
        self.0.iter().find(|(_, known, _)| *known == key.into()).map(|&(.., action)| action)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(.., bound)| *bound == action).map(|(written, ..)| written.as_str())
    }

    pub fn key(&self, action: Action) -> &str {
        self.keys(action).next().unwrap_or("(no key)")
    }

    /// Section, keys, name and help of each action.
    pub fn help(&self) -> impl Iterator<Item = (&'static str, String, &'static str, &'static str)> {
        let keys = |entry: &Entry| self.keys(entry.action).collect::<Vec<_>>().join(" ");
        ACTIONS.iter().map(move |entry| (entry.section, keys(entry), entry.name, entry.help))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_key_is_its_own() {
        let keymap = Keymap::new(&BTreeMap::new()).unwrap();
        assert_eq!(keymap.0.len(), ACTIONS.iter().map(|entry| entry.keys.len()).sum::<usize>());
        assert_eq!(
            keymap.0.iter().map(|(_, key, _)| key).collect::<std::collections::HashSet<_>>().len(),
            keymap.0.len()
        );
    }

    #[test]
    fn the_users_keys_win() {
        let keymap =
            Keymap::new(&[("A", "accept"), ("a", "none")].map(|(key, name)| (key.into(), name.into())).into()).unwrap();
        let press = |letter| keymap.action(KeyCode::Char(letter).into());
        assert_eq!((press('A'), press('a'), keymap.key(Action::Accept)), (Some(Action::Accept), None, "A"));
    }
}
