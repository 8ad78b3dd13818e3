//! Deserializes a tree into typed values. The type that a key asks for decides how its value is read, so `"200"` can be
//! read as a number and `200` as text.

use std::slice;

use bumpalo::Bump;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::error::{ConfigError, ConfigResult};
use super::json::read_level;
use super::position::Position;
use super::tree::{Content, Node};

/// A struct whose first key is one of these may be written as just that key's value.
pub const SHORTHAND_KEYS: [&str; 5] = ["value", "json_path", "text", "refs", "fields"];

impl<'t> Node<'t> {
    fn expected(&self, wanted: &str) -> ConfigError {
        if self.is_null() {
            return ConfigError::new(self.at, "this key has no value", format!("write {wanted}, or remove the key"));
        }
        let found = match self.content {
            Content::Plain(_) | Content::Quoted(_) => "another value",
            Content::List(_) => "a list",
            Content::Map(_) | Content::Unread(_) => "a map",
        };
        let is_text_with_a_colon = wanted == "text" && matches!(self.content, Content::Map(_));
        let hint = if is_text_with_a_colon { ", in quotes if it holds `: ` or starts with `{`" } else { "" };
        ConfigError::new(self.at, format!("expected {wanted} here, found {found}"), format!("write {wanted}{hint}"))
    }

    fn text(&self, wanted: &str) -> ConfigResult<&str> {
        self.scalar().filter(|_| !self.is_null()).ok_or_else(|| self.expected(wanted))
    }

    fn number(&self, wanted: &str) -> ConfigResult<f64> {
        let text = self.text(wanted)?.trim();
        let number = text.parse::<f64>().or_else(|_| text.replace('_', "").parse()).ok();
        number.filter(|number| number.is_finite()).ok_or_else(|| self.expected(wanted))
    }

    fn entries(&self) -> ConfigResult<&[(Node<'t>, Node<'t>)]> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a map of keys and values")),
        }
    }

    fn with_position<T>(&self, result: ConfigResult<T>) -> ConfigResult<T> {
        result.map_err(|error| error.or_at(self.at))
    }

    /// Visits an unquoted value inside `json` or `equals`. Only JSON's own number syntax counts, so `007` stays text.
    fn visit_plain<'de, V: Visitor<'de>>(&self, text: &str, visitor: V) -> ConfigResult<V::Value> {
        match (text, text.parse::<serde_json::Number>()) {
            _ if self.is_null() => visitor.visit_unit(),
            ("true" | "True" | "TRUE", _) => visitor.visit_bool(true),
            ("false" | "False" | "FALSE", _) => visitor.visit_bool(false),
            (_, Ok(number)) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(fraction) => visitor.visit_f64(fraction),
                None => number.deserialize_any(visitor).map_err(serde::de::Error::custom),
            },
            _ => visitor.visit_str(text),
        }
    }
}

fn no_space_after_colon(at: Position) -> ConfigError {
    ConfigError::new(at, "a space is missing after this key's colon", "write `key: value`")
}

fn unknown_key(at: Position, name: &str, value: &Node<'_>, keys: &[&str]) -> ConfigError {
    let mut error = ConfigError::unknown(at, "key", name, keys.iter().copied().filter(|key| !is_note(key)));
    if name.split_once(':').is_some_and(|(key, _)| keys.contains(&key)) {
        return no_space_after_colon(at);
    } else if value.is_null() && name.parse::<u16>().is_ok() && keys.contains(&"status") {
        "this number stands where a key does".clone_into(&mut error.cause);
        "several statuses go in a list, as in [403, 404]".clone_into(&mut error.remedy);
    } else if value.is_null() {
        // The key may be the second half of a password with a comma in it, so the message must not quote it.
        "this is not a known key, and has no value".clone_into(&mut error.cause);
        error.remedy += "; inside {…}, put quotes around a value that has a comma";
    } else if name.starts_with("x-") {
        "a key of your own, as for an anchor or a note, starts with `_`".clone_into(&mut error.remedy);
    }
    error
}

