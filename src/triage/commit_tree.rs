//! The files of one commit, with those of each submodule that the clone has. Nothing is fetched.

use std::collections::HashSet;
use std::path::Path;

use super::repository::Repository;
use crate::error::{Error, Result};
use crate::text::{counted, listed};

#[derive(Default)]
pub struct CommitTree {
    pub files: Vec<String>,
    /// The paths of the submodules whose commits the clone lacks.
    pub missing_submodules: Vec<String>,
    /// The commit comes first, and each submodule after the one that holds it.
    parts: Vec<Part>,
}

struct Part {
    /// Empty for the commit itself. Otherwise the submodule's path, which ends in a slash.
    prefix: String,
    repository: Repository,
    commit: String,
}

impl CommitTree {
    pub fn read(repository: &Repository, commit: &str) -> Result<Self> {
        let mut tree = Self::default();
        tree.add(
            repository,
            Part { prefix: String::new(), repository: repository.clone(), commit: commit.to_owned() },
        )?;
        Ok(tree)
    }

    fn add(&mut self, project: &Repository, part: Part) -> Result<()> {
        let (entries, prefix) = (part.repository.entries(&part.commit)?, part.prefix.clone());
        self.parts.push(part);
        for entry in entries {
            let path = format!("{prefix}{}", entry.path);
            let Some(commit) = entry.submodule_commit else {
                self.files.push(path);
                continue;
            };
            match project.submodule_with(&commit, &path) {
                Some(repository) => self.add(project, Part { prefix: path + "/", repository, commit })?,
                None => self.missing_submodules.push(path),
            }
        }
        Ok(())
    }

    pub fn file_set(&self) -> HashSet<&str> {
        self.files.iter().map(String::as_str).collect()
    }

    /// Each commit that is exported, after the path at which it lies.
    pub fn commits(&self) -> Vec<(&str, &str)> {
        self.parts.iter().map(|part| (&*part.prefix, &*part.commit)).collect()
    }

    /// Such as "the clone lacks 1 submodule (vendor/zlib)", unless it has them all.
    pub fn lack(&self) -> Option<String> {
        let missing = &self.missing_submodules;
        (!missing.is_empty())
            .then(|| format!("the clone lacks {} ({})", counted(missing.len(), "submodule"), listed(missing)))
    }

    pub fn is_in_a_missing_submodule(&self, file: &str) -> bool {
        self.missing_submodules.iter().any(|submodule| Path::new(file).starts_with(submodule))
    }

    /// Whether `word` occurs in `place`, which is a file, a directory, or empty for everything.
    pub fn mentions(&self, word: &str, place: &str) -> bool {
        self.parts.iter().any(|part| {
            let whole = Path::new(&part.prefix).starts_with(place).then_some("");
            whole
                .or_else(|| place.strip_prefix(&part.prefix))
                .is_some_and(|inner| part.repository.mentions(&part.commit, word, inner))
        })
    }

    pub fn defines(&self, function: &str) -> bool {
        self.parts.iter().any(|part| part.repository.defines(&part.commit, function))
    }

    pub fn text_of(&self, file: &str) -> Option<String> {
        self.parts.iter().rev().find_map(|part| part.repository.text_of(&part.commit, file.strip_prefix(&part.prefix)?))
    }

    /// `index` is a path where git can keep a temporary index.
    pub fn export(&self, directory: &Path, index: &Path) -> Result<()> {
        self.parts.iter().try_for_each(|part| {
            let place = directory.join(&part.prefix);
            // Git has left an empty directory for the submodule, unless a malformed commit put a link in its way.
            if place.canonicalize().ok().as_ref() != Some(&place) {
                return Err(Error::new(
                    format!("cannot export the submodule {}: its path is no directory", part.prefix),
                    "check the clone with `git fsck`",
                ));
            }
            part.repository.export(&part.commit, &place, index)
        })
    }
}
