//! The demo API's own tests, which stand in for a team's. They use one account, and know nothing of authorization.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use url::Url;

use super::data::ANN;
use crate::error::{Error, Result};
use crate::{probe, runtime};

/// The hidden command that runs them.
pub const COMMAND: &str = "demo-tests";

/// Takes an invoice through its life, on the API at `BASE_URL`.
pub fn run() -> Result<()> {
    let base_url = std::env::var("BASE_URL").ok().and_then(|url| Url::parse(&url).ok());
    let base_url = base_url.ok_or_else(|| failure("BASE_URL holds no URL".to_owned()))?;
    let api = Api { client: probe::client_for(&base_url)?, base_url };
    runtime::start()?.block_on(async {
        api.send(Method::GET, "/api/me", None).await?;
        let fields = json!({"total_cents": 9900, "note": "Two days of consulting"});
        let invoice = api.send(Method::POST, "/api/invoices", Some(fields)).await?;
        let path = format!("/api/invoices/{}", invoice["id"].as_str().unwrap_or_default());
        api.send(Method::GET, &path, None).await?;
        api.send(Method::GET, "/api/invoices", None).await?;
        api.send(Method::PATCH, &path, Some(json!({"note": "Three days of consulting"}))).await?;
        api.send(Method::DELETE, &path, None).await.map(drop)
    })
}

struct Api {
    client: Client,
    base_url: Url,
}

impl Api {
    /// Fails unless ann is served. An answer without JSON is returned as null.
    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}{path}", self.base_url.as_str().trim_end_matches('/'));
        let mut request = self.client.request(method.clone(), url).bearer_auth(ANN.token);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let answer = async { request.send().await?.error_for_status()?.bytes().await }.await;
        let answer = answer.map_err(|error| failure(format!("a {method} failed: {}", error.without_url())))?;
        Ok(serde_json::from_slice(&answer).unwrap_or_default())
    }
}

fn failure(cause: String) -> Error {
    Error::new(cause, "set BASE_URL to the address of `veridor demo serve`")
}
