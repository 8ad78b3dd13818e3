//! The SHA-256 chain over a run's events. The chain leaves out local ids and absent fields, so a run can move between
//! ledgers, and adding a column changes no old hash.

use rusqlite::types::ValueRef;
use sha2::{Digest, Sha256};

use super::event::{COLUMNS, Content};

const ENCODING: &[u8] = b"veridor-event-1";
/// A probe stores only this much of its hash, which is enough to locate damage. The next link is still computed from
/// the whole hash.
const PROBE_HASH_BYTES: usize = 8;

#[derive(Default)]
pub struct Chain {
    head: [u8; 32],
    encoded: Vec<u8>,
}

impl Chain {
    /// Adds an event to the chain, and returns the value for its `hash` column.
    pub fn link(&mut self, columns: &Content<'_>) -> &[u8] {
        self.encoded.clear();
        self.encoded.extend_from_slice(ENCODING);
        self.encoded.extend_from_slice(&self.head);
        for ((name, _), value) in COLUMNS.iter().zip(columns) {
            let (tag, bytes): (u8, &[u8]) = match value {
                ValueRef::Null => continue,
                ValueRef::Integer(number) => (b'i', &number.to_be_bytes()),
                ValueRef::Real(number) => (b'r', &number.to_be_bytes()),
                ValueRef::Text(text) => (b't', text),
                ValueRef::Blob(bytes) => (b'b', bytes),
            };
            self.encoded.extend_from_slice(name.as_bytes());
            self.encoded.extend_from_slice(&[0, tag]);
            self.encoded.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
            self.encoded.extend_from_slice(bytes);
        }
        self.head = Sha256::digest(&self.encoded).into();
        let is_probe = columns[0] == ValueRef::Text(b"probe");
        if is_probe { &self.head[..PROBE_HASH_BYTES] } else { &self.head }
    }
}
