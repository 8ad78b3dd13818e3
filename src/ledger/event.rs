//! Events, and the columns of `events` that hold them.

use std::borrow::Cow;
use std::str::FromStr;

use rusqlite::Row;
use rusqlite::types::{Type, ValueRef};
use serde::de::DeserializeOwned;
use strum::{EnumString, IntoStaticStr};

use super::RowResult;
use super::record::{Kind, Record, to_json};
use crate::observation::Observation;
use crate::text::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Check,
    #[strum(serialize = "cell")]
    MapProbe,
    Control,
    Proof,
    Login,
    Setup,
    Assert,
    Teardown,
    Mutant,
    Wait,
    /// A later page of a list. The probe's own event comes after its pages and combines what they showed.
    Page,
    /// The owner's read around a write that must be refused.
    Witness,
}

/// Why a request is sent again, other than as a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ResendReason {
    /// The request that proved an identity live is repeated, to see whether the identity still is.
    Repeat,
    /// The same as `Repeat`, but the request belongs to a check whose object a write may have removed by now.
    RepeatAfterWrite,
    /// The identity was found dead and logged in again. This answer replaces the earlier ones.
    AfterLogin,
}

/// One attempt at one request.
#[derive(Clone, Debug)]
pub struct ProbeEvent {
    pub role: Role,
    pub subject: Name,
    pub identity: Name,
    pub stands_for: Option<Name>,
    pub occasion: Option<ResendReason>,
    pub method: Name,
    /// The path as it was declared, with its variables not filled in.
    pub path: Name,
    pub request_version: u32,
    pub attempt: u32,
    pub observation: Observation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Inline,
    /// The column holds an id in the `texts` table.
    Interned,
    /// The column holds an id in the `documents` table.
    Document,
}

/// The columns that the chain covers, in the order in which they are hashed. Add a new column at the end.
pub(super) const COLUMNS: [(&str, Storage); 23] = {
    use Storage::{Document, Inline, Interned};
    [
        ("kind", Inline),
        ("at", Inline),
        ("role", Inline),
        ("subject", Interned),
        ("identity", Interned),
        ("stands_for", Interned),
        ("occasion", Inline),
        ("method", Inline),
        ("path", Interned),
        ("request_version", Inline),
        ("attempt", Inline),
        ("status", Inline),
        ("access", Inline),
        ("reason", Inline),
        ("matched_rule", Interned),
        ("duration_us", Inline),
        ("size", Inline),
        ("sha256", Inline),
        ("scan_complete", Inline),
        ("sightings", Interned),
        ("fields", Interned),
        ("detail", Inline),
        ("document", Document),
    ]
};

pub(super) const AT: usize = 1;
pub(super) const DETAIL: usize = 21;
pub(super) const DOCUMENT: usize = 22;

/// An event in the form that is hashed. Interned columns hold their text, and the document column holds a digest.
pub(super) type Content<'c> = [ValueRef<'c>; COLUMNS.len()];

/// Whether this is the first event of the run with that id.
pub(super) fn starts(content: &Content<'_>, run_id: &str) -> bool {
    let detail = || serde_json::from_slice::<serde_json::Value>(content[DETAIL].as_bytes().ok()?).ok();
    content[0] == ValueRef::Text(b"start") && detail().is_some_and(|detail| detail["run_id"] == run_id)
}

/// A column's content, before interning.
pub(super) enum Field<'e> {
    Absent,
    Integer(i64),
    Text(Cow<'e, str>),
    Bytes(&'e [u8]),
}

impl Field<'_> {
    pub fn as_value(&self) -> ValueRef<'_> {
        match self {
            Self::Absent => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }
    }
}

pub(super) type Fields<'e> = [Field<'e>; COLUMNS.len()];

fn text<'e>(value: Option<impl Into<Cow<'e, str>>>) -> Field<'e> {
    value.map_or(Field::Absent, |text| Field::Text(text.into()))
}

fn word(value: Option<impl Into<&'static str>>) -> Field<'static> {
    text(value.map(Into::<&str>::into))
}

fn integer(value: Option<impl TryInto<i64>>) -> Field<'static> {
    value.and_then(|number| number.try_into().ok()).map_or(Field::Absent, Field::Integer)
}

impl ProbeEvent {
    pub(super) fn fields(&self, at: i64) -> Fields<'_> {
        let observation = &self.observation;
        [
            word(Some(Kind::Probe)),
            Field::Integer(at),
            word(Some(self.role)),
            text(Some(&*self.subject)),
            text(Some(&*self.identity)),
            text(self.stands_for.as_deref()),
            word(self.occasion),
            text(Some(&*self.method)),
            text(Some(&*self.path)),
            integer(Some(self.request_version)),
            integer(Some(self.attempt)),
            integer(observation.status),
            word(Some(observation.access)),
            word(observation.reason),
            text(observation.matched_rule.as_ref().map(to_json)),
            integer(observation.duration_us),
            integer(observation.size),
            observation.sha256.as_ref().map_or(Field::Absent, |digest| Field::Bytes(digest)),
            integer(Some(observation.scan_complete)),
            text((!observation.sightings.is_empty()).then(|| to_json(&observation.sightings))),
            text(observation.fields.as_ref().map(to_json)),
            Field::Absent,
            Field::Absent,
        ]
    }
}

impl Record {
    pub(super) fn fields(&self, at: i64) -> Fields<'_> {
        COLUMNS.map(|(column, _)| match column {
            "kind" => word(Some(self.kind)),
            "at" => Field::Integer(at),
            "subject" => text(self.subject.as_deref()),
            "identity" => text(self.identity.as_deref()),
            "detail" => text(Some(&*self.detail)),
            "document" => text(self.document.as_deref()),
            _ => Field::Absent,
        })
    }
}

/// Reads a column that holds JSON. SQL's NULL is read as JSON's null.
pub fn json_column<T: DeserializeOwned>(row: &Row<'_>, index: usize) -> RowResult<T> {
    let json = row.get_ref(index)?.as_str_or_null()?.unwrap_or("null");
    serde_json::from_str(json)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

/// Reads a column that holds the name of an enum's variant.
pub fn word_column<T: FromStr<Err = strum::ParseError>>(row: &Row<'_>, index: usize) -> RowResult<T> {
    let word = row.get_ref(index)?.as_str()?;
    word.parse()
        .map_err(|error: strum::ParseError| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.into()))
}

pub fn optional_word_column<T: FromStr<Err = strum::ParseError>>(row: &Row<'_>, index: usize) -> RowResult<Option<T>> {
    (row.get_ref(index)? != ValueRef::Null).then(|| word_column(row, index)).transpose()
}
