//! Ids for generated checks.

use std::collections::{HashMap, HashSet};

/// Hands out unique ids such as `get-repos-owner-repo`.
#[derive(Default)]
pub struct Ids {
    taken: HashSet<String>,
    uses_of_stem: HashMap<String, usize>,
}

impl Ids {
    pub fn for_subject(&mut self, subject: &str) -> String {
        let words: Vec<&str> = subject.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let stem = words.join("-").to_lowercase();
        let uses = self.uses_of_stem.entry(stem.clone()).or_default();
        loop {
            *uses += 1;
            let id = if *uses == 1 { stem.clone() } else { format!("{stem}-{uses}") };
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}
