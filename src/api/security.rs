//! Reads whether an operation needs credentials. No route is lost by it, so anything unreadable counts as absent.

use serde::{Deserialize, Serialize};

use super::node::Node;
use super::references::{Fields, plain_fields};

/// What an operation's own `security` says or, if it has none, the top-level one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Security {
    Unstated,
    /// The operation has no `security` of its own, and the top-level one requires no credentials.
    PublicByDefault,
    /// The operation has no `security` of its own, and the top-level one requires credentials.
    RequiredByDefault,
    Public,
    Required,
}

/// Returns the alternatives under `security`. Each lists the schemes that it needs together.
pub fn requirements(fields: &Fields) -> Option<Vec<Vec<String>>> {
    // Neither an empty `security:` nor a bare scheme name may pass for `[]` or `{}`, which declare a route public.
    let alternatives = fields.get("security").filter(|list| !list.is_null())?.items()?;
    let names = |it: &Node| it.text().map_or_else(|| plain_fields(it).into_keys().collect(), |name| vec![name]);
    Some(alternatives.iter().map(names).collect())
}

impl Security {
    pub fn is_declared_public(self) -> bool {
        matches!(self, Self::Public | Self::PublicByDefault)
    }

    /// Turns the top-level security into that of an operation without its own.
    pub(super) fn as_default(self) -> Self {
        match self {
            Self::Public => Self::PublicByDefault,
            Self::Required => Self::RequiredByDefault,
            other => other,
        }
    }

    pub fn of(requirements: Option<&[Vec<String>]>) -> Self {
        match requirements {
            None => Self::Unstated,
            Some(alternatives) if alternatives.is_empty() || alternatives.iter().any(Vec::is_empty) => Self::Public,
            Some(_) => Self::Required,
        }
    }
}
