//! How a language spells conditions, and what its programmers mix up.

/// What a language adds to the mutations that all share. `$` stands for a value.
pub struct Idioms {
    /// Each name may have been meant as any other of its row.
    pub neighbours: &'static [&'static [&'static str]],
    /// What a value may have needed around it.
    pub wrappers: &'static [&'static str],
    /// A pattern for a whole expression, and what may have been meant.
    pub rewrites: &'static [(&'static str, &'static str)],
    /// A pattern for tokens, each followed by a space, and the usual way to say the same.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// Conditions under which a value is safe to use.
    pub guards: &'static [&'static str],
    /// The first line of an `if`, with `$` for its condition.
    pub conditional: &'static str,
    pub and: &'static str,
    pub or: &'static str,
    pub not: &'static str,
    /// What ends a simple statement.
    pub terminator: &'static str,
}

impl Idioms {
    pub fn both(&self, first: &str, second: &str) -> String {
        [first, second]
            .map(|side| if side.contains(self.or) { format!("({side})") } else { side.into() })
            .join(self.and)
    }

    pub fn negated(&self, condition: &str) -> String {
        const OPPOSITES: [(&str, &str); 6] = [
            (" is not ", " is "),
            (" not in ", " in "),
            (" !== ", " === "),
            (" != ", " == "),
            (" >= ", " < "),
            (" <= ", " > "),
        ];
        let is_compound = [self.and, self.or, " for "].iter().any(|joint| condition.contains(joint));
        // Only Python has the first two, and a `not` that binds more loosely than an operator.
        let is_loose = self.not.ends_with(' ');
        let mut pairs = OPPOSITES.into_iter().skip(if is_loose { 0 } else { 2 }).flat_map(|(a, b)| [(a, b), (b, a)]);
        match (condition.strip_prefix(self.not), pairs.find(|(sign, _)| condition.contains(sign))) {
            _ if is_compound => format!("{}({condition})", self.not),
            (Some(plain), _) => plain.into(),
            (_, Some((sign, opposite))) => condition.replacen(sign, opposite, 1),
            _ if is_loose || !condition.contains(' ') => format!("{}{condition}", self.not),
            _ => format!("{}({condition})", self.not),
        }
    }
}
