//! A request that is ready to be sent once its variables have values.

use foldhash::HashMap;
use serde_json::Value;

use super::binding::KeyOf;
use crate::suite::{self, PartContent, Request, Template};
use crate::traffic::{Exchange, FormPart, Payload};

/// The variable by which a request's templates refer to the key at this position of its `keys`.
pub fn key_variable(position: usize) -> String {
    format!("key_{position}")
}

#[derive(Clone)]
pub struct Built {
    pub request: Request,
    pub keys: Vec<KeyOf>,
    /// The slugs of the parameters and properties that it could have, each with whether it has them.
    pub properties: HashMap<String, bool>,
    /// The optional properties that it goes without, and that a later object may give.
    pub unfilled: Vec<String>,
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.iter().any(Value::is_object) => {
            items.iter().map(as_text).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    }
}

impl Built {
    /// Returns it in the form of a recorded request, with templates for its values.
    pub fn exchange(&self, status: u16, seconds: f64) -> Exchange {
        let (request, written) = (&self.request, |it: &Template| it.as_written().to_owned());
        let part = |part: &suite::FormPart| FormPart {
            name: part.name.clone(),
            filename: part.filename.as_ref().map(written),
            content_type: part.content_type.clone(),
            bytes: if let PartContent::Text(text) = &part.content { written(text).into() } else { Vec::new() },
        };
        Exchange {
            method: request.method.to_string(),
            path: written(&request.path),
            request_headers: request.headers.iter().map(|(name, value)| (name.clone(), written(value))).collect(),
            payload: match request.payload.as_deref() {
                None => Payload::Nothing,
                Some(suite::Payload::Json(value)) => Payload::Json(value.clone()),
                Some(suite::Payload::Form(form)) => {
                    Payload::Form(form.iter().map(|(name, it)| (name.clone(), written(it))).collect())
                }
                Some(suite::Payload::Multipart(parts)) => Payload::Multipart(parts.iter().map(part).collect()),
                Some(suite::Payload::Body(text)) => Payload::Text(written(text)),
            },
            status,
            headers: Vec::new(),
            body: None,
            seconds,
        }
    }
}
