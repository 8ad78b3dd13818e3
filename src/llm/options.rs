//! The parts of a request that servers differ on, and what to ask for after a server rejects one of them.

use url::Url;

/// The default leaves a model room to think. A larger one would exceed what many hosted models may write.
const DEFAULT_MAX_TOKENS: u64 = 16_384;
/// An answer without thinking fits in this many tokens.
pub const MIN_REPLY_TOKENS: u64 = 2_048;

/// How much of the answer's form the server is asked to enforce. The prompt always shows the schema.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JsonMode {
    Schema,
    AnyObject,
    PromptOnly,
}

#[derive(Clone, Copy)]
pub struct RequestOptions {
    pub json_mode: JsonMode,
    /// The most tokens of a reply, including the model's thinking.
    pub max_tokens: u64,
    /// OpenAI's reasoning models do not accept `max_tokens`, and some other servers ignore `max_completion_tokens`.
    pub uses_max_completion_tokens: bool,
    is_limit_the_users: bool,
}

/// An answer with an error.
pub struct Rejection {
    pub status: u16,
    /// The whole body in lower case, because servers put their message in many places. It is never shown.
    pub body: String,
}

impl Rejection {
    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.body.contains(word))
    }

    pub fn is_about_length(&self) -> bool {
        matches!(self.status, 400 | 402 | 413 | 422) && self.mentions(&["tokens", "context"])
    }
}

impl RequestOptions {
    pub fn new(json_mode: JsonMode, url: &Url, max_tokens: Option<u64>) -> Self {
        let is_openai = |host: &str| host.ends_with(".openai.com") || host.ends_with(".openai.azure.com");
        Self {
            json_mode,
            max_tokens: max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            uses_max_completion_tokens: url.domain().is_some_and(is_openai),
            is_limit_the_users: max_tokens.is_some(),
        }
    }

    pub fn with_max_tokens(self, max_tokens: u64) -> Self {
        Self { max_tokens, ..self }
    }

    /// Returns options that the server may accept, or `None` if other options would not help. Each option only ever
    /// moves one way, so the attempts end.
    pub fn after(self, rejection: &Rejection) -> Option<Self> {
        let looser = match self.json_mode {
            JsonMode::Schema => Some(Self { json_mode: JsonMode::AnyObject, ..self }),
            JsonMode::AnyObject => Some(Self { json_mode: JsonMode::PromptOnly, ..self }),
            JsonMode::PromptOnly => None,
        };
        if looser.is_some() && rejection.mentions(&["response_format", "json_schema", "json_object"]) {
            looser
        } else if !self.uses_max_completion_tokens
            && rejection.mentions(&["max_completion_tokens"])
            && rejection.mentions(&["unsupported", "not supported"])
        {
            Some(Self { uses_max_completion_tokens: true, ..self })
        } else if rejection.is_about_length() {
            let may_shrink = !self.is_limit_the_users && self.max_tokens > MIN_REPLY_TOKENS;
            may_shrink.then_some(self.with_max_tokens(self.max_tokens / 2))
        } else {
            // Some servers say only that the request is invalid, and the JSON mode is its least common part.
            looser.filter(|_| matches!(rejection.status, 400 | 422))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejection_changes_only_the_option_that_it_may_be_about() {
        const LOOSER: &str = "AnyObject 16384, PromptOnly 16384";
        const SHORTER: &str = "Schema 8192, Schema 4096, Schema 2048";
        for (status, body, given, expected) in [
            (400, "this response_format type is unavailable now", None, LOOSER),
            (500, "unknown variant `json_schema`", None, LOOSER),
            (422, "invalid request", None, LOOSER),
            (400, "max_tokens is too large", None, SHORTER),
            (400, "'max_tokens' or 'max_completion_tokens' is too large", None, SHORTER),
            (400, "the maximum context length is 4096", None, SHORTER),
            (400, "max_tokens is too large", Some(30_000), ""),
            (400, "'max_tokens' is not supported; use 'max_completion_tokens'", Some(9), "Schema 9 renamed"),
            (401, "invalid token", None, ""),
            (404, "no such model", None, ""),
            (429, "too many tokens a minute", None, ""),
            (503, "busy", None, ""),
        ] {
            let first = RequestOptions::new(JsonMode::Schema, &"http://127.0.0.1".parse().unwrap(), given);
            let rejection = Rejection { status, body: body.to_owned() };
            let later = std::iter::successors(first.after(&rejection), |options| options.after(&rejection));
            let described = later.map(|options| {
                let renamed = if options.uses_max_completion_tokens { " renamed" } else { "" };
                format!("{:?} {}{renamed}", options.json_mode, options.max_tokens)
            });
            assert_eq!(described.collect::<Vec<_>>().join(", "), expected, "{status} {body}");
        }
    }
}
