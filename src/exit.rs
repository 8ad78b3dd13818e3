//! The exit codes. They are a contract: see docs/exit-codes.md.

use serde::{Deserialize, Serialize};
use strum::{Display, FromRepr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, FromRepr)]
#[serde(into = "u8", try_from = "u8")]
#[repr(u8)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    Error = 2,
    NotMeasured = 3,
    Bug = 70,
    Sigint = 130,
    Sigterm = 143,
}

impl From<Exit> for u8 {
    fn from(exit: Exit) -> Self {
        exit as Self
    }
}

impl TryFrom<u8> for Exit {
    type Error = &'static str;

    fn try_from(code: u8) -> Result<Self, &'static str> {
        Self::from_repr(code).ok_or("not one of veridor's exit codes")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Signal {
    Sigint,
    Sigterm,
}

impl Signal {
    pub fn exit(self) -> Exit {
        match self {
            Self::Sigint => Exit::Sigint,
            Self::Sigterm => Exit::Sigterm,
        }
    }
}
