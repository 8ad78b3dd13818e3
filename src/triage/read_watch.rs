//! Tells which files a step has read. That shows whether a program got as far as its input, and whether a reporter's
//! script loaded the project at all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A directory for which the kernel grants no watch shows no reads. That can only make a verdict `INCONCLUSIVE`.
#[derive(Default)]
pub struct ReadWatch {
    events: Option<std::fs::File>,
    directories: HashMap<i32, PathBuf>,
}

#[cfg(target_os = "linux")]
impl ReadWatch {
    /// The `directories` and the files that are reported are named from `root`.
    pub fn on(root: &Path, directories: Vec<PathBuf>) -> Self {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        let events = (!directories.is_empty()).then(|| init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK));
        let Some(Ok(events)) = events else { return Self::default() };
        let flags = WatchFlags::ACCESS | WatchFlags::DONT_FOLLOW;
        let watch = |directory: PathBuf| Some((add_watch(&events, root.join(&directory), flags).ok()?, directory));
        Self { directories: directories.into_iter().filter_map(watch).collect(), events: Some(events.into()) }
    }

    /// The files that were read since the last call.
    pub fn take_reads(&self) -> Vec<PathBuf> {
        let Some(events) = &self.events else { return Vec::new() };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4_096];
        let (mut reader, mut files) = (rustix::fs::inotify::Reader::new(events, &mut buffer), Vec::new());
        while let Ok(event) = reader.next() {
            let place = self.directories.get(&event.wd()).zip(event.file_name());
            files.extend(place.map(|(directory, name)| directory.join(&*name.to_string_lossy())));
        }
        files
    }
}

/// No step runs on other systems, so this only has to compile.
#[cfg(not(target_os = "linux"))]
impl ReadWatch {
    pub fn on(_: &Path, _: Vec<PathBuf>) -> Self {
        Self::default()
    }

    pub fn take_reads(&self) -> Vec<PathBuf> {
        let _ = (&self.events, &self.directories);
        Vec::new()
    }
}
