//! What becomes of a value that the client chose, from the most useful form down to the one that was recorded.

use super::call::{Field, Place};
use super::catalogue::Catalogue;
use super::origin::Source;
use super::words::{self, Verb};
use crate::suite::{MARKER, Template, UNIQUE, UUID};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attempt {
    marks_names: bool,
    marks_prose: bool,
    fresh: Fresh,
    pub uses_alternatives: bool,
}

/// Which names become `${unique}`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fresh {
    Names,
    /// Only those that a later request asks by. Another, such as `format_name`, may be an option.
    Addresses,
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Marker,
    Unique,
    Uuid,
    Password,
    AsRecorded,
}

impl Attempt {
    /// The order in which a call that the target refuses is tried.
    pub const ALL: [Self; 9] = {
        const fn of(marks_names: bool, marks_prose: bool, fresh: Fresh, uses_alternatives: bool) -> Attempt {
            Attempt { marks_names, marks_prose, fresh, uses_alternatives }
        }
        [
            of(true, true, Fresh::Names, false),
            of(true, true, Fresh::Names, true),
            of(false, true, Fresh::Names, false),
            of(false, true, Fresh::Addresses, false),
            of(false, false, Fresh::Names, false),
            of(false, false, Fresh::Addresses, false),
            of(false, true, Fresh::Nothing, false),
            of(false, false, Fresh::Nothing, false),
            of(false, false, Fresh::Nothing, true),
        ]
    };

    /// `plants` is false where the call only prepares another object's sequence, since each object has its own marker.
    pub fn treat(self, catalogue: &Catalogue<'_>, call: usize, field: &Field, plants: bool) -> Treatment {
        let (verb, creates) = (catalogue.calls[call].verb(), catalogue.creates(call));
        let recorded = &catalogue.calls[call];
        let is_chosen =
            |it: &Field| (it.is_in_the_payload() && !it.name.is_empty()) || it.is_chosen_in_the_path(recorded);
        let is_asked_by = |it: &Field| is_chosen(it) && catalogue.addresses.contains(&(call, it.name.clone()));
        // A PUT may have the name both in its path and in its payload.
        let is_an_address =
            is_chosen(field) && recorded.fields.iter().any(|it| it.value == field.value && is_asked_by(it));
        let is_a_name = field.may_be_a_name() && !words::words(&field.name).eq(["title"]);
        let may_mark = plants
            && matches!(verb, Verb::Create | Verb::Change)
            && if is_a_name { self.marks_names } else { self.marks_prose };
        let is_just =
            |name: &str| matches!(&field.source, Source::Written(it) if it == Template::variable(name).as_written());
        match () {
            _ if is_just(MARKER) && plants => Treatment::Marker,
            _ if is_just(MARKER) || is_just(UNIQUE) => Treatment::Unique,
            _ if is_just(UUID) => Treatment::Uuid,
            _ if !field.is_literal() || recorded.described.is_some() => Treatment::AsRecorded,
            _ if field.is_a_password() => Treatment::Password,
            _ if field.name.contains("idempotency") => Treatment::Uuid,
            _ if creates
                && is_chosen(field)
                && (is_an_address || field.name == "id")
                && words::is_a_uuid(&field.value) =>
            {
                Treatment::Uuid
            }
            // Under its recorded name, a PUT would overwrite whatever has that name.
            _ if recorded.fields.iter().any(|it| it.value == field.value && it.is_chosen_in_the_path(recorded))
                && is_chosen(field) =>
            {
                Treatment::Unique
            }
            _ if may_mark && !is_an_address && field.is_free_text() => Treatment::Marker,
            _ if self.fresh != Fresh::Nothing && is_an_address => Treatment::Unique,
            _ if self.fresh == Fresh::Names && creates && is_a_name => Treatment::Unique,
            _ => Treatment::AsRecorded,
        }
    }

    /// Returns the next attempt that would send something which none of `tried` did.
    pub fn after(tried: &[Self], catalogue: &Catalogue<'_>, call: usize, plants: bool) -> Option<Self> {
        let recorded = &catalogue.calls[call];
        let has_alternatives = recorded.links().any(|(_, link)| link.alternative.is_some());
        let effect = |attempt: &Self| {
            let fields: Vec<Treatment> =
                recorded.fields.iter().map(|field| attempt.treat(catalogue, call, field, plants)).collect();
            (fields, attempt.uses_alternatives && has_alternatives)
        };
        Self::ALL
            .into_iter()
            .find(|attempt| !tried.iter().chain(&Self::ALL[..1]).any(|it| effect(it) == effect(attempt)))
    }
}

/// A fresh name keeps the form that the field demands.
pub fn in_the_form_of(field: &Field, name: &str) -> String {
    match field.value.rsplit_once('.') {
        _ if words::is_an_email(&field.name) => format!("{name}@example.invalid"),
        Some((_, extension))
            if (matches!(field.place, Place::FileName(_) | Place::Segment(_)) || field.name.contains("file"))
                && extension.chars().all(char::is_alphanumeric) =>
        {
            format!("{name}.{extension}")
        }
        _ => name.to_owned(),
    }
}
