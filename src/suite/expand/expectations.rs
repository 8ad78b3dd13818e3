//! One operation on one object: its request, and what each identity is to get.

use super::allow::needs_no_credentials;
use super::fill::ObjectValues;
use super::object::Object;
use super::operation::Operation;
use super::sees::MarkerViewers;
use crate::suite::declaration::Identities;
use crate::suite::file::{self, Text};
use crate::syntax::{ConfigResult, Entries, Spanned};
use crate::text::Name;

pub struct ObjectOperation<'r> {
    pub id: Text,
    pub name: Option<String>,
    pub request: Spanned<file::Request>,
    pub is_read: bool,
    /// Whether the request names this object. A list does not, and is still served after the object is gone.
    pub names_object: bool,
    pub rights: Vec<IdentityRights<'r>>,
    pub accept_unproven: Option<Text>,
    send_allowed: bool,
    object_ids: Vec<String>,
}

pub struct IdentityRights<'r> {
    pub identity: &'r Name,
    pub is_allowed: bool,
    pub expected: file::Expectation,
}

impl<'r> ObjectOperation<'r> {
    pub fn new(
        id_of_object: &str,
        operation: &Operation<'_>,
        viewers: &MarkerViewers,
        object: Option<&Object<'_>>,
        identities: &'r Identities,
    ) -> ConfigResult<Self> {
        let Operation { key, written, allowed, marker, .. } = operation;
        let no_values = ObjectValues::default();
        let values = object.map_or(&no_values, |object| &object.values);
        let request = values.request(&operation.request)?;
        let owner = object.and_then(|object| identities.get_index_of(object.owner));
        let sees = viewers.of_operation(operation, owner)?;
        let receiver = owner.into_iter().chain(0..identities.len()).find(|index| allowed[*index] && sees[*index]);

        let rights_of = |(index, (identity, _))| {
            let marker_if = |applies: bool| marker.iter().filter(|_| applies).cloned().collect();
            let expected = file::Expectation {
                access: Some(Spanned::new(key.at, if allowed[index] { "served" } else { "refused" })),
                contains_marker: marker_if(receiver == Some(index)),
                allows_marker: marker_if(sees[index] && receiver != Some(index)),
                excludes_marker: marker_if(!sees[index]),
                ..Default::default()
            };
            IdentityRights { identity, is_allowed: allowed[index], expected }
        };
        // If an operation needs no credential, a target may either ignore or refuse a revoked one, so it is not tested.
        let is_public = needs_no_credentials(&written.allow.items);
        let tested = identities.iter().enumerate().filter(|(_, (_, identity))| !(is_public && identity.revoked));
        Ok(Self {
            id: Spanned::new(key.at, format!("{id_of_object}/{}", key.trim())),
            name: written.name.clone(),
            is_read: request.is_read(),
            names_object: viewers.is_named_by(operation),
            request,
            rights: tested.map(rights_of).collect(),
            accept_unproven: written.accept_unproven.clone(),
            send_allowed: written.send_allowed,
            object_ids: values.in_path_of(&operation.request),
        })
    }

    pub fn may_remove_a_fixture(&self) -> bool {
        self.send_allowed && self.request.method() == "DELETE"
    }

    /// A write is not sent as the allowed identities unless `send_allowed` says so, because the object must survive. If
    /// that leaves no sender, there is no check.
    pub fn check(&self, uses: Option<Text>, witness: Option<Text>) -> Option<file::Check> {
        let senders = self.rights.iter().filter(|rights| self.is_read || self.send_allowed || !rights.is_allowed);
        let expect: Vec<_> =
            senders.map(|rights| (Spanned::new(self.id.at, &**rights.identity), rights.expected.clone())).collect();
        (!expect.is_empty()).then(|| file::Check {
            id: self.id.clone(),
            name: self.name.clone(),
            request: Box::new(self.request.clone()),
            expect: Spanned::new(self.id.at, Entries(expect)),
            uses,
            witness,
            accept_unproven: self.accept_unproven.clone(),
            generated_by: None,
            object_ids: self.object_ids.clone(),
        })
    }
}
