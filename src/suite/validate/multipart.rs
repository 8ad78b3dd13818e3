//! Validates a request's `multipart`, and reads the files that it uploads.

use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::context::FileContext;
use crate::fs::MIB;
use crate::suite::declaration::{FormPart, PartContent, UploadedFile};
use crate::suite::file::{self, Text};
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::Template;
use crate::syntax::{ConfigError, ConfigResult, Spanned, quoted};

/// `secret_name.what` is the part's name. `is_secret` says whether a field's text must be concealed as a whole.
pub fn form_part(
    written: &Spanned<file::FormPart>,
    is_secret: bool,
    secret_name: SecretName<'_>,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<FormPart> {
    let content = match (&written.text, &written.path, &written.base64) {
        (Some(text), None, None) => PartContent::Text(extractor.field(text, is_secret, secret_name)?),
        (None, Some(path), None) => PartContent::File(uploaded_file(path, context, extractor)?),
        (None, None, Some(encoded)) => PartContent::Base64(base64(encoded, extractor)?),
        _ => {
            return Err(ConfigError::new(
                written.at,
                "a part of `multipart` has one of `text`, `path` and `base64`",
                "write a field as NAME: TEXT, and a file as {filename: a.txt, text: hello} or {path: photo.png}",
            ));
        }
    };
    let own_name = || Path::new(written.path.as_ref()?.trim()).file_name()?.to_str().map(Template::literal);
    let filename = written.filename.as_ref().map(|name| extractor.field(name, false, secret_name)).transpose()?;
    let filename = filename.or_else(own_name);
    let content_type = match &written.content_type {
        Some(given) if given.contains(char::is_control) || !given.contains('/') => {
            return Err(ConfigError::new(given.at, "this is not a media type", "write one such as image/png"));
        }
        Some(given) => Some(given.trim().to_owned()),
        None => {
            filename.as_ref().map(|name| mime_guess::from_path(name.as_written()).first_or_octet_stream().to_string())
        }
    };
    Ok(FormPart { name: secret_name.what.to_owned(), filename, content_type, content })
}

fn uploaded_file(
    written: &Text,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<UploadedFile> {
    let path = written.trim().to_owned();
    if !context.sends {
        return Ok(UploadedFile { path, sha256: None, holds: Template::default() });
    }
    let (located, mut bytes) = (context.directory.join(&path), Vec::new());
    let reject = |what: String, remedy| ConfigError::new(written.at, format!("{} {what}", quoted(&path)), remedy);
    const CORRECT_IT: &str = "correct the path; a relative one starts at the configuration file's directory";
    if !located.is_file() {
        return Err(reject("is not a file".to_owned(), CORRECT_IT));
    }
    let read =
        std::fs::File::open(located).and_then(|file| file.take(UploadedFile::MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| reject(format!("cannot be read: {error}"), CORRECT_IT))? as u64 > UploadedFile::MAX_BYTES {
        return Err(reject(
            format!("is larger than the limit of {} MiB", UploadedFile::MAX_BYTES / MIB),
            "upload a smaller file",
        ));
    }
    let digest = hex::encode(Sha256::digest(&bytes));
    let holds = extractor.keep_file(&path, bytes);
    Ok(UploadedFile { path, sha256: holds.is_none().then_some(digest), holds: holds.unwrap_or_default() })
}

/// The bytes are stored as they are written, so they may hold no secret.
fn base64(written: &Text, extractor: &SecretExtractor<'_>) -> ConfigResult<String> {
    let encoded: String = written.split_whitespace().collect();
    let reject = |cause, remedy| Err(ConfigError::new(written.at, cause, remedy));
    match STANDARD.decode(&encoded) {
        Err(_) => {
            reject("this is not base64", "write the bytes in standard base64 with padding, or use `text` or `path`")
        }
        Ok(bytes) if extractor.holds_a_known_secret(&String::from_utf8_lossy(&bytes)) => {
            reject("these bytes hold a marker or a credential", "save them as a file, and name it with `path`")
        }
        Ok(_) => Ok(encoded),
    }
}
