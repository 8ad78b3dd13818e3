//! Reads the requests to the target from a HAR file.

mod bodies;
mod format;
mod headers;
mod stream;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use chrono::{DateTime, FixedOffset};
use indexmap::IndexMap;
use url::Url;

use self::format::Entry;
use super::content::{is_asset, is_json_or_html, is_kept, may_be_kept, media_type};
use super::exchange::{Exchange, Headers, Recording, header};
use super::limits::{GIB, MAX_FILE_BYTES, RECORD_LESS, Usage};
use super::scope::{moved_to_origin, path_below};
use crate::error::{Error, Result};
use crate::fs::unreadable;
use crate::suite::{BaseUrl, is_success};
use crate::text::listed;

pub struct HarFile<'h> {
    pub path: &'h Path,
    /// The base URL that the target had when the file was recorded.
    pub recorded_at: &'h BaseUrl,
    pub base_url: &'h BaseUrl,
}

/// What has been read of one file.
#[derive(Default)]
struct Entries {
    exchanges: Vec<(Option<DateTime<FixedOffset>>, Exchange)>,
    /// How many requests went to each origin without being below the base URL.
    elsewhere: IndexMap<String, usize>,
    assets: usize,
    lacks_a_body: bool,
    has_a_body: bool,
}

impl HarFile<'_> {
    /// Returns the file and its size.
    pub fn open(path: &Path) -> Result<(File, u64)> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|error| unreadable(&path.display(), &error))?;
        if size > MAX_FILE_BYTES {
            let cause = format!("{} is larger than the limit of {} GiB", path.display(), MAX_FILE_BYTES / GIB);
            return Err(Error::new(cause, RECORD_LESS));
        }
        Ok((file, size))
    }

    /// Appends the file's requests to `recording`, in the order of their start.
    pub fn read(&self, source: impl Read, recording: &mut Recording, usage: &mut Usage) -> Result<()> {
        let mut entries = Entries::default();
        stream::each_entry(source, self.path, |entry| self.add(entry, &mut entries, usage))?;
        if entries.exchanges.is_empty() && entries.assets == 0 {
            return Err(self.without_the_target(entries.elsewhere));
        }
        if entries.lacks_a_body && !entries.has_a_body {
            return Err(Error::new(
                format!("{} has no bodies of answers, and the ids of objects are in those", self.path.display()),
                "save it with content: in a browser, turn on \"Preserve log\" before you start; in Playwright, set the \
                 HAR's content to \"embed\", or keep its attached files beside it",
            ));
        }
        entries.exchanges.sort_by_key(|(started, _)| *started);
        recording.exchanges.extend(entries.exchanges.into_iter().map(|(_, exchange)| exchange));
        recording.elsewhere += entries.elsewhere.values().sum::<usize>();
        recording.assets += entries.assets;
        Ok(())
    }

    fn add(&self, entry: Entry, entries: &mut Entries, usage: &mut Usage) -> Result<()> {
        usage.add_request()?;
        let (mut request, mut response) = (entry.request, entry.response.unwrap_or_default());
        let url = Url::parse(&String::from_utf8_lossy(&request.url.0)).ok();
        let Some(path) = url.as_ref().and_then(|url| path_below(self.recorded_at, url)) else {
            let origin =
                url.filter(|url| url.scheme().starts_with("http")).map(|url| url.origin().ascii_serialization());
            *entries.elsewhere.entry(origin.unwrap_or_default()).or_default() += 1;
            return Ok(());
        };
        let method = request.method.to_ascii_uppercase();
        let request_headers = self.at_base_url(headers::of_request(&mut request));
        let headers = self.at_base_url(headers::of_response(&mut response));
        let answer_type = media_type(&headers);
        if url.is_some_and(|url| url.scheme().starts_with("ws"))
            || is_asset(&method, &path, &request_headers, &answer_type)
        {
            entries.assets += 1;
            return Ok(());
        }
        let status = response.status.filter(|status| (100.0..1000.0).contains(status)).unwrap_or(0.0) as u16;
        let mut content = response.content.filter(|_| may_be_kept(&answer_type)).unwrap_or_default();
        let body = bodies::bytes(&mut content, self.path)?;
        if is_success(status) {
            let is_empty = method == "HEAD" || status == 204 || header(&headers, "content-length") == Some("0");
            entries.has_a_body |= body.is_some();
            entries.lacks_a_body |= body.is_none() && !is_empty && is_json_or_html(&answer_type);
        }
        let body = body.filter(|body| is_kept(&answer_type, body));
        usage.add_bytes(body.as_ref().map_or(0, Vec::len))?;
        let payload = bodies::payload(request, &request_headers, self.path, usage)?;
        let seconds = entry.time.unwrap_or_default().max(0.0) / 1000.0;
        // An entry without a readable time stays after the one before it.
        let started = entry.started_date_time.and_then(|time| time.parse().ok());
        let started = started.or_else(|| entries.exchanges.last()?.0);
        let exchange = Exchange { method, path, request_headers, payload, status, headers, body, seconds };
        entries.exchanges.push((started, exchange));
        Ok(())
    }

    /// Moves the addresses in the headers to where the target is now.
    fn at_base_url(&self, mut headers: Headers) -> Headers {
        for (name, value) in &mut headers {
            let moved = match name.as_str() {
                "origin" => moved_to_origin(value, self.recorded_at.url(), self.base_url.url()),
                "referer" | "location" => {
                    let path = value.parse().ok().and_then(|url| path_below(self.recorded_at, &url));
                    path.map(|path| [self.base_url.as_str(), &path].concat())
                }
                _ => None,
            };
            if let Some(moved) = moved {
                *value = moved;
            }
        }
        headers
    }

    fn without_the_target(&self, mut origins: IndexMap<String, usize>) -> Error {
        origins.swap_remove("");
        origins.sort_by(|_, a, _, b| b.cmp(a));
        let name = self.path.display();
        if origins.is_empty() {
            return Error::new(
                format!("{name} has no HTTP requests"),
                "start to record before you use the application",
            );
        }
        Error::new(
            format!(
                "{name} has no request to {}; its requests go to {}",
                self.recorded_at.as_str(),
                listed(origins.keys())
            ),
            "give the base URL at which it was recorded, with any path prefix, as --recorded-at URL",
        )
    }
}
