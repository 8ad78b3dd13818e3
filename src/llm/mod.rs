//! One small client for OpenAI-compatible servers, Ollama and Anthropic. It asks for JSON, and says why none came.

mod anthropic;
mod ollama;
mod openai;
mod prompt;
mod provider_api;
mod transport;

use std::fmt::{self, Display};
use std::time::Duration;

use serde_json::Value;
use url::Url;

pub use prompt::{Failure, Message, Prompt};

use crate::error::{Error, Result};
use crate::suite::{Secret, is_loopback};
use provider_api::ProviderApi;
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

pub struct Model {
    provider: Provider,
    api: &'static ProviderApi,
    name: String,
    url: Url,
    key: Option<Secret>,
    transport: Transport,
}

pub struct Answer {
    /// The tokens of the prompt and the reply together. `None` if some may have been spent but the server gave no
    /// count.
    pub tokens: Option<u64>,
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
        Ok(Some(Self { provider, api, name: name.to_owned(), url, key: key.map(Secret::new), transport }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ask(&self, prompt: &Prompt<'_>) -> Answer {
        let key = self.key.as_ref().map(Secret::expose);
        let body = self.transport.post(
            &self.url,
            &(self.api.headers)(key),
            &(self.api.request)(&self.name, &self.url, prompt),
            key,
        );
        match body {
            Ok(body) => Answer { tokens: self.api.tokens_in(&body), json: (self.api.reply)(&body).json() },
            Err(failure @ (Failure::Declined(_) | Failure::Unavailable(_))) => {
                Answer { tokens: Some(0), json: Err(failure) }
            }
            Err(failure) => Answer { tokens: None, json: Err(failure) },
        }
    }
}
