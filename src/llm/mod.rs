//! One small client for OpenAI-compatible servers, Ollama and Anthropic. It asks for JSON, and says why none came.

mod anthropic;
mod ollama;
mod openai;
mod transport;

use std::fmt::{self, Display};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::suite::{Secret, is_loopback};
use transport::Transport;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    /// Nothing is sent anywhere
    None,
    /// OpenAI, or any server with its chat API; the key is OPENAI_API_KEY
    Openai,
    /// The key is ANTHROPIC_API_KEY
    Anthropic,
    /// On 127.0.0.1:11434 by default; a key, if any, is OLLAMA_API_KEY
    Ollama,
}

/// What differs between providers.
struct ProviderApi {
    usual_url: &'static str,
    key_variable: &'static str,
    /// Below the base URL. A first part that the base ends with already is not repeated.
    path: &'static str,
    headers: fn(Option<&str>) -> Vec<(&'static str, String)>,
    request: fn(&Model, &Prompt<'_>) -> Value,
    reply: fn(&Value) -> Reply,
    /// Where a reply counts the tokens in and out.
    usage: [&'static str; 2],
}

pub struct Model {
    provider: Provider,
    dialect: &'static ProviderApi,
    name: String,
    url: Url,
    key: Option<Secret>,
    transport: Transport,
}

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

pub struct Prompt<'q> {
    pub instructions: &'q str,
    pub messages: &'q [Message],
    /// Of the JSON object that is wanted.
    pub schema: &'q Value,
    /// In the answer.
    pub most_tokens: u64,
}

impl Prompt<'_> {
    /// Not every server holds an answer to its schema, so the model reads it too.
    fn system(&self) -> String {
        format!("{}\nAnswer with one JSON object of this schema, and nothing else: {}", self.instructions, self.schema)
    }

    fn with_system(&self) -> Vec<Message> {
        [Message { role: "system", content: self.system() }].into_iter().chain(self.messages.iter().cloned()).collect()
    }

    /// No tokenizer makes more tokens than there are bytes, besides a few around each message.
    pub fn most_tokens_in_all(&self) -> u64 {
        self.with_system().iter().map(|message| message.content.len() as u64 + 16).sum::<u64>() + self.most_tokens
    }
}

struct Reply {
    text: Option<String>,
    /// Unless it ended of its own accord.
    failure: Option<Failure>,
}

impl Reply {
    fn json(self) -> std::result::Result<Value, Failure> {
        match self.failure {
            Some(failure) => Err(failure),
            None => self.text.as_deref().and_then(object_in).ok_or(Failure::NotJson),
        }
    }
}

pub struct Answer {
    /// In and out together. `None` if it may have cost some, and the server did not say.
    pub tokens: Option<u64>,
    pub json: std::result::Result<Value, Failure>,
}

pub enum Failure {
    /// Down, slow or busy, also after retries.
    Unavailable(String),
    /// Asking again would not help.
    Refused(String),
    /// The request left, and no whole answer came.
    Lost(&'static str),
    CutOff,
    NotJson,
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(reason) => write!(f, "it is unavailable ({reason})"),
            Self::Refused(reason) => write!(f, "it refused ({reason})"),
            Self::Lost(reason) => f.write_str(reason),
            Self::CutOff => f.write_str("its reply was cut off"),
            Self::NotJson => f.write_str("its reply is not the JSON that was asked for"),
        }
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} at {})", self.name, self.provider, self.url.authority())
    }
}

impl Model {
    pub fn new(
        provider: Provider,
        name: Option<&str>,
        base_url: Option<&str>,
        timeout: Duration,
    ) -> Result<Option<Self>> {
        let dialect = match provider {
            Provider::None => return Ok(None),
            Provider::Openai => &openai::DIALECT,
            Provider::Anthropic => &anthropic::DIALECT,
            Provider::Ollama => &ollama::DIALECT,
        };
        let name = name
            .ok_or_else(|| Error::new(format!("--model-provider {provider} needs a model"), "name one with --model"))?;
        let url = dialect.endpoint(base_url.unwrap_or(dialect.usual_url))?;
        let variable = dialect.key_variable;
        let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.is_none() && base_url.is_none() && !is_loopback(&url) {
            return Err(Error::new(
                format!("{variable} is not set"),
                "export it, or name a server of your own with --model-url",
            ));
        }
        if key.is_some() && url.scheme() == "http" && !is_loopback(&url) {
            return Err(Error::new(
                format!("{variable} would cross the network unencrypted"),
                format!("use an https --model-url, or unset {variable}"),
            ));
        }
        let transport = Transport::new(&url, timeout)?;
        Ok(Some(Self { provider, dialect, name: name.to_owned(), url, key: key.map(Secret::new), transport }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ask(&self, question: &Prompt<'_>) -> Answer {
        let key = self.key.as_ref().map(Secret::expose);
        let body =
            self.transport.post(&self.url, &(self.dialect.headers)(key), &(self.dialect.request)(self, question), key);
        match body {
            Ok(body) => Answer { tokens: self.dialect.tokens_in(&body), json: (self.dialect.reply)(&body).json() },
            Err(failure @ (Failure::Refused(_) | Failure::Unavailable(_))) => {
                Answer { tokens: Some(0), json: Err(failure) }
            }
            Err(failure) => Answer { tokens: None, json: Err(failure) },
        }
    }
}

impl ProviderApi {
    fn tokens_in(&self, body: &Value) -> Option<u64> {
        let [read, written] = self.usage.map(|pointer| body.pointer(pointer)?.as_u64());
        read?.checked_add(written?)
    }

    fn endpoint(&self, base: &str) -> Result<Url> {
        let base = base.trim().trim_end_matches('/');
        let first_part = self.path.match_indices('/').nth(1).map_or("", |(end, _)| &self.path[..end]);
        let base = base.strip_suffix(self.path).or_else(|| base.strip_suffix(first_part)).unwrap_or(base);
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
        };
        Url::parse(&format!("{base}{}", self.path)).ok().filter(is_plain).ok_or_else(|| {
            Error::new(
                "--model-url is not an http or https URL without credentials and a query",
                format!("write it like {}", self.usual_url),
            )
        })
    }
}

fn bearer(key: Option<&str>) -> Vec<(&'static str, String)> {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

/// Models put fences, remarks and their reasoning around it.
fn object_in(text: &str) -> Option<Value> {
    let text = text.rsplit("</think>").next()?;
    serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter().next()?.ok()
}
