//! One small client for OpenAI-compatible servers, Ollama and Anthropic. It asks for JSON, and says why none came.

mod anthropic;
mod ollama;
mod openai;
mod options;
mod prompt;
mod provider_api;
mod transport;

use std::cell::Cell;
use std::fmt::{self, Display};
use std::time::Duration;

use serde_json::Value;
use url::Url;

pub use options::MIN_REPLY_TOKENS;
pub use prompt::{Failure, Message, Prompt};

use crate::error::{Error, Result};
use crate::suite::{Secret, is_loopback};
use options::RequestOptions;
use provider_api::ProviderApi;
use transport::{RequestFailure, Transport};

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

pub struct Model {
    provider: Provider,
    api: &'static ProviderApi,
    name: String,
    url: Url,
    key: Option<Secret>,
    transport: Transport,
    /// The options that the server last accepted.
    options: Cell<RequestOptions>,
}

pub struct Answer {
    /// The tokens of the prompt and the reply together. If the server gave no count, this is the most that it may have
    /// spent.
    pub tokens: u64,
    pub json: std::result::Result<Value, Failure>,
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
        max_tokens: Option<u64>,
    ) -> Result<Option<Self>> {
        let api = match provider {
            Provider::None => return Ok(None),
            Provider::Openai => &openai::API,
            Provider::Anthropic => &anthropic::API,
            Provider::Ollama => &ollama::API,
        };
        let name = name
            .ok_or_else(|| Error::new(format!("--model-provider {provider} needs a model"), "name one with --model"))?;
        let url = api.endpoint(base_url.unwrap_or(api.default_url))?;
        let variable = api.key_variable;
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
        let options = Cell::new(RequestOptions::new(api.json_mode, &url, max_tokens));
        Ok(Some(Self { provider, api, name: name.to_owned(), url, key: key.map(Secret::new), transport, options }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `affordable` is the most tokens that the caller can pay for in the reply. A request that the server rejects
    /// costs nothing, so it is sent again with other options while those may help.
    pub fn ask(&self, prompt: &Prompt<'_>, affordable: u64) -> Answer {
        let key = self.key.as_ref().map(Secret::expose);
        let mut options = self.options.get();
        loop {
            let limit = options.max_tokens.min(affordable);
            let request = (self.api.request)(&self.name, prompt, options.with_max_tokens(limit));
            let at_most = prompt.max_input_tokens() + limit;
            let RequestFailure { failure, rejection, .. } =
                match self.transport.post(&self.url, &(self.api.headers)(key), &request, key) {
                    Ok(body) => {
                        self.options.set(options);
                        let json = (self.api.reply)(&body, limit).json(prompt.schema);
                        return Answer { tokens: self.api.tokens_in(&body).unwrap_or(at_most), json };
                    }
                    Err(failed) => failed,
                };
            if let Some(other) = rejection.as_ref().and_then(|rejection| options.after(rejection)) {
                options = other;
                continue;
            }
            return match failure {
                Failure::Declined(reason) if rejection.is_some_and(|rejection| rejection.is_about_length()) => {
                    let remedy = "lower --model-max-tokens, or choose a model with a larger context";
                    Answer { tokens: 0, json: Err(Failure::Declined(format!("{reason}; {remedy}"))) }
                }
                Failure::Declined(_) | Failure::Unavailable(_) => Answer { tokens: 0, json: Err(failure) },
                _ => Answer { tokens: at_most, json: Err(failure) },
            };
        }
    }
}
