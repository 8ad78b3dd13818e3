//! The fields and files of an upload.

use serde::{Deserialize, Serialize};

use crate::fs::MIB;
use crate::suite::template::Template;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormPart {
    pub name: String,
    pub filename: Option<Template>,
    pub content_type: Option<String>,
    pub content: PartContent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartContent {
    Text(Template),
    Base64(String),
    File(UploadedFile),
}

/// A file beside the suite. Its bytes are kept in `Values`, and are never stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UploadedFile {
    /// The path as it is written, so that the request is the same in every checkout.
    pub path: String,
    /// `None` if the file was not read, or if it holds a secret, which a digest would let someone guess.
    pub sha256: Option<String>,
    /// References to the markers and credentials that the file holds.
    pub holds: Template,
}

impl UploadedFile {
    pub const MAX_BYTES: u64 = 16 * MIB;
}

impl FormPart {
    /// Returns the templates of everything in the part that may hold a marker or a secret.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.filename.iter().chain(match &self.content {
            PartContent::Text(template) | PartContent::File(UploadedFile { holds: template, .. }) => Some(template),
            PartContent::Base64(_) => None,
        })
    }

    pub fn file(&self) -> Option<&UploadedFile> {
        if let PartContent::File(file) = &self.content { Some(file) } else { None }
    }
}
