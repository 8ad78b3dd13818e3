//! Finds where any user can get a token against request forgery. The owner's would be refused from anyone else, and
//! that refusal would pass for a boundary.

use foldhash::HashMap;

use super::call::{Call, Field, Place};
use super::given::Given;
use super::origin::{Origin, Source};
use super::words::Verb;
use crate::suite::credential::is_csrf_like;
use crate::traffic::header;

/// The reads that gave a token, and that name no object.
#[derive(Default)]
pub struct Pages {
    by_name: HashMap<String, Origin>,
    by_value: HashMap<String, Origin>,
}

impl Pages {
    pub fn note(&mut self, position: usize, call: &Call<'_>, Given { key, value, locator, .. }: &Given) {
        if !is_csrf_like(key) {
            return;
        }
        let names_nothing = call.fields.iter().all(|field| matches!(field.source, Source::Literal | Source::Dropped));
        if call.verb() == Verb::Read && names_nothing {
            let origin = Origin {
                call: position,
                locator: locator.clone(),
                key: "csrf".into(),
                is_made: false,
                chosen_in: None,
            };
            let first = self.by_name.entry(key.to_owned()).or_insert(origin);
            self.by_value.insert(value.to_owned(), first.clone());
        }
    }

    /// A token that no such read gives stays a literal. A framework may mask it anew for each page, so its name counts too.
    pub fn link(&self, call: &mut Call<'_>) {
        let is_a_read = call.verb() == Verb::Read && call.exchange.method != "POST";
        for field in call.fields.iter_mut().filter(|field| is_csrf_like(&field.name)) {
            let page = self.by_name.get(&field.name).or_else(|| self.by_value.get(&field.value));
            field.source =
                if is_a_read { Source::Dropped } else { page.cloned().map_or(Source::Literal, Source::Csrf) };
        }
    }
}

/// The cookie that a page's script copied into this header.
pub fn copied_cookie<'c>(call: &Call<'c>, field: &Field) -> Option<&'c str> {
    let cookies = header(&call.exchange.request_headers, "cookie").filter(|_| field.place == Place::Header)?;
    let mut cookies = cookies.split(';').filter_map(|cookie| cookie.trim().split_once('='));
    cookies
        .find(|(_, value)| percent_encoding::percent_decode_str(value).decode_utf8_lossy() == field.value)
        .map(|(name, _)| name)
}
