//! The input files of a report. They are read once from its folder, and checked before anything runs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::report_block::{Input, Question};
use super::sha256;
use super::untrusted_dir::{self, inner_path};
use crate::fs::MIB;
use crate::text::shortened;

const MAX_INPUTS: usize = 256;
/// A program may load a file with one of these extensions merely because it is in the working directory.
const CODE_EXTENSIONS: [&str; 13] =
    ["py", "pyc", "pth", "js", "mjs", "cjs", "node", "so", "sh", "rb", "pl", "php", "lua"];

pub struct Attachment {
    pub path: String,
    pub sha256: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Attachments {
    pub files: Vec<Attachment>,
    /// For each input that must not be used, the reason.
    pub unsafe_inputs: Vec<String>,
    pub missing: Vec<Question>,
}

pub fn is_named_like_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| CODE_EXTENSIONS.contains(&extension))
}

impl Attachments {
    /// An input that has the name of one of the `snippets` is that text, and is not looked for in the `folder`.
    pub fn read(folder: &Path, inputs: &[Input], snippets: &[(String, String)], max_mib: u64) -> Self {
        let mut attachments = Self::default();
        if inputs.len() > MAX_INPUTS {
            attachments
                .unsafe_inputs
                .push(format!("the report has {} inputs, more than the limit of {MAX_INPUTS}", inputs.len()));
            return attachments;
        }
        let mut room = max_mib * MIB;
        for input in inputs {
            let shown = shortened(&input.path, 120);
            let snippet = snippets.iter().find(|(name, _)| inner_path(&input.path).as_ref() == Some(name));
            let from_the_text =
                |(name, text): &(String, String)| Attachment::new(name.clone(), text.clone().into(), input, room);
            match snippet.map_or_else(|| Attachment::read(folder, input, room), from_the_text) {
                Ok(file) if attachments.get(&file.path).is_some() => {}
                Ok(file) => {
                    room -= file.bytes.len() as u64;
                    attachments.files.push(file);
                }
                Err(Rejection::Unreadable(error)) => attachments
                    .missing
                    .push(format!("the input `{shown}`, which cannot be read beside the report ({error})")),
                Err(Rejection::TooLarge) => attachments
                    .unsafe_inputs
                    .push(format!("the input `{shown}` passes the limit of {max_mib} MiB for all inputs")),
                Err(Rejection::Unsafe(reason)) => {
                    attachments.unsafe_inputs.push(format!("the input `{shown}` {reason}"))
                }
            }
        }
        attachments
    }

    pub fn get(&self, written: &str) -> Option<&Attachment> {
        let path = inner_path(written)?;
        self.files.iter().find(|file| file.path == path)
    }

    pub fn first_code_file(&self) -> Option<&Attachment> {
        self.files.iter().find(|file| is_named_like_code(&file.path))
    }

    /// Reports the inputs that would replace one of a commit's `files`. This needs no export or build.
    pub fn collisions_with(&self, files: &[String]) -> Vec<String> {
        let collides = |input: &&Attachment| {
            files
                .iter()
                .any(|file| Path::new(file).starts_with(&input.path) || Path::new(&input.path).starts_with(file))
        };
        self.files.iter().filter(collides).map(Attachment::would_replace).collect()
    }

    /// Copies the inputs into `directory`, never as executables, over an existing file or through a link. Returns the
    /// reason for each input that could not be placed.
    pub fn place(&self, directory: &Path) -> io::Result<Vec<String>> {
        let mut unsafe_inputs = Vec::new();
        for file in &self.files {
            let target = directory.join(&file.path);
            let is_in_the_way =
                |path: &Path| fs::symlink_metadata(path).is_ok_and(|there| path == target || !there.is_dir());
            if target.ancestors().take_while(|path| *path != directory).any(is_in_the_way) {
                unsafe_inputs.push(file.would_replace());
                continue;
            }
            fs::create_dir_all(target.parent().unwrap_or(directory))?;
            File::create_new(target)?.write_all(&file.bytes)?;
        }
        Ok(unsafe_inputs)
    }
}

enum Rejection {
    Unreadable(io::ErrorKind),
    TooLarge,
    Unsafe(String),
}

impl From<io::Error> for Rejection {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.kind())
    }
}

impl Attachment {
    fn read(folder: &Path, input: &Input, room: u64) -> Result<Self, Rejection> {
        let reject = |reason: &str| Rejection::Unsafe(reason.to_owned());
        let path = inner_path(&input.path).ok_or_else(|| reject("leaves the report's folder"))?;
        if Path::new(&path).ancestors().any(|part| part != Path::new("") && folder.join(part).is_symlink()) {
            return Err(reject("is a link, or lies behind one"));
        }
        let metadata = fs::symlink_metadata(folder.join(&path))?;
        if !metadata.is_file() {
            return Err(reject("is a directory, a pipe or a device, not a file"));
        }
        if untrusted_dir::is_hard_linked(&metadata) {
            return Err(reject("is a hard link"));
        }
        if metadata.len() > room {
            return Err(Rejection::TooLarge);
        }
        let mut bytes = Vec::new();
        File::open(folder.join(&path))?.take(room).read_to_end(&mut bytes)?;
        Self::new(path, bytes, input, room)
    }

    fn new(path: String, bytes: Vec<u8>, input: &Input, room: u64) -> Result<Self, Rejection> {
        if bytes.len() as u64 > room {
            return Err(Rejection::TooLarge);
        }
        let sha256 = sha256::of_bytes(&bytes);
        match input.sha256.get().map(str::to_ascii_lowercase) {
            Some(declared) if declared.trim_start_matches("sha256:") != sha256 => Err(Rejection::Unsafe(format!(
                "fails its hash: it has the SHA-256 {sha256}, so it was changed on its way, if only in its line ends"
            ))),
            _ => Ok(Self { path, sha256, bytes }),
        }
    }

    fn would_replace(&self) -> String {
        format!("the input `{}` would replace a file of the project or its build", shortened(&self.path, 120))
    }
}
