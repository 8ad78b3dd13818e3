//! Fills templates when a request is sent. A value from the user's environment goes in as it is. A value from a target
//! is escaped for its place, or rejected where no escape would be safe.

use std::collections::HashMap;

use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use url::Url;

use crate::observation::Reason;
use crate::suite::{
    CAPTURE_PREFIX, COMPONENT_ENCODE_SET, Identity, Leaf, Part, Secret, Template, UNIQUE, Values, try_map_json,
};

#[derive(Clone)]
pub struct Captured {
    pub text: Secret,
    /// Whether the value goes into JSON as a number when its reference is the whole string.
    pub is_number: bool,
    /// Where the value leads if it is an address, resolved against the URL whose answer gave it.
    pub address: Option<Box<Url>>,
    /// The position of the identity whose answer gave the value to a sequence.
    pub given_to: Option<usize>,
}

impl Captured {
    pub fn text(text: String) -> Self {
        Self { text: Secret::new(text), is_number: false, address: None, given_to: None }
    }

    /// Makes a name for `${unique}`. It is short, and fits the rules for slugs, user names and DNS labels.
    pub fn unique() -> Self {
        const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
        let random = (0..10).map(|_| char::from(CHARACTERS[rand::random_range(0..CHARACTERS.len())]));
        Self::text("vdr".chars().chain(random).collect())
    }

    /// Makes a random UUID, of version 4.
    pub fn uuid() -> Self {
        let digits = format!("{:032x}", rand::random::<u128>() & !(0xf << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62));
        Self::text([&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-"))
    }

    /// Returns the value with its id changed. An address has its id in the last segment.
    pub fn altered(&self, alter: fn(&str) -> String) -> Self {
        let address = self.address.clone().map(|mut address| {
            let route = address.path().trim_end_matches('/');
            let (parent, id) = route.rsplit_once('/').unwrap_or_default();
            let path = [parent, "/", &alter(id), &address.path()[route.len()..]].concat();
            address.set_path(&path);
            address
        });
        Self { address, given_to: self.given_to, ..Self::text(alter(self.text.expose())) }
    }

    pub fn to_json(&self) -> Value {
        let number = self.is_number.then(|| self.text.expose().parse().ok()).flatten();
        number.unwrap_or_else(|| self.text.expose().into())
    }
}

/// A capture that is declared but has no value yet is `None`. It still shadows an environment variable of its name.
pub type CapturedValues = HashMap<String, Option<Captured>>;

/// The key under which `CapturedValues` holds the sender's own capture of this name.
pub fn callers_own(capture: &str) -> String {
    format!("caller.{capture}")
}

#[derive(Clone, Copy)]
pub enum Place {
    Url,
    Header,
    Cookie,
    /// A form value or a JSON string, which is encoded afterwards.
    Encoded,
    /// Text in a language of its own, such as a raw body or a GraphQL query.
    Source,
}

#[derive(Clone, Copy)]
pub struct Filler<'f> {
    pub values: &'f Values,
    pub captured: &'f CapturedValues,
    pub caller: Option<&'f Identity>,
}

impl Filler<'_> {
    pub fn text(&self, written: &str, place: Place) -> Result<String, Reason> {
        let mut filled = String::with_capacity(written.len());
        for part in Template::parts_of(written) {
            match (self.inserted(part)?, part) {
                (Some(value), _) => filled.push_str(&escaped(value.text.expose(), place)?),
                (None, Part::Variable(name)) => {
                    filled.push_str(self.values.get(name).ok_or(Reason::MissingValue)?.expose())
                }
                (None, Part::Literal(text) | Part::Caller(text)) => filled.push_str(text),
            }
        }
        Ok(filled)
    }

    pub fn json(&self, declared: &Value) -> Result<Value, Reason> {
        try_map_json(declared, |leaf, _| match leaf {
            Leaf::Key(written) => self.text(written, Place::Encoded).map(Value::from),
            Leaf::GraphQl(written) => self.text(written, Place::Source).map(Value::from),
            Leaf::Text(written) => match self.whole_number(written)? {
                Some(number) => Ok(number),
                None => self.text(written, Place::Encoded).map(Value::from),
            },
            Leaf::Number(_) => Ok(leaf.unchanged()),
        })
    }

    fn whole_number(&self, written: &str) -> Result<Option<Value>, Reason> {
        if self.values.is_number(written) {
            return Ok(self.values.fill_written(written).expose().parse().ok());
        }
        let mut parts = Template::parts_of(written);
        let (Some(only), None) = (parts.next(), parts.next()) else { return Ok(None) };
        let number = self.inserted(only)?.filter(|value| value.is_number);
        Ok(number.as_ref().map(Captured::to_json))
    }

    /// Returns the value of a capture, of `${unique}` or of `{caller.NAME}`, and `None` for any other part.
    pub fn inserted(&self, part: Part<'_>) -> Result<Option<Captured>, Reason> {
        let value = match part {
            Part::Literal(_) => return Ok(None),
            Part::Variable(name) => match name.strip_prefix(CAPTURE_PREFIX) {
                Some(name) => self.captured.get(name).cloned().flatten(),
                None if self.captured.contains_key(name) => self.captured[name].clone(),
                None if name == UNIQUE => Some(Captured::unique()),
                None => return Ok(None),
            },
            Part::Caller(name) if self.captured.contains_key(&callers_own(name)) => {
                self.captured[&callers_own(name)].clone()
            }
            Part::Caller(name) => self.caller.and_then(|caller| caller.values.get(name)).map(|value| match value {
                Value::String(written) => Captured {
                    text: self.values.fill_written(written),
                    is_number: self.values.is_number(written),
                    address: None,
                    given_to: None,
                },
                number => Captured { is_number: true, ..Captured::text(number.to_string()) },
            }),
        };
        value.map(Some).ok_or(Reason::MissingValue)
    }
}

fn escaped(value: &str, place: Place) -> Result<String, Reason> {
    let unsafe_characters = match place {
        Place::Url => return Ok(utf8_percent_encode(value, COMPONENT_ENCODE_SET).to_string()),
        Place::Encoded => return Ok(value.to_owned()),
        Place::Header => "",
        Place::Cookie => ";",
        Place::Source => "\"'\\<>&{}()[],;",
    };
    if value.contains(|character: char| character.is_control() || unsafe_characters.contains(character)) {
        return Err(Reason::UnsafeValue);
    }
    Ok(value.to_owned())
}
