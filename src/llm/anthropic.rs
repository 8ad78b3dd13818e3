//! Requests and replies in Anthropic's Messages API.

use serde_json::{Value, json};
use url::Url;

use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply};

pub const API: ProviderApi = ProviderApi {
    default_url: "https://api.anthropic.com",
    key_variable: "ANTHROPIC_API_KEY",
    path: "/v1/messages",
    headers,
    request,
    usage: ["/usage/input_tokens", "/usage/output_tokens"],
    reply,
};

fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
    key.map(|key| ("x-api-key", key.to_owned()))
        .into_iter()
        .chain([("anthropic-version", "2023-06-01".to_owned())])
        .collect()
}

fn request(model: &str, _: &Url, prompt: &Prompt<'_>) -> Value {
    json!({
        "model": model,
        "max_tokens": prompt.max_tokens,
        "system": prompt.system(),
        "messages": prompt.messages,
    })
}

fn reply(body: &Value) -> Reply {
    let failure = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Some(Failure::CutOff),
        Some("refusal") => Some(Failure::Declined("the model declined".to_owned())),
        _ => None,
    };
    let text =
        body["content"].as_array().map(|blocks| blocks.iter().filter_map(|block| block["text"].as_str()).collect());
    Reply { text, failure }
}
