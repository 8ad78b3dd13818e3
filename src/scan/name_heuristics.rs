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

/// Whether the rows are one-time secrets, which signing up, signing in or a reset replaces or uses up for anybody.
pub fn is_a_one_time_secret(model: &str) -> bool {
    has_word(model, "otp")
        || (has_word(model, "verification reset auth oauth") && ends_in(model, "code codes"))
        || (has_word(model, "verification reset") && ends_in(model, "token tokens"))
}

/// A copy in such a table is kept for the operator, and not for the caller.
pub fn is_a_log(model: &str) -> bool {
    has_word(model, "log logs audit")
}

pub fn is_a_credential(name: &str) -> bool {
    !is_an_id(name)
        && has_word(
            name,
            "authorization token apikey secret cookie cookies session sid jwt signature password hash hashed",
        )
        || is_one_of(name, "x-api-key api-key apiKey api_key sessionId session_id")
}

pub fn is_a_signature(name: &str) -> bool {
    has_word(name, "signature sig hmac mac hash digest")
}

pub fn verifies_a_signature(function: &str) -> bool {
    has_word(function, "verify") && has_word(function, "signature")
}

/// Whether a setting chooses between two versions of the code, both of which are meant to be guarded.
pub fn is_a_feature_flag(setting: &str) -> bool {
    has_word(setting, "feature flag ff experiment experimental beta new legacy rollout v2 v3")
}

pub fn holds_settings(name: &str) -> bool {
    has_word(name, "env config")
}

/// Whether a setting such as `NODE_ENV` says at which stage the application runs.
pub fn names_the_stage(setting: &str) -> bool {
    has_word(setting, "env environment mode stage")
}

/// Whether a setting says that the application is hosted, or turns its own authentication on.
pub fn is_usually_on(setting: &str) -> bool {
    const WORDS: &str = "vercel netlify hosted cloud auth authentication multi verify cron webhook hook signing \
        signature internal admin api";
    has_word(setting, WORDS) && !has_word(setting, "basic maintenance only")
}

/// Whether a caller's value says where something is to be sent.
pub fn is_an_address(name: &str) -> bool {
    is_an_email(name) || ends_in(name, "to recipient recipients url destination")
}

pub fn is_an_email(name: &str) -> bool {
    ends_in(name, "email emails")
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

/// Whether the column holds a name that is meant to appear in links.
pub fn is_a_public_name(column: &str) -> bool {
    ends_in(column, "slug domain subdomain host hostname handle username key link url") && !is_a_credential(column)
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
    (has_word(function, "verify unseal decrypt") && !has_word(function, "create"))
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

/// Whether the function is named like one that answers yes or no, and so stops nobody by itself.
pub fn asks_a_question(function: &str) -> bool {
    words(function).find(|word| !is_one_of(word, "user")).is_some_and(|word| is_one_of(word, "can has is may owns"))
}

/// Whether the function is named like a check of the objects that it is given.
pub fn sounds_like_a_guard(function: &str) -> bool {
    let has_a_topic =
        has_word(function, "access permission permissions owner ownership member membership authorization");
    has_word(function, "authorize authorise authorized guard can may owns")
        || (has_a_topic && has_word(function, "check verify assert require ensure validate has is"))
}

/// Whether the function is named like one that admits only an operator or another service, whatever they ask for.
pub fn admits_only_some(function: &str) -> bool {
    (is_privileged(function) || has_word(function, "signature internal cron"))
        && has_word(function, "with require ensure assert verify validate check only guard middleware procedure")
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
