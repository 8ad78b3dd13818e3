//! Ollama's own chat API, which unlike its OpenAI-compatible one can set the size of the context.

use serde_json::{Value, json};

use super::{Failure, Model, Prompt, ProviderApi, Reply, bearer};

pub const DIALECT: ProviderApi = ProviderApi {
    usual_url: "http://127.0.0.1:11434",
    key_variable: "OLLAMA_API_KEY",
    path: "/api/chat",
    headers: bearer,
    request,
    usage: ["/prompt_eval_count", "/eval_count"],
    reply,
};

fn request(model: &Model, question: &Prompt<'_>) -> Value {
    // It silently drops what does not fit the context, and loads the model again for each new size.
    let context = question.most_tokens_in_all().next_power_of_two();
    json!({
        "model": model.name,
        "messages": question.with_system(),
        "stream": false,
        "format": question.schema,
        "options": {"num_ctx": context, "num_predict": question.most_tokens, "temperature": 0},
    })
}

fn reply(body: &Value) -> Reply {
    let is_cut = body["done"] == false || body["done_reason"] == "length";
    Reply { text: body["message"]["content"].as_str().map(str::to_owned), failure: is_cut.then_some(Failure::CutOff) }
}
