//! A bundle's manifest, which lists the hash of each file. It is not signed, but the ledger holds its hash.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::fs::{self, MIB};
use crate::report::json;
use crate::triage::{sha256, untrusted_dir};

const NAME: &str = "manifest.json";
const FORMAT: &str = "veridor-triage-bundle";
const VERSION: u32 = 1;

/// The content of each file of a bundle, by its path.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    schema_version: u32,
    sha256: BTreeMap<String, String>,
}

pub struct Verification {
    pub files: usize,
    pub manifest_digest: String,
    /// Each file that differs from the manifest, after the word `changed`, `missing` or `added`.
    pub mismatches: Vec<(&'static str, String)>,
}

impl Verification {
    pub fn exit(&self) -> Exit {
        if self.mismatches.is_empty() { Exit::Passed } else { Exit::Failed }
    }
}

/// Returns the SHA-256 of the manifest.
pub(super) fn write(directory: &Path, files: &Files) -> io::Result<String> {
    let sha256 = files.iter().map(|(name, content)| (name.clone(), sha256::of_bytes(content))).collect();
    let mut text = Vec::new();
    json::write(&mut text, &Manifest { format: FORMAT.to_owned(), schema_version: VERSION, sha256 })?;
    std::fs::write(directory.join(NAME), &text).map(|()| sha256::of_bytes(text))
}

/// Opens only the regular files that it finds in `directory`, and never a path that the manifest names.
pub fn verify(directory: &Path) -> Result<Verification> {
    let mut found = BTreeMap::new();
    let walked = untrusted_dir::walk(directory, |path, metadata| {
        let name = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        if !metadata.is_dir() {
            found.insert(name, metadata.is_file().then(|| sha256::of_file(&directory.join(path))).transpose()?);
        }
        Ok(())
    });
    std::fs::read_dir(directory).and(walked).map_err(|error| {
        Error::new(
            format!("cannot read the bundle {}: {error}", directory.display()),
            "name the directory that --bundle-out wrote",
        )
    })?;
    let broken = |mismatch| {
        Ok(Verification { files: 0, manifest_digest: String::new(), mismatches: vec![(mismatch, NAME.to_owned())] })
    };
    let Some(manifest_digest) = found.remove(NAME).flatten() else { return broken("missing") };
    let manifest = fs::read_file(&directory.join(NAME), 4 * MIB)
        .ok()
        .and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
    let Some(Manifest { schema_version, sha256, .. }) =
        manifest.filter(|manifest| manifest.format == FORMAT && !manifest.sha256.is_empty())
    else {
        return broken("changed");
    };
    if schema_version > VERSION {
        return Err(Error::new("a newer veridor wrote this bundle", "upgrade veridor"));
    }
    let mut mismatches: Vec<_> = (sha256.iter())
        .filter_map(|(name, hash)| match found.remove(name) {
            None => Some(("missing", name.clone())),
            Some(own) => (own.as_ref() != Some(hash)).then(|| ("changed", name.clone())),
        })
        .collect();
    mismatches.extend(found.into_keys().map(|name| ("added", name)));
    Ok(Verification { files: sha256.len(), manifest_digest, mismatches })
}
