//! A cell: the unit that every verdict, finding and change is about.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Name;

/// One identity on one subject. A subject is a check, a step of a sequence, or a route of a map.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell {
    #[serde(rename = "check_id")]
    pub subject: Name,
    pub identity: Name,
}

impl Cell {
    pub fn new(subject: &Name, identity: &Name) -> Self {
        Self { subject: subject.clone(), identity: identity.clone() }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} as {}", self.subject, self.identity)
    }
}

/// Serializes a cell with the key `subject`, for drift, which covers maps too. A run's JSON uses `check_id`.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Cell")]
pub struct BySubject {
    subject: Name,
    identity: Name,
}

/// Serializes a list of cells as `BySubject` does.
pub mod each_by_subject {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::cell::{BySubject, Cell};

    #[derive(Serialize, Deserialize)]
    struct Item(#[serde(with = "BySubject")] Cell);

    pub fn serialize<S: Serializer>(cells: &[Cell], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(cells.iter().cloned().map(Item))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Cell>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(|Item(cell)| cell).collect())
    }
}
