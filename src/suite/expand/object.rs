//! An object of a resource: how it is found or created, and torn down.

use super::fill::ObjectValues;
use crate::suite::declaration::Identities;
use crate::suite::file::{self, Text};
use crate::suite::scalars::{check_values, declared};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned};
use crate::text::Name;

pub struct Object<'o> {
    written: &'o Spanned<file::Object>,
    pub owner: &'o Name,
    pub values: ObjectValues,
    /// The name of the marker that is planted in the object.
    pub marker: Option<Text>,
}

impl<'o> Object<'o> {
    pub fn new(written: &'o Spanned<file::Object>, identities: &'o Identities) -> ConfigResult<Self> {
        check_values(&written.values)?;
        let (owner, identity) = declared(&written.owner, "identity", identities)?;
        // A marker that is made for each run can only be in an object that the run creates.
        let owners_marker =
            identity.markers.iter().find(|marker| marker.name == *owner && (!marker.auto || written.create.is_some()));
        let marker = match &written.marker {
            Some(name) if name.trim().eq_ignore_ascii_case("false") => None,
            Some(name) => Some(name.clone()),
            None => owners_marker.map(|marker| Spanned::new(written.owner.at, &*marker.name)),
        };
        let object = Self { written, owner, values: ObjectValues::of(written), marker };
        let reject = |cause, remedy| Err(ConfigError::new(written.at, cause, remedy));
        let has_teardown = object.teardowns().next().is_some();
        match (&written.find, &written.create, has_teardown) {
            (Some(_), Some(_), _) => reject("an object has only one of `find` and `create`", "keep one"),
            (_, Some(_), false) => reject(
                "`create` needs a `teardown`, or every run would leave objects behind",
                "add `teardown: {method: DELETE, path: …}`",
            ),
            (_, None, true) => reject("only an object with `create` is torn down", "remove `teardown`"),
            _ => Ok(object),
        }
    }

    pub fn is_created(&self) -> bool {
        self.written.create.is_some()
    }

    /// The sequence that finds or creates the object for its checks. An object with only `values` needs none.
    pub fn fixture(&self, id: &str) -> ConfigResult<Option<file::Sequence>> {
        let Some(source) = self.source()? else { return Ok(None) };
        Ok(Some(file::Sequence {
            id: Spanned::new(self.written.label.at, id),
            steps: vec![source],
            teardown: self.teardown()?,
            ..Default::default()
        }))
    }

    /// The step that finds or creates the object.
    pub fn source(&self) -> ConfigResult<Option<file::Step>> {
        let Some(source) = self.written.create.as_ref().or(self.written.find.as_ref()) else { return Ok(None) };
        let at = source.request.at;
        let captures = source.capture.0.iter().map(|(name, source)| Ok((name.clone(), self.values.capture(source)?)));
        Ok(Some(file::Step {
            id: Some(Spanned::new(at, if self.is_created() { "create" } else { "find" })),
            role: Some(Spanned::new(at, "setup")),
            identity: Some(self.written.owner.clone()),
            request: self.values.request(&source.request)?,
            expect: source.expect.clone(),
            capture: Entries(captures.collect::<ConfigResult<_>>()?),
            ..Default::default()
        }))
    }

    fn teardowns(&self) -> impl Iterator<Item = &Spanned<file::Teardown>> {
        let nested = self.written.create.iter().chain(&self.written.find).flat_map(|source| &source.teardown);
        nested.chain(&self.written.teardown)
    }

    pub fn teardown(&self) -> ConfigResult<Vec<Spanned<file::Teardown>>> {
        let filled = |entry: &Spanned<file::Teardown>| {
            let filled = file::Teardown {
                id: entry.id.clone(),
                identity: Some(entry.identity.clone().unwrap_or_else(|| self.written.owner.clone())),
                request: Some(self.values.request(&entry.whole_request()?)?),
                expect: entry.expect.clone(),
                ..Default::default()
            };
            Ok(Spanned::new(entry.at, filled))
        };
        self.teardowns().map(filled).collect()
    }
}
