//! Guesses what a function, column or role is from its name, for use where there is no source to follow.

/// `getUserID` and `get_user_id` are both `get`, `user`, `id`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(|part| {
        let bytes = part.as_bytes();
        let starts =
            (1..part.len()).filter(|at| bytes[*at].is_ascii_uppercase() && !bytes[at - 1].is_ascii_uppercase());
        starts.chain([part.len()]).scan(0, move |start, end| Some(&part[std::mem::replace(start, end)..end]))
    })
}

pub fn has_word(name: &str, vocabulary: &str) -> bool {
    words(name).any(|word| is_one_of(word, vocabulary))
}

/// Whether the whole name is in the space-separated vocabulary, ignoring case.
pub fn is_one_of(name: &str, vocabulary: &str) -> bool {
    vocabulary.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

fn ends_in(name: &str, vocabulary: &str) -> bool {
    words(name).last().is_some_and(|word| is_one_of(word, vocabulary))
}

pub fn is_privileged(role: &str) -> bool {
    has_word(role, "admin administrator superadmin superuser sysadmin staff root moderator support operator")
        && !is_of_a_tenant(role)
}

/// A role within a tenant gives no right to other tenants' rows.
pub fn is_of_a_tenant(name: &str) -> bool {
    has_word(name, "member members membership memberships space team org organization workspace tenant project group")
}

pub fn is_a_person(model: &str) -> bool {
    ends_in(model, "user users account accounts admin admins session sessions role roles profile profiles")
}

pub fn is_a_credential(name: &str) -> bool {
    !is_an_id(name)
        && has_word(
            name,
            "authorization token apikey secret cookie cookies session sid jwt signature password hash hashed",
        )
        || is_one_of(name, "x-api-key api-key apiKey api_key sessionId session_id")
}

pub fn holds_settings(name: &str) -> bool {
    has_word(name, "env config")
}

pub fn is_a_secret(variable: &str) -> bool {
    has_word(variable, "secret key token password")
}

/// A transport header never selects a row.
pub fn is_about_transport(header: &str) -> bool {
    has_word(header, "forwarded ip agent accept content origin referer host language digest request locale country")
}

/// A condition on a state column filters rows, but neither names a row nor says whose it is.
pub fn is_a_state(column: &str) -> bool {
    const STATES: &str = "status state type kind category tag locale language role visibility priority currency at \
        date time archived deleted active enabled published public completed done";
    ends_in(column, STATES) || words(column).next().is_some_and(|word| is_one_of(word, "is has"))
}

pub fn says_public(name: &str) -> bool {
    has_word(name, "public published") && !has_word(name, "id key at")
}

pub fn is_an_id(column: &str) -> bool {
    ends_in(column, "id ids uuid")
}

/// `projectId`, `project_id` and `projects` are all `project`.
pub fn stem(name: &str) -> String {
    let stem: String = words(name).filter(|word| !is_an_id(word)).collect::<String>().to_ascii_lowercase();
    stem.strip_suffix("ies").map_or_else(|| stem.trim_end_matches('s').to_owned(), |start| format!("{start}y"))
}

pub fn is_an_owner(stem: &str) -> bool {
    is_one_of(stem, "user owner author tenant org organization team workspace account parent")
}

/// A verifier's result is trusted, whatever its arguments were.
pub fn verifies(function: &str) -> bool {
    has_word(function, "verify unseal decrypt")
        || is_one_of(
            function,
            "constructEvent constructEventAsync validateSession getUser getClaims authenticateRequest",
        )
}

/// Whether the function, given a request or nothing, says who is calling.
pub fn gives_the_session(function: &str) -> bool {
    has_word(function, "session auth user token viewer principal identity claims")
        && !has_word(function, "create sign generate set agent")
}

pub fn reads_a_body(function: &str) -> bool {
    has_word(function, "parse body form json query data multipart")
}

/// If the function decides access, returns the result that means "allowed".
pub fn decides_access(function: &str) -> Option<bool> {
    if has_word(function, "cannot denied forbidden") {
        return Some(false);
    }
    has_word(
        function,
        "can has check allow allowed permit permitted permission access owns owner member enforce authorize authorized",
    )
    .then_some(true)
}

/// Whether this is a method of a policy library, whose object was built for the caller.
pub fn asks_a_policy(method: &str) -> bool {
    is_one_of(method, "can cannot enforce isAllowed throwUnlessCan")
}

pub fn throws_unless_allowed(function: &str) -> bool {
    has_word(function, "assert require ensure authorize unless protect")
}

pub fn compares_secrets(function: &str) -> bool {
    is_one_of(function, "compare compareSync verify timingSafeEqual safeCompare equals isEqual")
}

pub fn sounds_like_a_store(method: &str) -> bool {
    const VERBS: &str =
        "find get query select update delete destroy remove save insert upsert where fetch load read put exec execute";
    words(method).next().is_some_and(|verb| is_one_of(verb, VERBS))
}
