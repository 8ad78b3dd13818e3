//! Ollama's own chat API, which unlike its OpenAI-compatible one can set the size of the context.

use serde_json::{Value, json};

use super::options::{JsonMode, RequestOptions};
use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply, bearer};

pub const API: ProviderApi = ProviderApi {
    default_url: "http://127.0.0.1:11434",
    key_variable: "OLLAMA_API_KEY",
    path: "/api/chat",
    headers: bearer,
    json_mode: JsonMode::Schema,
    request,
    usage: ["/prompt_eval_count", "/eval_count"],
    reply,
};

fn request(model: &str, prompt: &Prompt<'_>, options: RequestOptions) -> Value {
    // Ollama silently drops what does not fit the context, and reloads the model for each new size of context. Rounding
    // up keeps the sizes few.
    let context = (prompt.max_input_tokens() + options.max_tokens).next_power_of_two();
    let mut request = json!({
        "model": model,
        "messages": prompt.messages_with_system(),
        "stream": false,
        "options": {"num_ctx": context, "num_predict": options.max_tokens, "temperature": 0},
    });
    match options.json_mode {
        JsonMode::Schema => request["format"] = prompt.schema.clone(),
        JsonMode::AnyObject => request["format"] = json!("json"),
        JsonMode::PromptOnly => {}
    }
    request
}

fn reply(body: &Value, limit: u64) -> Reply {
    let failure = if body["done_reason"] == "length" {
        Some(Failure::CutOff { limit })
    } else {
        (body["done"] == false).then_some(Failure::Lost("it stopped before the end of its reply"))
    };
    Reply { text: body["message"]["content"].as_str().map(str::to_owned), failure }
}
