//! Tells the users in a recording apart by their credentials, and collects the secrets that must not reach a suite.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::call::Call;
use super::words;
use crate::suite::credential::{
    is_credential_header, is_credential_like, is_csrf_like, is_password_like, split_credential,
};
use crate::suite::{Declaration, KnownSecrets, Secret};
use crate::traffic::Exchange;

/// A shorter credential would also match ordinary text.
const MIN_SECRET_LENGTH: usize = 8;
/// The actor of every cookie session, since a cookie's value changes within one.
const COOKIE: &str = "cookie";

#[derive(Default)]
pub struct Actors {
    /// The headers and query parameters that carry a user's credential, in lower case.
    credential_names: HashSet<String>,
    by_credential: HashMap<String, usize>,
    /// Each actor's account name, if the recording shows it.
    pub names: Vec<Option<String>>,
    /// The account that each token was issued to.
    token_owners: HashMap<String, String>,
    secrets: HashSet<String>,
}

impl Actors {
    pub fn new(exchanges: &[Exchange], declaration: &Declaration) -> Self {
        let mut uses = HashMap::<&str, usize>::default();
        for (name, _) in exchanges.iter().flat_map(|exchange| &exchange.request_headers) {
            *uses.entry(name).or_default() +=
                usize::from(is_credential_header(name) && !is_csrf_like(name) && !name.contains("idempotency"));
        }
        // A key that only a few requests send belongs to their flow, and not to a user.
        let usual = uses.into_iter().filter(|(_, count)| count * 2 > exchanges.len()).map(|(name, _)| name);
        let declared =
            declaration.identities.values().flat_map(|it| it.credential_headers.iter().chain(it.query.keys()));
        let names = usual.chain(declared.map(String::as_str)).chain(["authorization", COOKIE]);
        Self { credential_names: names.map(str::to_ascii_lowercase).collect(), ..Self::default() }
    }

    pub fn is_a_credential(&self, name: &str) -> bool {
        self.credential_names.contains(&name.to_ascii_lowercase())
    }

    /// Returns `None` for a request without credentials.
    pub fn actor_of(&mut self, exchange: &Exchange) -> Option<usize> {
        let query = url::form_urlencoded::parse(exchange.path.split_once('?').unwrap_or_default().1.as_bytes());
        let sent = exchange.request_headers.iter().cloned().chain(query.into_owned());
        let mut credentials: Vec<(String, String)> = sent.filter(|(name, _)| self.is_a_credential(name)).collect();
        credentials.sort_by_key(|(name, _)| name == COOKIE);
        for (name, value) in &credentials {
            let secrets = split_credential(name, value).into_iter();
            // A cookie may also hold a setting, such as a time zone.
            let is_secret =
                |(public, secret): &(&str, &str)| name != COOKIE || is_credential_like(public) || secret.len() >= 20;
            secrets.filter(is_secret).for_each(|(_, secret)| self.add_secret(secret));
        }
        let (name, value) = credentials.first()?;
        let token = if name == COOKIE { COOKIE } else { split_credential(name, value)[0].1 };
        let basic = STANDARD
            .decode(token)
            .ok()
            .and_then(|it| String::from_utf8(it).ok())
            .filter(|_| value.starts_with("Basic "));
        let basic = basic.as_ref().and_then(|pair| pair.split_once(':'));
        basic.inspect(|(_, password)| self.add_secret(password));

        let account = basic.map(|(user, _)| user.to_owned()).or_else(|| self.token_owners.get(token).cloned());
        let key = account.as_ref().map_or(token.to_owned(), |account| format!("account {account}"));
        Some(*self.by_credential.entry(key).or_insert_with(|| {
            self.names.push(account);
            self.names.len() - 1
        }))
    }

    /// Notes whose login this is, so that the cookie or the token that it gave is known as that user's.
    pub fn note_login(&mut self, exchange: &Exchange) {
        let fields = Call::new(exchange, 0, |_, _| false).fields;
        fields.iter().filter(|field| is_password_like(&field.name)).for_each(|field| self.add_secret(&field.value));
        let user = fields.iter().find(|field| words::is_a_user_name(&field.name)).map(|field| field.value.clone());
        if let Some(user) = user.or_else(|| self.actor_of(exchange).and_then(|actor| self.names[actor].clone())) {
            self.token_owners.insert(COOKIE.to_owned(), user.clone());
            self.note_tokens(exchange, &user);
        }
    }

    /// Notes the tokens that an answer may have issued to this account.
    pub fn note_tokens(&mut self, exchange: &Exchange, account: &str) {
        let answer: Value =
            exchange.body.as_ref().and_then(|body| serde_json::from_slice(body).ok()).unwrap_or_default();
        let objects = [&answer, &answer["data"]].into_iter().filter_map(Value::as_object);
        let texts = objects.flat_map(|object| object.values()).filter_map(Value::as_str);
        let tokens = texts.filter(|text| text.len() >= 16 && !text.contains([' ', '/', ':']));
        self.token_owners.extend(tokens.map(|token| (token.to_owned(), account.to_owned())));
    }

    fn add_secret(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET_LENGTH && !self.secrets.contains(secret) {
            self.secrets.insert(secret.to_owned());
        }
    }

    pub fn secrets(&self) -> KnownSecrets {
        let mut known = KnownSecrets::default();
        // A test account's password may be its name, which the paths need.
        let secrets =
            self.secrets.iter().filter(|secret| !self.by_credential.contains_key(&format!("account {secret}")));
        secrets.for_each(|secret| known.add(Secret::new(secret.clone()), None));
        known
    }
}
