//! Walks the entries of a HAR one at a time, so that the file is never in memory as a whole.

use std::fmt;
use std::io::{BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::format::Entry;
use crate::error::{Error, Result};

/// `path` names the source in errors.
pub fn each_entry(source: impl Read, path: &Path, mut take: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 * 1024, text));
    let mut rejection = None;
    let mut goes_on = |entry| {
        rejection = take(entry).err();
        rejection.is_none()
    };
    let walked = Walk { keys: &["log", "entries"], goes_on: &mut goes_on }.deserialize(&mut json);
    walked.and_then(|()| json.end()).map_err(|error| rejection.unwrap_or_else(|| unreadable(path, error)))
}

/// The parser's own message is not shown, since it can quote a credential.
fn unreadable(path: &Path, error: serde_json::Error) -> Error {
    const EXPORT: &str =
        "give a file that a browser, Playwright or a proxy exported as HAR; unpack it first if it is a .zip or .gz";
    let (name, line) = (path.display(), error.line().max(1));
    match error.classify() {
        Category::Io => crate::fs::unreadable(&name, &error.into()),
        Category::Eof => Error::new(
            format!("{name}:{line}: the HAR is cut short"),
            "save it again, and wait until it is written; Playwright writes it when the browser context is closed",
        ),
        Category::Syntax => {
            Error::new(format!("{name}:{line}: this is not a HAR, because it is not valid JSON"), EXPORT)
        }
        Category::Data => Error::new(
            format!("{name}:{line}: this is not a HAR, which lists requests and their answers under `log.entries`"),
            EXPORT,
        ),
    }
}

/// Descends through the objects that `keys` names, and then visits each entry of the list there.
struct Walk<'w> {
    keys: &'w [&'static str],
    goes_on: &'w mut dyn FnMut(Entry) -> bool,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        if self.keys.is_empty() { json.deserialize_seq(self) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a HAR")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> std::result::Result<(), A::Error> {
        let mut is_found = false;
        while let Some(key) = object.next_key::<String>()? {
            if key == self.keys[0] {
                object.next_value_seed(Walk { keys: &self.keys[1..], goes_on: self.goes_on })?;
                is_found = true;
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        if is_found { Ok(()) } else { Err(de::Error::missing_field(self.keys[0])) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> std::result::Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            if !(self.goes_on)(entry) {
                return Err(de::Error::custom("an entry was rejected"));
            }
        }
        Ok(())
    }
}
