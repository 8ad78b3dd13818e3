//! How large a recording may be. It is held in memory, so all of its sources share these limits.

use crate::error::{Error, Result};
use crate::fs::MIB;

pub const GIB: u64 = 1024 * MIB;
pub const MAX_FILE_BYTES: u64 = 2 * GIB;
/// A larger body is left out of the recording.
pub const MAX_BODY_BYTES: u64 = 32 * MIB;
const MAX_KEPT_BYTES: u64 = 2 * GIB;
const MAX_REQUESTS: usize = 200_000;

pub const RECORD_LESS: &str = "record a part of the tests or a shorter session, and learn one suite from each part";

/// How much of the limits a recording has used.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    requests: usize,
    kept_bytes: u64,
}

impl Usage {
    pub(super) fn add_request(&mut self) -> Result<()> {
        self.requests += 1;
        self.check()
    }

    pub(super) fn add_bytes(&mut self, bytes: usize) -> Result<()> {
        self.kept_bytes += bytes as u64;
        self.check()
    }

    pub(super) fn remove_bytes(&mut self, bytes: usize) {
        self.kept_bytes -= bytes as u64;
    }

    fn check(&self) -> Result<()> {
        let cause = if self.requests > MAX_REQUESTS {
            format!("the recording has more than the limit of {MAX_REQUESTS} requests")
        } else if self.kept_bytes > MAX_KEPT_BYTES {
            format!("the bodies in the recording are larger than the limit of {} GiB", MAX_KEPT_BYTES / GIB)
        } else {
            return Ok(());
        };
        Err(Error::new(cause, RECORD_LESS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_may_reach_each_limit_but_not_pass_it() {
        let mut usage = Usage::default();
        assert!((0..MAX_REQUESTS).all(|_| usage.add_request().is_ok()));
        assert!(usage.add_bytes(MAX_KEPT_BYTES as usize).is_ok());
        assert!(usage.add_bytes(1).unwrap_err().cause.contains("2 GiB"));
        usage.remove_bytes(1);
        assert!(usage.add_request().unwrap_err().cause.contains("200000 requests"));
    }
}
