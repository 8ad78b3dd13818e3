//! A position in a file.

use serde::{Deserialize, Serialize};

/// `line` and `column` count from 1. `column` and `width` are in characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub width: u32,
}

impl Position {
    pub fn is_unset(&self) -> bool {
        self.line == 0
    }
}

impl From<[u32; 3]> for Position {
    fn from([line, column, width]: [u32; 3]) -> Self {
        Self { line, column, width }
    }
}

impl From<Position> for [u32; 3] {
    fn from(at: Position) -> Self {
        [at.line, at.column, at.width]
    }
}
