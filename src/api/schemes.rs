//! Reads a description's security schemes. No route is lost by them, so anything unreadable counts as absent.

use super::node::Node;
use super::placement::{Layout, TokenUrl};
use super::references::{Fields, Resolver, plain_fields, text_at};

pub struct Scheme {
    pub name: String,
    pub kind: SchemeKind,
    pub description: String,
    /// The token endpoint of the OAuth 2 flow that `kind` names.
    pub token_url: Option<TokenUrl>,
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

pub fn schemes<'t>(root: &Fields<'t>, layout: &Layout<'_>, resolver: &mut Resolver<'t>) -> Vec<Scheme> {
    let mut fields = |node: Option<&Node<'t>>| node.and_then(|node| resolver.fields(node, "").ok()).unwrap_or_default();
    let components = fields(root.get("components"));
    let declared = fields(components.get("securitySchemes").or(root.get("securityDefinitions")));
    let scheme = |(name, node): (String, Node<'t>)| {
        let scheme = fields(Some(&node));
        let (kind, flows) = (kind(&scheme)?, fields(scheme.get("flows")));
        let flow = fields(flows.get(if kind == SchemeKind::Oauth2Password { "password" } else { "clientCredentials" }));
        // Swagger 2.0 has one flow, whose keys are the scheme's own.
        let token_url = text_at(&flow, "tokenUrl").or_else(|| text_at(&scheme, "tokenUrl"));
        let token_url = token_url.filter(|_| matches!(kind, SchemeKind::Oauth2Password | SchemeKind::Oauth2Client));
        let description = text_at(&scheme, "description").unwrap_or_default();
        Some(Scheme { name, kind, description, token_url: token_url.and_then(|url| layout.token_url(&url)) })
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
