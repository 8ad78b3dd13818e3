//! What the names in an API suggest. These are conventions that many APIs share, and replay confirms each guess.

use crate::suite::credential::words_of;

const READING: [&str; 8] = ["get", "list", "search", "query", "find", "lookup", "fetch", "filter"];
const CREATING: [&str; 7] = ["create", "new", "add", "insert", "upload", "make", "store"];
const CHANGING: [&str; 10] = ["clear", "reset", "update", "edit", "set", "patch", "rename", "change", "modify", "move"];
const REMOVING: [&str; 4] = ["delete", "remove", "destroy", "purge"];
const IDS: [&str; 12] = ["id", "ids", "uuid", "uid", "guid", "pk", "iid", "number", "slug", "key", "sha", "hash"];
const REVISIONS: [&str; 4] = ["version", "revision", "rev", "etag"];
const NAMES: [&str; 10] =
    ["name", "username", "login", "slug", "key", "handle", "identifier", "id", "email", "filename"];
const TEXTS: [&str; 13] = [
    "name",
    "title",
    "description",
    "body",
    "text",
    "content",
    "note",
    "notes",
    "comment",
    "message",
    "summary",
    "subject",
    "label",
];
const MARKED_TEXTS: [&str; 13] = [
    "description",
    "note",
    "notes",
    "body",
    "text",
    "comment",
    "summary",
    "message",
    "content",
    "value",
    "subject",
    "title",
    "label",
];
const DISRUPTIONS: [&str; 12] = [
    "revoke",
    "reset",
    "rotate",
    "regenerate",
    "refresh",
    "deactivate",
    "unlink",
    "disconnect",
    "shutdown",
    "restart",
    "flush",
    "impersonate",
];
const ACTIONS: [&str; 26] = [
    "accept",
    "activate",
    "approve",
    "cancel",
    "close",
    "confirm",
    "decline",
    "disable",
    "enable",
    "end",
    "execute",
    "generate",
    "join",
    "leave",
    "lock",
    "mark",
    "reject",
    "resend",
    "send",
    "start",
    "stop",
    "subscribe",
    "sync",
    "toggle",
    "trigger",
    "unsubscribe",
];
const QUANTITIES: [&str; 22] = [
    "page", "limit", "offset", "size", "count", "amount", "weight", "priority", "quantity", "price", "total",
    "position", "order", "first", "last", "skip", "take", "top", "depth", "step", "year", "only",
];
const WRAPPERS: [&str; 13] = [
    "data",
    "result",
    "item",
    "node",
    "edge",
    "info",
    "attribute",
    "payload",
    "response",
    "record",
    "variable",
    "input",
    "param",
];
const FILLERS: [&str; 9] = ["me", "self", "api", "v", "by", "json", "rest", "all", "one"];
const VISIBILITIES: [&str; 9] =
    ["private", "public", "visibility", "draft", "published", "shared", "internal", "confidential", "hidden"];
const OWN_ACCOUNT: [&str; 8] = ["me", "self", "whoami", "user", "profile", "account", "settings", "preferences"];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Verb {
    Read,
    Create,
    Change,
    Remove,
}

pub fn words(name: &str) -> impl Iterator<Item = String> {
    words_of(name).map(str::to_ascii_lowercase)
}

/// The verb that a name such as `deleteNote` or `notes.list` starts or ends with.
pub fn verb_of(name: &str) -> Option<Verb> {
    let known =
        [(Verb::Remove, &REMOVING[..]), (Verb::Create, &CREATING), (Verb::Change, &CHANGING), (Verb::Read, &READING)];
    // In `list.clear` and `shopping-list`, the list is a noun.
    let name = name.rsplit('.').find(|part| !["json", "xml", "php"].contains(part)).unwrap_or(name);
    let (first, last) = (words(name).next()?, words(name).last()?);
    let applies =
        |(verb, verbs): &(Verb, &[&str])| verbs.contains(&&*first) || (*verb != Verb::Read && verbs.contains(&&*last));
    known.into_iter().find(applies).map(|(verb, _)| verb)
}

/// The words that say what a name is about, in the singular.
pub fn nouns(name: &str) -> Vec<String> {
    let is_a_noun = |word: &String| {
        let others = [&READING[..], &CREATING, &CHANGING, &REMOVING, &FILLERS, &["id", "uuid", "pk"]];
        !others.iter().any(|known| known.contains(&word.as_str()))
    };
    words(name).map(|word| singular(&word)).filter(is_a_noun).collect()
}

/// The nouns of a JSON key or path. A key such as `data` or `items` only wraps what it holds.
pub fn key_nouns(name: &str) -> Vec<String> {
    let is_a_wrapper =
        |key: &&str| words(key).count() == 1 && words(key).all(|word| WRAPPERS.contains(&singular(&word).as_str()));
    name.split('.').filter(|key| !is_a_wrapper(key)).flat_map(nouns).collect()
}

