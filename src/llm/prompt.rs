//! What a model is asked, and why it may give no usable answer.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Serialize)]
pub struct Message {
    role: &'static str,
    content: String,
}

impl Message {
    pub fn assistant(content: &str) -> Self {
        Self { role: "assistant", content: content.to_owned() }
    }

    pub fn user(content: &str) -> Self {
        Self { role: "user", content: content.to_owned() }
    }
}

pub struct Prompt<'p> {
    pub instructions: &'p str,
    pub messages: &'p [Message],
    /// The JSON Schema that the answer must follow.
    pub schema: &'p Value,
}

impl Prompt<'_> {
    /// Not every server enforces the schema, so the system message shows it to the model too.
    pub(super) fn system(&self) -> String {
        format!("{}\nAnswer with one JSON object of this schema, and nothing else: {}", self.instructions, self.schema)
    }

    pub(super) fn messages_with_system(&self) -> Vec<Message> {
        [Message { role: "system", content: self.system() }].into_iter().chain(self.messages.iter().cloned()).collect()
    }

    /// An upper bound on the prompt's tokens. No tokenizer makes more tokens than there are bytes, apart from a few
    /// around each message.
    pub fn max_input_tokens(&self) -> u64 {
        self.messages_with_system().iter().map(|message| message.content.len() as u64 + 16).sum()
    }
}

pub enum Failure {
    /// The server was down, slow or busy, even after retries.
    Unavailable(String),
    /// The request was turned down, and asking again would not help.
    Declined(String),
    /// The request was sent, but no complete answer came back.
    Lost(&'static str),
    /// The reply reached the most tokens that the request allowed.
    CutOff {
        limit: u64,
    },
    NotJson,
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(reason) => write!(f, "it is unavailable ({reason})"),
            Self::Declined(reason) => write!(f, "it refused ({reason})"),
            Self::Lost(reason) => f.write_str(reason),
            Self::CutOff { limit } => write!(
                f,
                "its reply was cut off at {limit} tokens, which include its thinking \
                 (raise --model-max-tokens, or choose a model that thinks less)"
            ),
            Self::NotJson => f.write_str("its reply is not the JSON that was asked for"),
        }
    }
}
