//! SHA-256 in lowercase hex, the form in which blocks, bundles and the ledger hold it.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

pub fn of_bytes(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

pub fn of_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (std::fs::File::open(path)?, Sha256::new(), vec![0; 64 * 1024]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}
