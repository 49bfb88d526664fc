//! Knows a secret by its name.

use crate::code::name_words;

/// What every placeholder begins with.
pub const MARK: &str = "<hidden";
/// A name holds a secret if one of its words, or two in a row, end in one of these.
const WORDS: &str = "password passwd passphrase secret credential authorization cookie apikey privatekey accesskey \
    signingkey encryptionkey sessionid accesstoken apitoken authtoken refreshtoken bearertoken sessiontoken csrftoken";
/// These count only as a whole word.
const SHORT_WORDS: [&str; 3] = ["pwd", "auth", "dsn"];
/// Variables of the shell and the desktop.
const LOOKALIKES: [&str; 3] = ["PWD", "SSH_AUTH_SOCK", "XDG_SESSION_ID"];
/// A lexer has these too, so the value decides.
const TOKEN: &str = "token";
/// In the environment, these are secrets too.
const VARIABLE_WORDS: [&str; 8] = ["key", "keys", "token", "pass", "pw", "pat", "salt", "webhook"];
/// Variables that say how programs run, by their first word or their last.
const PLAIN_VARIABLES: &str = "lang language lc tz term colorterm path pythonpath home pwd oldpwd shell user logname \
    tmpdir editor xdg sock sha commit version";
/// Values that say what kind of secret it is, or that there is none.
const NO_SECRETS: &str = "bearer basic digest token password passwd secret none null nil undefined true false \
    localhost 127.0.0.1 0.0.0.0";

fn words(name: &str) -> Vec<String> {
    name_words(name).iter().map(|word| word.trim_end_matches(char::is_numeric).into()).collect()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_secret_word(word: &str) -> bool {
    WORDS.split(' ').any(|secret| word.ends_with(secret) || word.strip_suffix('s') == Some(secret))
}

/// Whatever has this name is a secret, with all that it holds.
pub fn has_secret_word(name: &str) -> bool {
    if LOOKALIKES.contains(&name.trim_matches(['"', '\''])) {
        return false;
    }
    let words = words(name);
    words.iter().any(|word| is_secret_word(word) || SHORT_WORDS.contains(&&**word))
        || words.windows(2).any(|pair| !is_secret_word(&pair[1]) && is_secret_word(&pair.concat()))
}

/// Whether a string of this name may be one.
pub fn is_secret(name: &str) -> bool {
    let own = name.rsplit(['.', '>']).next().unwrap_or(name);
    has_secret_word(name) || words(own).iter().any(|word| word.ends_with(TOKEN))
}

/// Whether a value with no parts, as its language prints it, is one by its name.
pub fn is_secret_value(name: &str, printed: &str) -> bool {
    let text = unquoted(printed);
    let has_both = text.contains(|c: char| c.is_ascii_digit()) && text.contains(char::is_alphabetic);
    let is_one_word = !text.contains(|c: char| c.is_whitespace() || "(<{".contains(c));
    let is_opaque = is_one_word && (text.len() >= 8 && has_both || text.len() >= 20);
    !says_nothing(text) && (has_secret_word(name) || is_opaque && is_secret(name))
}

/// What stands between a value's outer quotes, if it has any.
pub(super) fn unquoted(printed: &str) -> &str {
    let start = printed.find(['"', '\'']).filter(|&at| at <= 2 || printed.starts_with("Some("));
    let text = start.map_or(printed, |at| printed[at..].trim_end_matches(')'));
    text.trim_matches(['"', '\'', '…']).trim_end_matches("...")
}

pub(super) fn says_nothing(text: &str) -> bool {
    let text = text.trim();
    is_listed(NO_SECRETS, text) || text.bytes().all(|byte| byte == b'*') || text.starts_with(MARK)
}

pub(super) fn is_plain_variable(name: &str) -> bool {
    let words = words(name);
    let is_plain = [words.first(), words.last()].into_iter().flatten().any(|word| is_listed(PLAIN_VARIABLES, word));
    is_plain && !is_secret_variable(name)
}

pub(super) fn is_secret_variable(name: &str) -> bool {
    is_secret(name) || words(name).iter().any(|word| VARIABLE_WORDS.contains(&&**word))
}
