//! Files that only their owner may read, because a digest in them lets someone confirm a guess at a body.

use std::fs::OpenOptions;

/// For writing. The caller says whether the file may exist already.
pub fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