pub fn singular(word: &str) -> String {
    match word
        .strip_suffix('s')
        .filter(|stem| !stem.is_empty() && !stem.ends_with(['s', 'u', 'i']) && !stem.ends_with("ia"))
    {
        Some(stem) if stem.ends_with("ie") => format!("{}y", &stem[..stem.len() - 2]),
        Some(stem) if ["che", "she", "xe", "sse", "iase"].iter().any(|end| stem.ends_with(end)) => {
            stem[..stem.len() - 1].into()
        }
        Some(stem) => stem.into(),
        None => word.into(),
    }
}

fn ends_with_one_of(name: &str, known: &[&str]) -> bool {
    words_of(name).last().is_some_and(|last| known.iter().any(|word| word.eq_ignore_ascii_case(last)))
}

fn has_one_of(name: &str, known: &[&str]) -> bool {
    words_of(name).any(|own| known.iter().any(|word| word.eq_ignore_ascii_case(own)))
}

pub fn is_an_id(name: &str) -> bool {
    ends_with_one_of(name, &IDS)
}

/// Whether the key counts within a parent, as an issue's `number` does. An API has one in order to be asked by it.
pub fn is_a_local_id(name: &str) -> bool {
    ends_with_one_of(name, &["number", "iid"])
}

/// Whether it is an id that the target gives, unlike a slug or a key.
pub fn is_a_given_id(name: &str) -> bool {
    ends_with_one_of(name, &["id", "ids", "uuid", "uuids", "uid", "guid", "pk"]) || words(name).take(2).eq(["id", "or"])
}

/// Whether a number of this name counts or places something, and so names no object.
pub fn is_a_measure(name: &str) -> bool {
    ends_with_one_of(
        name,
        &["page", "limit", "offset", "size", "count", "position", "year", "month", "day", "width", "height"],
    )
}

/// Whether a write that ends with this segment puts its object in the place of the one that the account uses now.
pub fn makes_it_the_default(segment: &str) -> bool {
    has_one_of(segment, &["default", "primary", "switch", "select", "current", "activate"])
}

/// Whether a list of this noun is a record of the past, and so keeps the text of what was removed.
pub fn is_a_record(noun: &str) -> bool {
    ["event", "log", "audit", "activity", "feed", "history", "notification", "trash", "revision", "change"]
        .contains(&noun)
}

pub fn signs_out(segment: &str) -> bool {
    ["logout", "logoff", "signout", "endsession"].iter().any(|it| slug(segment).contains(it))
}

/// Whether a path that ends with this segment may do something, whatever its method.
pub fn may_act(segment: &str) -> bool {
    words(segment).next().is_some_and(|first| ACTIONS.contains(&&*first))
        || verb_of(segment).is_some_and(|it| it != Verb::Read)
}

pub fn makes_a_copy(segment: &str) -> bool {
    has_one_of(segment, &["copy", "duplicate", "clone", "fork"])
}

pub fn may_be_named_by_its_secret(noun: &str) -> bool {
    ["session", "token", "key", "apikey", "secret", "credential", "invitation", "invite", "code", "link"]
        .contains(&noun)
}

pub fn is_a_search_term(name: &str) -> bool {
    ["q", "query", "search", "text", "term", "keyword"].contains(&&*slug(name))
}

/// Whether a property of this name says where something comes from or goes to.
pub fn names_another_place(name: &str) -> bool {
    ["into", "to", "from", "target", "source", "destination", "dest", "other", "with"].contains(&&*slug(name))
}

/// Whether this option of a property keeps an object to its owner.
pub fn keeps_it_private(name: &str, option: &str) -> bool {
    let is_about_access =
        is_a_visibility(name) || has_one_of(name, &["access", "privacy", "audience", "sharing", "scope"]);
    slug(option) == "private"
        || (is_about_access
            && ["onlyme", "me", "self", "owner", "personal", "secret", "none"].contains(&&*slug(option)))
}

pub fn may_become_a_slug(name: &str) -> bool {
    ends_with_one_of(name, &["title", "label", "subject"])
}

/// Whether a read that ends with this segment gives the caller's account.
pub fn is_the_caller(segment: &str) -> bool {
    ["me", "self", "whoami", "user", "currentuser", "profile", "account", "userinfo"].contains(&&*slug(segment))
}

pub fn is_a_revision(name: &str) -> bool {
    ends_with_one_of(name, &REVISIONS)
}

pub fn is_a_name(name: &str) -> bool {
    ends_with_one_of(name, &NAMES)
}

pub fn is_an_email(name: &str) -> bool {
    ends_with_one_of(name, &["email", "mail"])
}

pub fn is_a_quantity(name: &str) -> bool {
    ends_with_one_of(name, &QUANTITIES)
}

/// The key of `paginate` that a query parameter of this name belongs under.
pub fn paging_by(name: &str) -> Option<&'static str> {
    match &*slug(name) {
        "page" | "pagenumber" => Some("page"),
        "offset" | "skip" | "pageoffset" => Some("offset"),
        _ => None,
    }
}

