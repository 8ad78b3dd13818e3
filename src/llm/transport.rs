//! One JSON request to a model's server, sent again while the server says that it is busy.

use std::time::Duration;

use reqwest::{Client, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use super::options::Rejection;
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

pub struct RequestFailure {
    pub failure: Failure,
    /// What the server said, if it answered with an error.
    pub rejection: Option<Rejection>,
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
    ) -> std::result::Result<Value, RequestFailure> {
        let mut retries = 0;
        loop {
            let request =
                self.client.post(url.clone()).timeout(self.timeout).header("content-type", "application/json");
            let request = headers
                .iter()
                .fold(request, |request, (name, value)| request.header(*name, value))
                .body(body.to_string());
            let failed = match self.runtime.block_on(exchange(request, key)) {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            let pause = match failed.retry {
                Retry::Never => return Err(failed),
                Retry::Soon => FIRST_PAUSE * 2_u32.pow(retries),
                Retry::After(pause) => pause,
            };
            if retries == MAX_RETRIES || pause > MAX_PAUSE {
                return Err(failed);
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
            return Err(RequestFailure { failure: Failure::NotJson, rejection: None, retry: Retry::Never });
        }
    }
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let error = &body["error"];
    if status.is_success() && error.is_null() {
        return Ok(body);
    }
    // Some servers quote a wrong key in their error message.
    let message = [&error["message"], error, &body["message"], &body["detail"]].into_iter().find_map(Value::as_str);
    let message = message.unwrap_or_default();
    let message = key.map_or(message.to_owned(), |key| message.replace(key, "[the key]"));
    let reason = format!("{} {}", status.as_u16(), shortened(&message, 300)).trim().to_owned();
    let is_out_of_credit = [&error["code"], &error["type"]].iter().any(|code| *code == "insufficient_quota");
    let is_temporary =
        status.is_server_error() || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
    let (failure, retry) = if is_temporary && !is_out_of_credit {
        (Failure::Unavailable(reason), retry_after.map_or(Retry::Soon, Retry::After))
    } else {
        (Failure::Declined(reason), Retry::Never)
    };
    let rejection = Rejection { status: status.as_u16(), body: String::from_utf8_lossy(&bytes).to_lowercase() };
    Err(RequestFailure { failure, rejection: Some(rejection), retry })
}

/// A request that was sent may have been paid for, so only one that never left is sent again.
fn unanswered(error: reqwest::Error) -> RequestFailure {
    let (failure, retry) = match (error.is_timeout(), error.is_connect()) {
        (true, _) => (Failure::Lost("no answer within --model-timeout"), Retry::Never),
        (_, true) => (Failure::Unavailable("no connection".to_owned()), Retry::Soon),
        _ => (Failure::Lost("the connection broke"), Retry::Never),
    };
    RequestFailure { failure, rejection: None, retry }
}
