//! One shell argument, quoted so that its text stays text.

use crate::suite::{Part, Template};

#[derive(Clone, Default)]
pub struct Word(pub Vec<Piece>);

#[derive(Clone)]
pub enum Piece {
    Text(String),
    Variable(String),
}

impl Word {
    pub fn text(mut self, text: &str) -> Self {
        match self.0.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.0.push(Piece::Text(text.to_owned())),
        }
        self
    }

    pub fn parts<'t>(self, parts: impl Iterator<Item = Part<'t>>, escape: impl Fn(&str) -> String) -> Self {
        parts.fold(self, |mut word, part| match part {
            Part::Literal(text) => word.text(&escape(text)),
            Part::Variable(name) | Part::Caller(name) => {
                word.0.push(Piece::Variable(name.to_owned()));
                word
            }
        })
    }

    pub fn template(self, written: &str) -> Self {
        self.parts(Template::parts_of(written), str::to_owned)
    }

    pub fn has(&self, test: impl Fn(char) -> bool + Copy) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains(test)))
    }

    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|piece| if let Piece::Variable(name) = piece { Some(name) } else { None })
    }

    pub fn has_variables(&self) -> bool {
        self.variables().next().is_some()
    }

    /// Uses double quotes around a word with variables if that is safe, since they read best. Otherwise the text goes
    /// in single quotes, which keep every character literal.
    pub fn quoted(&self) -> String {
        let in_one_pair = self.has_variables() && !self.has(|c| "\"$`\\!".contains(c));
        let piece = |piece: &Piece| match (piece, in_one_pair) {
            (Piece::Text(text), true) => text.clone(),
            (Piece::Variable(name), true) => format!("${{{name}}}"),
            (Piece::Text(text), false) => format!("'{}'", text.replace('\'', r"'\''")),
            (Piece::Variable(name), false) => format!("\"${{{name}}}\""),
        };
        let joined: String = self.0.iter().map(piece).collect();
        if in_one_pair || joined.is_empty() { format!("\"{joined}\"") } else { joined }
    }
}

/// Quotes an argument, if it needs that, for a command that the user is told to type.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { text.to_owned() } else { Word::default().text(text).quoted() }
}
