//! Requests and replies in Anthropic's Messages API.

use serde_json::{Value, json};

use super::options::{JsonMode, RequestOptions};
use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply};

pub const API: ProviderApi = ProviderApi {
    default_url: "https://api.anthropic.com",
    key_variable: "ANTHROPIC_API_KEY",
    path: "/v1/messages",
    headers,
    json_mode: JsonMode::PromptOnly,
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

fn request(model: &str, prompt: &Prompt<'_>, options: RequestOptions) -> Value {
    json!({
        "model": model,
        "max_tokens": options.max_tokens,
        "system": prompt.system(),
        "messages": prompt.messages,
    })
}

fn reply(body: &Value, limit: u64) -> Reply {
    let failure = match body["stop_reason"].as_str() {
        Some("max_tokens") => Some(Failure::CutOff { limit }),
        Some("model_context_window_exceeded") => {
            Some(Failure::Lost("its reply was cut off at the end of its context; choose a model with a larger one"))
        }
        Some("pause_turn") => Some(Failure::Lost("it paused before the end of its reply")),
        Some("refusal") => Some(Failure::Declined("the model declined".to_owned())),
        _ => None,
    };
    let text =
        body["content"].as_array().map(|blocks| blocks.iter().filter_map(|block| block["text"].as_str()).collect());
    Reply { text, failure }
}
