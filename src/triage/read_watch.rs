//! Tells whether a step has read one of the report's inputs. A program that fails before it does has not tried them.

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub struct ReadWatch(Option<std::fs::File>);

/// If the kernel grants no watch, no read is ever seen. That can only make a verdict `INCONCLUSIVE`.
#[cfg(target_os = "linux")]
impl ReadWatch {
    pub fn on(files: impl Iterator<Item = PathBuf>) -> Self {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        let Ok(events) = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK) else { return Self(None) };
        files.for_each(|file| _ = add_watch(&events, file, WatchFlags::ACCESS | WatchFlags::DONT_FOLLOW));
        Self(Some(events.into()))
    }

    /// Whether a file was read since the last call.
    pub fn has_seen_a_read(&self) -> bool {
        use rustix::fs::inotify::{ReadFlags, Reader};
        let Some(events) = &self.0 else { return false };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4_096];
        let (mut reader, mut was_read) = (Reader::new(events, &mut buffer), false);
        while let Ok(event) = reader.next() {
            was_read |= event.events().contains(ReadFlags::ACCESS);
        }
        was_read
    }
}

/// No step runs on other systems, so this only has to compile.
#[cfg(not(target_os = "linux"))]
pub struct ReadWatch;

#[cfg(not(target_os = "linux"))]
impl ReadWatch {
    pub fn on(_: impl Iterator<Item = PathBuf>) -> Self {
        Self
    }

    pub fn has_seen_a_read(&self) -> bool {
        false
    }
}
