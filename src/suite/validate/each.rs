//! Decides to which identities a request's `each` applies.

use indexmap::IndexMap;

use super::request::reject_missing_caller_values;
use crate::suite::declaration::{Expectation, Identities, Request};
use crate::suite::expand::named_identities;
use crate::suite::file;
use crate::suite::json_template::{Leaf, json_leaves};
use crate::suite::template::Template;
use crate::syntax::{ConfigResult, Spanned};
use crate::text::Name;

/// Adds the request's `each` to the expectation of every identity that may be served and is not excepted.
pub fn apply_each(
    written: &Spanned<file::Request>,
    request: &mut Request,
    expect: &mut IndexMap<Name, Expectation>,
    identities: &Identities,
) -> ConfigResult<()> {
    let Some(list) = request.list.as_mut().filter(|list| !list.each.is_empty()) else { return Ok(()) };
    let is_excepted = named_identities(&written.each_except.items, None, identities)?;
    let excepted =
        identities.keys().zip(is_excepted).filter(|(name, is_named)| *is_named && expect.contains_key(*name));
    list.each_except = excepted.map(|(name, _)| name.clone()).collect();
    for (name, expected) in
        expect.iter_mut().filter(|(name, it)| it.declares_success() && !list.each_except.contains(name))
    {
        let templates = list.each.values().flat_map(json_leaves).filter_map(Leaf::template);
        reject_missing_caller_values(templates.flat_map(Template::parts_of), name, &identities[name], written.at)?;
        expected.each = list.each.keys().cloned().collect();
    }
    Ok(())
}
