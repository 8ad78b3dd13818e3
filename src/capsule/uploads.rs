//! Puts the files that a finding's requests upload into its capsule, since a capsule may not read a file.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::suite::{Declaration, UploadedFile, file};
use crate::syntax::Spanned;

/// With its base64 and the rest, a capsule must stay within the 1 MiB that `verify` reads.
const MAX_BYTES: usize = 512 * 1024;

pub fn embed(suite: &mut file::File, declaration: &Declaration) -> Result<()> {
    let checks = suite.checks.iter_mut().flatten().map(|check| &mut *check.request);
    let steps = suite.sequences.iter_mut().flat_map(|it| {
        let teardown = it.teardown.iter_mut().flat_map(|entry| &mut entry.value.request);
        it.steps.iter_mut().map(|step| &mut step.request).chain(teardown)
    });
    let forms = checks.chain(steps).flat_map(|request| &mut request.value.multipart);
    let mut room = MAX_BYTES;
    for part in forms.flat_map(|form| &mut form.0).flat_map(|(_, parts)| &mut parts.items) {
        let Some(path) = part.value.path.take() else { continue };
        let file = declaration.uploaded_files().find(|file| file.path == *path).expect("the suite was written from it");
        let bytes = bytes_of(file, &declaration.file)?;
        room = room.checked_sub(bytes.len()).ok_or_else(|| {
            let cause = format!(
                "with {}, the uploads are larger than a capsule's limit of {} KiB",
                file.path,
                MAX_BYTES / 1024
            );
            Error::new(cause, "upload a smaller file, and run again")
        })?;
        part.value.base64 = Some(Spanned::of(STANDARD.encode(bytes)));
    }
    Ok(())
}

/// The ledger has the suite's path from its repository's root, which is the working directory or one above it.
fn bytes_of(file: &UploadedFile, suite_path: &str) -> Result<Vec<u8>> {
    let Some(digest) = &file.sha256 else {
        return Err(Error::new(
            format!("the upload {} holds a marker or a credential, and a capsule holds no secret", file.path),
            "write its content as `text`, with ${marker:NAME}, and run again",
        ));
    };
    let (here, beside_the_suite) =
        (std::env::current_dir().unwrap_or_default(), Path::new(suite_path).with_file_name(&file.path));
    let candidates = here.ancestors().map(|root| root.join(&beside_the_suite));
    let readable =
        candidates.filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= UploadedFile::MAX_BYTES));
    let mut contents = readable.filter_map(|path| std::fs::read(path).ok());
    contents.find(|bytes| hex::encode(Sha256::digest(bytes)) == *digest).ok_or_else(|| {
        Error::new(
            format!("the upload {} is not here as the run sent it", beside_the_suite.display()),
            "make the capsule in the checkout that the run used",
        )
    })
}
