//! Without a description, `veridor init` writes only the target and the accounts, for `veridor learn` to start from.

use super::{GeneratedSuite, credentials};
use crate::suite::BaseUrl;
use crate::suite::file::{self, Text};
use crate::syntax::{Comments, Entries, NonNull, Spanned};

/// The account as which `learn` creates objects.
pub const OWNER: &str = "alice";
const OUTSIDER: &str = "bob";

pub fn accounts_starter(base_url: Option<&BaseUrl>) -> GeneratedSuite {
    let mut comments = Comments::default();
    comments.above(&["target"], "A starter for `veridor learn`. Each ${NAME} is read from the environment.");
    if base_url.is_none() {
        comments.beside(&["target", "base_url"], "a test deployment, such as http://127.0.0.1:3000");
    }
    comments.above(
        &["identities"],
        "Two ordinary test accounts, and a caller with no credentials. In place of a bearer token, you can write:\n\
         \x20 headers: {X-Api-Key: \"${ALICE_KEY}\"}\n\
         \x20 headers: {Cookie: \"session=${ALICE_SESSION}\"}\n\
         \x20 basic: {username: alice, password: \"${ALICE_PASSWORD}\"}\n\
         An account can also sign in by itself, with `session` or `oauth2`.",
    );
    comments.above(&["identities", OWNER], "This account owns the objects that the suite creates.");
    comments.above(&["identities", OUTSIDER], "This account must not reach them.");
    let account = |name| (name, credentials::for_identity(name, &[]));
    let anonymous = file::Identity { headers: Some(NonNull::default()), ..Default::default() };
    let base_url = Text::of(base_url.map_or("${BASE_URL}", BaseUrl::as_str));
    let file = file::File {
        target: file::Target { base_url: Some(base_url), ..Default::default() },
        identities: Spanned::of(Entries::from_iter([account(OWNER), account(OUTSIDER), ("anonymous", anonymous)])),
        ..Default::default()
    };
    GeneratedSuite { file, comments }
}
