//! Lays out an upload as RFC 7578 says, for the request that is sent and for its `curl` command.

pub struct FilledPart {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    pub data: PartData,
}

pub enum PartData {
    Text(String),
    Bytes(Vec<u8>),
    /// The path of a file, as the suite writes it.
    File(String),
}

/// Returns the pieces of the body, in order.
pub fn encoded_parts(parts: Vec<FilledPart>, boundary: &str) -> Vec<PartData> {
    // This is how browsers keep a name from ending its quotes or its line.
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A"));
    let mut pieces = Vec::new();
    for FilledPart { name, filename, content_type, data } in parts {
        let filename = filename.map(|name| format!("; filename={}", quoted(&name))).unwrap_or_default();
        let content_type = content_type.map(|it| format!("Content-Type: {it}\r\n")).unwrap_or_default();
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name={}{filename}\r\n{content_type}\r\n",
            quoted(&name)
        );
        pieces.extend([PartData::Text(head), data, PartData::Text("\r\n".to_owned())]);
    }
    pieces.push(PartData::Text(format!("--{boundary}--\r\n")));
    pieces
}
