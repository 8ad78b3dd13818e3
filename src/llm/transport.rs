//! One JSON request to a model's server, sent again while the server says that it is busy.

use std::time::Duration;

use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use super::prompt::Failure;
use crate::error::Result;
use crate::fs::MIB;
use crate::text::shortened;
use crate::{probe, runtime};

const MAX_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 4 * MIB as usize;

pub struct Transport {
    runtime: Runtime,
    client: Client,
    timeout: Duration,
}

struct RequestFailure {
    failure: Failure,
    retry: Retry,
}

enum Retry {
    Never,
    Soon,
    /// The server asked for this pause with `Retry-After`.
    After(Duration),
}

impl Transport {
    pub fn new(url: &Url, timeout: Duration) -> Result<Self> {
        Ok(Self { runtime: runtime::start()?, client: probe::client_for(url)?, timeout })
    }

    pub fn post(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: &Value,
        key: Option<&str>,
    ) -> std::result::Result<Value, Failure> {
        let mut retries = 0;
        loop {
            let request =
                self.client.post(url.clone()).timeout(self.timeout).header("content-type", "application/json");
            let request = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, value))
                .body(body.to_string());
            let RequestFailure { failure, retry } = match self.runtime.block_on(exchange(request, key)) {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let pause = match retry {
                Retry::Never => return Err(failure),
                Retry::Soon => FIRST_PAUSE * 2_u32.pow(retries),
                Retry::After(pause) => pause,
            };
            if retries == MAX_RETRIES || pause > MAX_PAUSE {
                return Err(failure);
            }
            std::thread::sleep(pause);
            retries += 1;
        }
    }
}

async fn exchange(request: reqwest::RequestBuilder, key: Option<&str>) -> std::result::Result<Value, RequestFailure> {
    let mut response = request.send().await.map_err(unanswered)?;
    let (status, mut bytes) = (response.status(), Vec::new());
    let retry_after = probe::retry_after(response.headers());
    while let Some(chunk) = response.chunk().await.map_err(unanswered)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(RequestFailure { failure: Failure::NotJson, retry: Retry::Never });
        }
    }
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let error = &body["error"];
    if status.is_success() && error.is_null() {
        return Ok(body);
    }
    // Some servers quote a wrong key in their error message.
    let message = error["message"].as_str().or(error.as_str()).unwrap_or_default();
    let message = key.map_or(message.to_owned(), |key| message.replace(key, "[the key]"));
    let reason = format!("{} {}", status.as_u16(), shortened(&message, 300)).trim().to_owned();
    let is_out_of_credit = [&error["code"], &error["type"]].iter().any(|code| *code == "insufficient_quota");
    let is_temporary =
        status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
    Err(if is_temporary && !is_out_of_credit {
        RequestFailure { failure: Failure::Unavailable(reason), retry: retry_after.map_or(Retry::Soon, Retry::After) }
    } else {
        RequestFailure { failure: Failure::Declined(reason), retry: Retry::Never }
    })
}

/// A request that was sent may have been paid for, so only one that never left is sent again.
fn unanswered(error: reqwest::Error) -> RequestFailure {
    match (error.is_timeout(), error.is_connect()) {
        (true, _) => RequestFailure { failure: Failure::Lost("no answer within --model-timeout"), retry: Retry::Never },
        (_, true) => RequestFailure { failure: Failure::Unavailable("no connection".to_owned()), retry: Retry::Soon },
        _ => RequestFailure { failure: Failure::Lost("the connection broke"), retry: Retry::Never },
    }
}
