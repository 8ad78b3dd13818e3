//! Validates a request's `rows`, `paginate` and `each`.

use super::capture::{capture, json_path};
use super::payload;
use crate::suite::declaration::{List, Paginate, Paging};
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

const ADD_ROWS: &str = "say where the rows are, as in `rows: $.data[*]`, or `rows: $[*]` for a bare list";

/// The list's `each_except` is left empty, for `apply_each` to fill in.
pub fn list(
    written: &Spanned<file::Request>,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Option<List>> {
    let reject = |cause: &str, remedy| Err(ConfigError::new(written.at, cause, remedy));
    let paginate = written.paginate.as_ref().map(|it| paginate(it, written, owner, extractor)).transpose()?;
    let counts_rows = paginate.as_ref().is_some_and(|paginate| !matches!(paginate.by, Paging::Cursor(_)));
    if written.each.is_empty() && !written.each_except.is_empty() {
        return reject("`each_except` has no `each` to make an exception from", "add `each`, or remove the key");
    }
    match (&written.rows, &paginate) {
        (None, _) if !written.each.is_empty() => return reject("`each` needs `rows`", ADD_ROWS),
        (None, _) if counts_rows => return reject("`paginate` needs `rows`, to tell where the list ends", ADD_ROWS),
        (None, None) => return Ok(None),
        (_, Some(_)) if written.paged == Some(false) => {
            return reject("`paginate` contradicts `paged: false`", "keep one");
        }
        (_, Some(_)) if !written.is_read() => {
            return reject(
                "`paginate` repeats the request, so it must be a read",
                "add `safe: true` if it changes nothing",
            );
        }
        _ => {}
    }
    let each = written.each.0.0.iter().map(|(pointer, value)| {
        let secret_name = SecretName { owner, what: pointer, at: value.at };
        Ok((scalars::json_pointer(pointer)?, payload::json(value, secret_name, extractor)?))
    });
    Ok(Some(List {
        each: each.collect::<ConfigResult<_>>()?,
        each_except: Vec::new(),
        rows: written.rows.as_ref().map(|rows| json_path(rows, false, owner, extractor)).transpose()?,
        paginate,
    }))
}

fn paginate(
    written: &Spanned<file::Paginate>,
    request: &file::Request,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Paginate> {
    let (by, parameter) = match (&written.page, &written.offset, &written.cursor, &written.next) {
        (Some(name), None, None, None) => (Paging::Page, name),
        (None, Some(name), None, None) => (Paging::Offset, name),
        (None, None, Some(name), next) => {
            (Paging::Cursor(next.as_ref().map(|next| capture(next, owner, extractor)).transpose()?), name)
        }
        _ => {
            return Err(ConfigError::new(
                written.at,
                "`paginate` has one of `page`, `offset` and `cursor`, and `next` only with `cursor`",
                "write {page: page}, {offset: skip} or {cursor: after, next: $.meta.next}",
            ));
        }
    };
    let paginate = Paginate { by, parameter: scalars::name(parameter, "the parameter's name")?.to_string() };
    let reject = |cause, remedy| Err(ConfigError::new(parameter.at, cause, remedy));
    let parent = paginate.parameter.rsplit_once('/').and_then(|(parent, _)| request.json.as_ref()?.pointer(parent));
    if paginate.is_in_the_payload() && !parent.is_some_and(serde_json::Value::is_object) {
        return reject(
            "this pointer leads into no object of the request's `json`",
            "add the object, as in `variables: {}`",
        );
    }
    if paginate.parameter.starts_with("$.") || paginate.parameter.starts_with("$[") {
        return reject(
            "this is a JSONPath, where a parameter's name belongs",
            "write {cursor: after, next: $.meta.next}",
        );
    }
    Ok(paginate)
}
