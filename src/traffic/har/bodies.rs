//! Finds an entry's bodies: as text, in base64, as a form's fields, or in a file beside the HAR.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::format::{Content, Pair, Request, Text};
use crate::error::{Error, Result};
use crate::traffic::content::media_type;
use crate::traffic::exchange::{FormPart, Headers, Payload, header};
use crate::traffic::limits::{MAX_BODY_BYTES, Usage};
use crate::traffic::payload::{self, FORM, MULTIPART};

/// Returns `None` if the HAR lacks the body, or if it is too large to keep.
pub fn bytes(content: &mut Content, har: &Path) -> Result<Option<Vec<u8>>> {
    let bytes = match (content.text.take().filter(|text| !text.0.is_empty()), &content.file) {
        (Some(Text(mut text)), _) if content.encoding.as_deref() == Some("base64") => {
            text.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
            STANDARD_NO_PAD.decode(text).ok()
        }
        (Some(Text(text)), _) => Some(text),
        (None, Some(name)) => attachment(name, har)?,
        (None, None) => None,
    };
    Ok(bytes.filter(|bytes| bytes.len() as u64 <= MAX_BODY_BYTES))
}

/// A HAR must not name just any file, because a request's body is later sent to the target.
fn attachment(name: &str, har: &Path) -> Result<Option<Vec<u8>>> {
    let directory = Path::new(".").join(har).with_file_name("");
    let (Ok(directory), Ok(path)) = (directory.canonicalize(), directory.join(name).canonicalize()) else {
        return Ok(None);
    };
    if !path.starts_with(directory) {
        return Err(Error::new(
            format!("{} takes a body from a file outside its own directory", har.display()),
            "keep the files that `_file` names beside the HAR, or record with the bodies embedded",
        ));
    }
    let fits = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BODY_BYTES);
    Ok(fits.then(|| std::fs::read(path).ok()).flatten())
}

pub fn payload(request: Request, headers: &Headers, har: &Path, usage: &mut Usage) -> Result<Payload> {
    let mut content = request.post_data.unwrap_or_default();
    // The text comes first, since writers disagree on whether `params` are percent-encoded.
    if let Some(bytes) = bytes(&mut content, har)? {
        usage.add_bytes(bytes.len())?;
        match payload::parse(headers, bytes) {
            Payload::Unreadable => {}
            parsed => return Ok(parsed),
        }
    } else if content.params.as_ref().is_none_or(Vec::is_empty) {
        let had_a_body = request.body_size.is_some_and(|size| size > 0.0)
            || header(headers, "content-length").is_some_and(|length| length != "0")
            || header(headers, "transfer-encoding").is_some()
            || media_type(headers) == MULTIPART;
        return Ok(if had_a_body { Payload::Unreadable } else { Payload::Nothing });
    }
    let fields = content.params.unwrap_or_default();
    usage.add_bytes(fields.iter().flat_map(|field| &field.value).map(|value| value.0.len()).sum())?;
    Ok(match &*media_type(headers) {
        _ if fields.is_empty() => Payload::Unreadable,
        MULTIPART => Payload::Multipart(fields.into_iter().map(part).collect()),
        FORM | "" => Payload::Form(fields.into_iter().map(Pair::into_strings).collect()),
        _ => Payload::Unreadable,
    })
}

fn part(field: Pair) -> FormPart {
    FormPart {
        name: field.name.unwrap_or_default().into_string(),
        filename: field.file_name.map(Text::into_string),
        content_type: field.content_type.map(Text::into_string),
        // Chrome writes this word in place of a file's bytes.
        bytes: field.value.map(|value| value.0).filter(|bytes| bytes != b"(binary)").unwrap_or_default(),
    }
}
