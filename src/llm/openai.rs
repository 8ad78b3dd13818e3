//! Requests and replies in OpenAI's Chat Completions API, which most local servers offer too.

use serde_json::{Value, json};
use url::Url;

use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply, bearer};

pub const API: ProviderApi = ProviderApi {
    default_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: "/chat/completions",
    headers: bearer,
    request,
    usage: ["/usage/prompt_tokens", "/usage/completion_tokens"],
    reply,
};

fn request(model: &str, url: &Url, prompt: &Prompt<'_>) -> Value {
    // OpenAI's reasoning models do not accept `max_tokens`, and some other servers ignore `max_completion_tokens`.
    let is_openai =
        url.domain().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".openai.azure.com"));
    json!({
        "model": model,
        "messages": prompt.messages_with_system(),
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": true, "schema": prompt.schema},
        },
        (if is_openai { "max_completion_tokens" } else { "max_tokens" }): prompt.max_tokens,
    })
}

fn reply(body: &Value) -> Reply {
    let choice = &body["choices"][0];
    let failure = match choice["finish_reason"].as_str() {
        Some("length") => Some(Failure::CutOff),
        Some("content_filter") => Some(Failure::Declined("a content filter stopped the reply".to_owned())),
        _ => choice["message"]["refusal"].is_string().then(|| Failure::Declined("the model declined".to_owned())),
    };
    Reply { text: choice["message"]["content"].as_str().map(str::to_owned), failure }
}
