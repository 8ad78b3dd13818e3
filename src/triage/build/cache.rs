//! Keeps finished builds in the user's cache directory. No sandbox mounts it: a build is copied in, and copied out.
//!
//! An entry is a directory with a copy of the files and a manifest. The manifest is written last and removed first, so
//! an entry without one was interrupted. Readers share one lock, which a writer takes for itself.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fs::MIB;
use crate::triage::untrusted_dir::{self, Snapshot};

const MAX_BYTES: u64 = 4_096 * MIB;
const FILES: &str = "files";
const MANIFEST: &str = "manifest.json";

pub struct Cache {
    pub directory: PathBuf,
    max_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct Manifest<B> {
    /// The digest of the files' names and sizes, which shows if a cleaner or a crash has taken some.
    listing: String,
    bytes: u64,
    build: B,
}

impl Cache {
    /// The cache does not lie beside the ledger, because a report's folder may be the current directory.
    pub fn of_the_user() -> Option<Self> {
        let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let base = named.or_else(|| Some(std::env::home_dir()?.join(".cache")).filter(|path| path.is_absolute()))?;
        Some(Self { directory: base.join("veridor/builds"), max_bytes: MAX_BYTES })
    }

    /// Copies an entry's files into `target`. If this gives `None`, `target` may hold a part of them.
    pub fn restore<B: DeserializeOwned>(&self, key: &str, target: &Path) -> Option<B> {
        let lock = self.lock_file().ok()?;
        lock.lock_shared().ok()?;
        let entry = self.directory.join(key);
        let manifest: Manifest<B> = read_manifest(&entry)?;
        let files = Snapshot::of(&entry.join(FILES)).ok().filter(|files| files.listing() == manifest.listing)?;
        fs::remove_dir_all(target).and_then(|()| files.copy_to(target)).ok()?;
        let _ = File::open(entry.join(MANIFEST)).and_then(|used| used.set_modified(SystemTime::now()));
        Some(manifest.build)
    }

    pub fn store(&self, key: &str, source: &Path, build: &impl Serialize) -> io::Result<()> {
        let files = Snapshot::of(source)?;
        let bytes = untrusted_dir::size(source)? + serde_json::to_vec(build)?.len() as u64;
        let lock = self.lock_file()?;
        lock.lock()?;
        let entry = self.directory.join(key);
        remove(&entry)?;
        let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", self.max_bytes / MIB));
        self.shrink_to(self.max_bytes.checked_sub(bytes).ok_or_else(too_large)?)?;
        let write = || {
            fs::create_dir(&entry)?;
            files.copy_to(&entry.join(FILES))?;
            fs::write(entry.join(MANIFEST), serde_json::to_vec(&Manifest { listing: files.listing(), bytes, build })?)
        };
        write().inspect_err(|_| _ = remove(&entry))
    }

    fn lock_file(&self) -> io::Result<File> {
        untrusted_dir::create_private_directory(&self.directory)?;
        crate::fs::private_options().create(true).open(self.directory.join("lock"))
    }

    /// Removes the interrupted entries, and then those that have gone unused for longest.
    fn shrink_to(&self, mut room: u64) -> io::Result<()> {
        let entries = fs::read_dir(&self.directory)?.flatten().map(|entry| entry.path());
        let mut entries: Vec<PathBuf> = entries.filter(|entry| entry.is_dir()).collect();
        entries.sort_by_cached_key(|entry| entry.join(MANIFEST).metadata().and_then(|file| file.modified()).ok());
        for entry in entries.iter().rev() {
            match read_manifest::<serde::de::IgnoredAny>(entry).and_then(|manifest| room.checked_sub(manifest.bytes)) {
                Some(left) => room = left,
                None => remove(entry)?,
            }
        }
        Ok(())
    }
}

fn read_manifest<B: DeserializeOwned>(entry: &Path) -> Option<Manifest<B>> {
    serde_json::from_slice(&fs::read(entry.join(MANIFEST)).ok()?).ok()
}

fn remove(entry: &Path) -> io::Result<()> {
    let _ = fs::remove_file(entry.join(MANIFEST));
    if entry.exists() { fs::remove_dir_all(entry) } else { Ok(()) }
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_keeps_the_latest_used_builds_within_its_limit_and_no_damaged_one() {
        let scratch = tempfile::tempdir().unwrap();
        let cache = Cache { directory: scratch.path().join("cache"), max_bytes: 25_000 };
        let [source, target] = ["source", "target"].map(|name| scratch.path().join(name));
        [&source, &target].iter().for_each(|directory| fs::create_dir(directory).unwrap());
        let store = |key: &str, bytes: usize| {
            fs::write(source.join("program"), vec![0; bytes]).unwrap();
            cache.store(key, &source, &key)
        };
        let has = |key: &str| cache.restore::<String>(key, &target).is_some_and(|build| build == key);

        for key in ["old", "new"] {
            store(key, 10_000).unwrap();
            File::open(cache.directory.join(key).join(MANIFEST)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        fs::create_dir_all(cache.directory.join("interrupted").join(FILES)).unwrap();
        assert!(has("old") && !has("interrupted"));
        store("newest", 10_000).unwrap();
        assert!(store("huge", 30_000).unwrap_err().to_string().contains("larger than the limit"));
        assert_eq!(["old", "new", "newest", "huge"].map(has), [true, false, true, false]);
        assert!(!cache.directory.join("interrupted").exists());

        fs::write(cache.directory.join("old").join(FILES).join("program"), "").unwrap();
        assert!(!has("old"));
    }
}
