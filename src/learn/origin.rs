//! Where a value in a recorded request came from.

use std::ops::Range;

#[derive(Clone)]
pub enum Source {
    /// The client had the value by itself.
    Literal,
    Link(Link),
    /// Parts of the text came from earlier answers.
    Embedded(Vec<(Range<usize>, Link)>),
    /// An object's name, sent again in a payload. It is a link only if some request asks for the object by that name.
    SameName(Link),
    /// A template that is written as it is, in a call that was built from a description.
    Written(String),
    /// The name of the account that sent the request.
    Account,
    /// A token against request forgery. Each sender needs its own.
    Csrf(Origin),
    /// The identity supplies this field itself, or nothing needs it.
    Dropped,
}

#[derive(Clone)]
pub struct Link {
    pub origin: Origin,
    /// Another place in the same answer that held the same value.
    pub alternative: Option<Origin>,
}

#[derive(Clone)]
pub struct Origin {
    /// The position of the call that gave the value.
    pub call: usize,
    pub locator: Locator,
    pub key: String,
    /// Whether the value stands for something that the recording itself made.
    pub is_made: bool,
    /// The field of that call's request in which the client chose this value, or the text that it is derived from.
    pub chosen_in: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Locator {
    JsonPath(String),
    /// A list or an object, taken whole.
    Subtree(String),
    /// A value in one row of a list. The two parts of the JSONPath come before and after the row's selector.
    InRow {
        list: String,
        row: Row,
        rest: String,
    },
    Header(String),
    HtmlInput(String),
    HtmlMeta(String),
    LastSegmentOf(Box<Self>),
    QueryOf(Box<Self>, String),
    /// The answer has the value somewhere that no capture reaches, such as inside a longer text.
    Unreachable,
    /// No answer showed the value, so it is taken from the request that chose it.
    Sent,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Row {
    /// The row whose `key` has the text that a call sent in `field`.
    WithText {
        key: String,
        call: usize,
        field: String,
    },
    Only,
    /// Only its position tells the row from the others.
    Unknown,
}

impl Locator {
    pub fn can_be_captured(&self) -> bool {
        !matches!(self, Self::Unreachable | Self::InRow { row: Row::Unknown, .. })
    }

    pub fn is_in_a_row(&self) -> bool {
        matches!(self, Self::InRow { .. })
    }
}

impl Source {
    pub fn links(&self) -> Vec<&Link> {
        match self {
            Self::Link(link) => vec![link],
            Self::Embedded(parts) => parts.iter().map(|(_, link)| link).collect(),
            _ => Vec::new(),
        }
    }

    pub fn origins_mut(&mut self) -> Vec<&mut Origin> {
        let links = match self {
            Self::Link(link) => vec![link],
            Self::Embedded(parts) => parts.iter_mut().map(|(_, link)| link).collect(),
            Self::Csrf(page) => return vec![page],
            _ => Vec::new(),
        };
        links.into_iter().flat_map(|link| std::iter::once(&mut link.origin).chain(&mut link.alternative)).collect()
    }
}

impl Origin {
    /// The call that made what the value stands for, or else the one that gave the value.
    pub fn maker(&self) -> usize {
        match self.locator {
            Locator::InRow { row: Row::WithText { call, .. }, .. } => call,
            _ => self.call,
        }
    }
}

/// One step of a JSONPath. A key that is itself an id would differ in the next run.
pub fn member(key: &str) -> String {
    if crate::suite::is_variable_name(key) {
        format!(".{key}")
    } else if super::words::looks_like_an_id(key) {
        ".*".to_owned()
    } else {
        format!("[{}]", serde_json::Value::from(key))
    }
}
