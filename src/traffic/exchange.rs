//! One recorded request and its answer. Nothing here has `Debug` or `Serialize`, since a recording stays in memory.

/// Header names are in lower case.
pub type Headers = Vec<(String, String)>;

pub struct Exchange {
    pub method: String,
    /// What follows the base URL, with any query, as it was sent.
    pub path: String,
    pub request_headers: Headers,
    pub payload: Payload,
    /// 0 if there was no answer.
    pub status: u16,
    pub headers: Headers,
    /// The decoded body. It is `None` if the recording lacks it, or if it is neither JSON nor HTML.
    pub body: Option<Vec<u8>>,
    pub seconds: f64,
}

pub enum Payload {
    Nothing,
    Json(serde_json::Value),
    Form(Vec<(String, String)>),
    Multipart(Vec<FormPart>),
    Text(String),
    /// The payload is too large to keep, is not text, or is missing from the recording.
    Unreadable,
}

pub struct FormPart {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    /// This is empty for a file whose bytes the recording lacks.
    pub bytes: Vec<u8>,
}

/// The requests to the target in the order of their start, and how many others there were.
#[derive(Default)]
pub struct Recording {
    pub exchanges: Vec<Exchange>,
    /// Requests to other origins, or outside the base URL's path.
    pub elsewhere: usize,
    /// Scripts, styles, images, fonts, source maps, preflights and WebSocket handshakes.
    pub assets: usize,
}

pub fn header<'h>(headers: &'h Headers, name: &str) -> Option<&'h str> {
    headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}
