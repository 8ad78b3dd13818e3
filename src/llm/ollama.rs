//! Ollama's own chat API, which unlike its OpenAI-compatible one can set the size of the context.

use serde_json::{Value, json};
use url::Url;

use super::prompt::{Failure, Prompt};
use super::provider_api::{ProviderApi, Reply, bearer};

pub const API: ProviderApi = ProviderApi {
    default_url: "http://127.0.0.1:11434",
    key_variable: "OLLAMA_API_KEY",
    path: "/api/chat",
    headers: bearer,
    request,
    usage: ["/prompt_eval_count", "/eval_count"],
    reply,
};

fn request(model: &str, _: &Url, prompt: &Prompt<'_>) -> Value {
    // Ollama silently drops what does not fit the context, and reloads the model for each new size of context. Rounding
    // up keeps the sizes few.
    let context = prompt.max_tokens_in_all().next_power_of_two();
    json!({
        "model": model,
        "messages": prompt.messages_with_system(),
        "stream": false,
        "format": prompt.schema,
        "options": {"num_ctx": context, "num_predict": prompt.max_tokens, "temperature": 0},
    })
}

fn reply(body: &Value) -> Reply {
    let is_cut = body["done"] == false || body["done_reason"] == "length";
    Reply { text: body["message"]["content"].as_str().map(str::to_owned), failure: is_cut.then_some(Failure::CutOff) }
}
