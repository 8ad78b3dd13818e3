//! Reads what a description says about credentials. No route is lost by it, so anything unreadable counts as absent.

use serde::{Deserialize, Serialize};

use super::node::Node;
use super::references::{Fields, Resolver, plain_fields, text_at};

/// What an operation's own `security` key says. A top-level `security` that requires credentials is ignored, because
/// descriptions often leave it on public routes too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Security {
    Unstated,
    /// The operation has no `security` of its own, and the top-level one requires no credentials.
    PublicByDefault,
    Public,
    Required,
}

pub struct Scheme {
    pub name: String,
    pub kind: SchemeKind,
    pub description: String,
}

#[derive(PartialEq, Eq)]
pub enum SchemeKind {
    /// Holds the scheme word, such as `Bearer`.
    Http(String),
    Basic,
    Header(String),
    Cookie(String),
    Query(String),
    Oauth2Password,
    Oauth2Client,
    ClientCertificate,
}

/// Returns the alternatives under `security`. Each lists the schemes that it needs together.
pub fn requirements(fields: &Fields) -> Option<Vec<Vec<String>>> {
    let alternatives = fields.get("security")?.items()?;
    Some(alternatives.iter().map(|alternative| plain_fields(alternative).into_keys().collect()).collect())
}

impl Security {
    pub fn is_declared_public(self) -> bool {
        matches!(self, Self::Public | Self::PublicByDefault)
    }

    pub fn of(requirements: Option<&[Vec<String>]>) -> Self {
        match requirements {
            None => Self::Unstated,
            Some(alternatives) if alternatives.is_empty() || alternatives.iter().any(Vec::is_empty) => Self::Public,
            Some(_) => Self::Required,
        }
    }
}

pub fn schemes<'t>(root: &Fields<'t>, resolver: &mut Resolver<'t>) -> Vec<Scheme> {
    let mut fields = |node: Option<&Node<'t>>| node.and_then(|node| resolver.fields(node, "").ok()).unwrap_or_default();
    let components = fields(root.get("components"));
    let declared = fields(components.get("securitySchemes").or(root.get("securityDefinitions")));
    let scheme = |(name, node): (String, Node<'t>)| {
        let scheme = fields(Some(&node));
        Some(Scheme { name, kind: kind(&scheme)?, description: text_at(&scheme, "description").unwrap_or_default() })
    };
    declared.into_iter().filter_map(scheme).collect()
}

fn kind(scheme: &Fields) -> Option<SchemeKind> {
    let word = |key| text_at(scheme, key).unwrap_or_default().to_ascii_lowercase();
    let flows = scheme.get("flows").map(plain_fields).unwrap_or_default();
    Some(match (&*word("type"), &*word("scheme"), &*word("in")) {
        ("basic", ..) | ("http", "basic", _) => SchemeKind::Basic,
        ("oauth2", ..) if flows.contains_key("password") || word("flow") == "password" => SchemeKind::Oauth2Password,
        ("oauth2", ..) if flows.contains_key("clientCredentials") || word("flow") == "application" => {
            SchemeKind::Oauth2Client
        }
        ("http", "bearer", _) | ("oauth2" | "openidconnect", ..) => SchemeKind::Http("Bearer".to_owned()),
        ("http", ..) => SchemeKind::Http(text_at(scheme, "scheme")?),
        ("apikey", _, "header") => SchemeKind::Header(text_at(scheme, "name")?),
        ("apikey", _, "cookie") => SchemeKind::Cookie(text_at(scheme, "name")?),
        ("apikey", _, "query") => SchemeKind::Query(text_at(scheme, "name")?),
        ("mutualtls", ..) => SchemeKind::ClientCertificate,
        _ => return None,
    })
}
