//! One HTTP request to a server on loopback, with exactly the headers given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

pub struct Answer {
    pub status: u16,
    /// In lower case.
    #[allow(dead_code, reason = "only the tests read it")]
    pub head: String,
    pub body: String,
}

/// `base` is like `http://127.0.0.1:80`, and `line` like `GET /`. A `Host` among the headers replaces the usual one.
pub fn request(base: &str, line: &str, headers: &[&str], body: &str) -> Answer {
    let address = base.trim_start_matches("http://");
    let host = (!headers.iter().any(|header| header.starts_with("Host"))).then(|| format!("Host: {address}"));
    let headers: String = host.as_deref().iter().chain(headers).map(|header| format!("{header}\r\n")).collect();
    let mut stream = TcpStream::connect(address).unwrap();
    let sent = format!("{line} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(sent.as_bytes()).unwrap();
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let head = head.join("\n").to_lowercase();
    let mut body = String::new();
    while head.contains("transfer-encoding: chunked") {
        let size = reader.by_ref().lines().map_while(Result::ok).find(|line| !line.is_empty()).unwrap();
        if reader.by_ref().take(u64::from_str_radix(&size, 16).unwrap()).read_to_string(&mut body).unwrap() == 0 {
            break;
        }
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    Answer { status: head[9..12].parse().unwrap(), head, body }
}