/// Whether a struct ignores this key, which lets users keep notes and YAML anchors in a file.
fn is_note(key: &str) -> bool {
    key.starts_with('_') || key == "$schema"
}

impl<'de> Deserializer<'de> for &Node<'_> {
    type Error = ConfigError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        match &self.content {
            Content::Plain(text) => self.with_position(self.visit_plain(text, visitor)),
            Content::Quoted(text) => self.with_position(visitor.visit_str(text)),
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Map(_) => self.deserialize_map(visitor),
            Content::Unread(_) => {
                let arena = Bump::new();
                (&Node { content: read_level(self, &arena), ..*self }).deserialize_any(visitor)
            }
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        const WANTED: &str = "`true` or `false`";
        match self.text(WANTED)?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => Err(self.expected(WANTED)),
        }
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        const WANTED: &str = "a whole number (several statuses go in a list, as in [403, 404])";
        match self.number(WANTED)? {
            number if number >= 0.0 && number.fract() == 0.0 => visitor.visit_u64(number as u64),
            _ => Err(self.expected(WANTED)),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        visitor.visit_f64(self.number("a number")?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        self.with_position(visitor.visit_str(self.text("text")?))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        self.deserialize_str(visitor)
    }

    /// A key that is present always has a value: `equals: null` differs from no `equals`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        visitor.visit_some(self)
    }

    /// `NonNull` deserializes through this method, which rejects a key that has no value.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> ConfigResult<V::Value> {
        if self.is_null() {
            return Err(self.expected("its value (`{}` or `[]` for none)"));
        }
        visitor.visit_newtype_struct(self)
    }

    /// `Spanned` deserializes through this method, which yields the node's position and then its value.
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> ConfigResult<V::Value> {
        visitor.visit_seq(PositionThenValue { node: self, position_given: false })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        let items = match &self.content {
            Content::List(items) => *items,
            _ if self.is_null() => &[][..],
            _ => slice::from_ref(self),
        };
        self.with_position(visitor.visit_seq(SeqDeserializer::new(items.iter())))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> ConfigResult<V::Value> {
        let lacks_space_after_colon = |(key, value): &&(Node<'_>, Node<'_>)| {
            value.is_null() && matches!(&key.content, Content::Plain(text) if text.contains(':'))
        };
        if let Some((key, _)) = self.entries()?.iter().find(lacks_space_after_colon) {
            return Err(no_space_after_colon(key.at));
        }
        let entries = self.entries()?.iter().map(|(key, value)| (key, value));
        self.with_position(visitor.visit_map(MapDeserializer::new(entries)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> ConfigResult<V::Value> {
        if SHORTHAND_KEYS.contains(&keys[0]) && self.scalar().is_some() {
            let only_entry = std::iter::once((keys[0], self));
            return self.with_position(visitor.visit_map(MapDeserializer::new(only_entry)));
        }
        let shape =
            |_| self.expected(&format!("a map with keys such as `{}`", keys[..keys.len().min(2)].join("` and `")));
        let entries = self.entries().map_err(shape)?.iter().filter_map(|(key, value)| {
            let name = key.scalar().unwrap_or_default();
            (!is_note(name) || keys.contains(&name)).then_some((key.at, name, value))
        });
        if let Some((at, name, value)) = entries.clone().find(|(_, name, _)| !keys.contains(name)) {
            return Err(unknown_key(at, name, value, keys));
        }
        self.with_position(visitor.visit_map(MapDeserializer::new(entries.map(|(_, name, value)| (name, value)))))
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char bytes byte_buf unit unit_struct tuple enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, ConfigError> for &Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct PositionThenValue<'n, 't> {
    node: &'n Node<'t>,
    position_given: bool,
}

impl<'de> SeqAccess<'de> for PositionThenValue<'_, '_> {
    type Error = ConfigError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> ConfigResult<Option<S::Value>> {
        if std::mem::replace(&mut self.position_given, true) {
            return seed.deserialize(self.node).map(Some);
        }
        let position = <[u32; 3]>::from(self.node.at);
        seed.deserialize(SeqDeserializer::new(position.into_iter())).map(Some)
    }
}