pub fn is_a_visibility(name: &str) -> bool {
    has_one_of(name, &VISIBILITIES)
}

/// How well a property of this name suits a marker, with 0 the best. A title comes late, since a path may be made of it.
pub fn rank_as_a_text(name: &str) -> Option<usize> {
    let rank = |word: &str| MARKED_TEXTS.iter().position(|known| *known == word);
    rank(&slug(name)).or_else(|| Some(MARKED_TEXTS.len() + rank(&words(name).last()?)?))
}

/// The value of a flag that keeps a new object private and from becoming a default, or that gives it first content.
pub fn flag_for_a_new_object(name: &str) -> Option<bool> {
    let has = |known: &[&str]| has_one_of(name, known);
    match () {
        _ if words(name).count() > 3 => None,
        _ if has(&["private", "confidential", "init", "initialize"]) => Some(true),
        _ => (has(&["public", "shared", "published"]) || ends_with_one_of(name, &["default", "primary"]))
            .then_some(false),
    }
}

/// Whether a parameter or a property of this name holds an account.
pub fn names_an_account(name: &str) -> bool {
    let accounts = ["user", "username", "login", "owner", "member", "collaborator", "assignee", "account", "author"];
    nouns(name).iter().rfind(|it| *it != "name").is_some_and(|it| accounts.contains(&&**it))
}

/// Whether even a read with this word in its path may end a session, or change a credential or the server's state.
pub fn is_disruptive(segment: &str) -> bool {
    has_one_of(segment, &DISRUPTIONS)
}

/// An id in a search is a filter, and what matches it may well be public.
pub fn is_a_search(segment: &str) -> bool {
    has_one_of(segment, &["search", "filter", "find"])
}

pub fn is_the_own_account(segment: &str) -> bool {
    OWN_ACCOUNT.contains(&segment)
}

pub fn is_a_user_name(name: &str) -> bool {
    ends_with_one_of(name, &["user", "username", "login", "account"]) || words(name).eq(["user", "name"])
}

/// Whether a person wrote this value, so that any other text would do as well.
pub fn is_free_text(name: &str, value: &str) -> bool {
    let is_prose =
        value.trim().contains(' ') && value.starts_with(char::is_alphabetic) && !value.contains(['{', '<', '=', ';']);
    let is_a_document = value.starts_with(['{', '[']);
    value.contains(char::is_alphabetic) && !is_a_document && (is_prose || ends_with_one_of(name, &TEXTS))
}

pub fn is_a_small_number(value: &str) -> bool {
    (1..=5).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_a_uuid(value: &str) -> bool {
    value.len() == 36 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether a word of a path or a payload may well be an id, such as `inv_9f8c`. A version such as `v1beta1` is none.
pub fn may_be_an_id(value: &str) -> bool {
    let is_a_version = value.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    looks_like_an_id(value) || (value.len() > 6 && value.contains(|c: char| c.is_ascii_digit()) && !is_a_version)
}

/// A whole number, or a UUID.
pub fn looks_like_an_id(value: &str) -> bool {
    is_a_uuid(value) || (!value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the value is unlikely to occur twice by chance.
pub fn is_distinctive(value: &str) -> bool {
    value.len() >= 16 || (value.len() >= 6 && value.contains(|c: char| c.is_ascii_digit() || c == ' ' || c == '@'))
}

/// Gives a title and the slug that is made from it one spelling.
pub fn slug(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::{Verb, is_free_text, nouns, verb_of};

    #[test]
    fn a_name_gives_its_verb_and_its_nouns() {
        let rows = [
            ("deleteNote", Some(Verb::Remove), "note"),
            ("todoListCreate", Some(Verb::Create), "todo"),
            ("registered-models", None, "registered model"),
            ("branches.list", Some(Verb::Read), "branch"),
            ("get-by-name", Some(Verb::Read), "name"),
            ("category_ids", None, "category"),
            ("repositories", None, "repository"),
            ("status", None, "status"),
            ("list.clear", Some(Verb::Change), ""),
            ("shopping-list", None, "shopping"),
            ("records", None, "record"),
            ("alias", None, "alias"),
        ];
        for (name, verb, about) in rows {
            assert_eq!((verb_of(name), nouns(name).join(" ")), (verb, about.to_owned()), "{name}");
        }
    }

    #[test]
    fn free_text_is_told_from_options_dates_and_documents() {
        let rows = [
            ("title", "Spring", true),
            ("what", "Milk and eggs", true),
            ("state", "closed", false),
            ("due", "2020-07-01 12:00", false),
            ("content", r#"{"a": "b c"}"#, false),
            ("body", "", false),
        ];
        for (name, value, expected) in rows {
            assert_eq!(is_free_text(name, value), expected, "{name}: {value}");
        }
    }
}
