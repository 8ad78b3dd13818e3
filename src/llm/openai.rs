//! Requests and replies in OpenAI's Chat Completions API, which most local servers offer too.

use serde_json::{Value, json};

use super::options::{JsonMode, RequestOptions};
use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply, bearer};

pub const API: ProviderApi = ProviderApi {
    default_url: "https://api.openai.com/v1",
    key_variable: "OPENAI_API_KEY",
    path: "/chat/completions",
    headers: bearer,
    json_mode: JsonMode::Schema,
    request,
    usage: ["/usage/prompt_tokens", "/usage/completion_tokens"],
    reply,
};

fn request(model: &str, prompt: &Prompt<'_>, options: RequestOptions) -> Value {
    let limit = if options.uses_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
    let mut request = json!({"model": model, "messages": prompt.messages_with_system(), limit: options.max_tokens});
    match options.json_mode {
        JsonMode::Schema => {
            let schema = json!({"name": "answer", "strict": true, "schema": prompt.schema});
            request["response_format"] = json!({"type": "json_schema", "json_schema": schema});
        }
        JsonMode::AnyObject => request["response_format"] = json!({"type": "json_object"}),
        JsonMode::PromptOnly => {}
    }
    request
}

fn reply(body: &Value, limit: u64) -> Reply {
    let choice = &body["choices"][0];
    let failure = match choice["finish_reason"].as_str() {
        Some("length") => Some(Failure::CutOff { limit }),
        Some("content_filter") => Some(Failure::Declined("a content filter stopped the reply".to_owned())),
        _ => choice["message"]["refusal"].is_string().then(|| Failure::Declined("the model declined".to_owned())),
    };
    Reply { text: choice["message"]["content"].as_str().map(str::to_owned), failure }
}
