//! Chooses a string, a number or a flag from what a schema and a property's name say.

use serde_json::{Value, json};

use super::formats::{DATE, HOST, MAILBOX, TIME, URL, in_the_format};
use super::shape::{Kind, Shape, as_number};
use super::{hosts, pattern};
use crate::learn::words;

const WORD: &str = "sample";
const WORD_IN_BASE64: &str = "c2FtcGxl";
const MAX_LENGTH: usize = 4096;
const MAX_EXAMPLES: usize = 8;

/// `skipped` passes over that many of the possible values, and starts again after the last.
pub fn value(shape: &Shape, name: &str, example: Option<&Value>, skipped: usize) -> Option<Value> {
    let examples = example.into_iter().chain(shape.examples()).filter(|it| !it.is_null()).take(MAX_EXAMPLES);
    let mut values: Vec<Value> = preferred(shape, name).into_iter().collect();
    if shape.options().next().is_some() {
        let options = examples.filter(|it| shape.options().any(|option| option == *it)).chain(shape.options());
        let as_declared = |option: &Value| match option {
            Value::Number(_) | Value::Bool(_) if shape.text("type") == "string" => option.to_string().into(),
            other => other.clone(),
        };
        // An option with a dot is the last resort, and none at all for a property that takes an address.
        let has_a_plain_one = shape.options().any(|it| !it.is_null() && !hosts::is_in(it, hosts::may_name_one));
        let is_strict = has_a_plain_one || suggested_by(name).first().is_some_and(|it| hosts::is_a_stand_in(it));
        let names_a_host = if is_strict { hosts::may_name_one } else { hosts::surely_names_one };
        values.extend(options.filter(|it| !hosts::is_in(it, names_a_host)).map(as_declared));
        values.sort_by_key(|it| it.is_null() || it == "");
    } else {
        match shape.kind() {
            Kind::Flag => {
                values.extend(examples.filter(|it| it.is_boolean()).cloned().chain([json!(false), json!(true)]))
            }
            Kind::Integer | Kind::Number => values.extend(numbers(shape, examples.filter_map(as_number))),
            Kind::Null => values.push(Value::Null),
            _ => values.extend(texts(shape, name, examples.filter_map(Value::as_str)).into_iter().map(Value::from)),
        }
    }
    let values: indexmap::IndexSet<Value> = values.into_iter().collect();
    // The private option is never given up for another.
    let skipped = if preferred(shape, name).is_some() && (words::is_a_visibility(name) || shape.kind() != Kind::Flag) {
        0
    } else {
        skipped
    };
    values.get_index(skipped % values.len().max(1)).cloned()
}

/// The value that keeps an object private, or that gives it something to read. It is sent even where it is optional.
pub fn preferred(shape: &Shape, name: &str) -> Option<Value> {
    let private = shape.options().find(|it| it.as_str().is_some_and(|it| words::keeps_it_private(name, it))).cloned();
    private.or_else(|| match shape.kind() {
        Kind::Flag => words::flag_for_a_new_object(name).map(Value::from),
        Kind::Text if shape.is_free() && words::slug(name) == "visibility" => Some("private".into()),
        _ => None,
    })
}

fn numbers(shape: &Shape, examples: impl Iterator<Item = f64>) -> Vec<Value> {
    let bound = |inclusive: &str, exclusive: &str| {
        let own = shape.number(exclusive).map(|it| (it, true));
        own.or(shape.number(inclusive).map(|it| (it, shape.is(exclusive))))
    };
    let (least, most) = (bound("minimum", "exclusiveMinimum"), bound("maximum", "exclusiveMaximum"));
    let step = shape.number("multipleOf").filter(|it| *it > 0.0);
    let fits = |number: &f64| {
        least.is_none_or(|(least, is_open)| *number > least || (*number == least && !is_open))
            && most.is_none_or(|(most, is_open)| *number < most || (*number == most && !is_open))
            && step.is_none_or(|step| (number / step).fract() == 0.0)
            && (shape.kind() != Kind::Integer || number.fract() == 0.0)
    };
    let unit = step.unwrap_or(1.0);
    let near = |(bound, _): (f64, bool)| [0.0, 1.0, -1.0].map(|offset| ((bound / unit).round() + offset) * unit);
    let between = least.zip(most).map(|(least, most)| f64::midpoint(least.0, most.0));
    let stock = [unit, 2.0 * unit].into_iter().chain(least.into_iter().chain(most).flat_map(near)).chain(between);
    let written = |it: f64| if it.fract() == 0.0 && it.abs() < 1e15 { json!(it as i64) } else { json!(it) };
    examples.chain(stock).filter(fits).map(written).collect()
}

/// The examples come after the values that a format or a name suggests, since those are known to name no real host.
fn texts<'e>(shape: &Shape, name: &str, examples: impl Iterator<Item = &'e str>) -> Vec<String> {
    let formatted = in_the_format(shape.text("format")).or(shape.is_base64().then_some(WORD_IN_BASE64));
    let suggested = formatted.map_or_else(|| suggested_by(name).to_vec(), |it| vec![it]);
    let is_an_address = suggested.first().is_some_and(|it| hosts::is_a_stand_in(it));
    let examples = examples.filter(|it| {
        !is_an_address && !it.is_empty() && it.len() <= MAX_LENGTH && !hosts::may_name_one(it) && !words::is_a_uuid(it)
    });
    let (before, after) = if formatted.is_some() { (suggested, Vec::new()) } else { (Vec::new(), suggested) };
    let mut texts: Vec<String> = before.into_iter().chain(examples).chain(after).map(str::to_owned).collect();
    texts.retain(|it| shape.accepts(it));
    if texts.is_empty() {
        let length = WORD.len().min(shape.number("maxLength").map_or(usize::MAX, |it| it as usize));
        let word: String = WORD.chars().cycle().take(length.max(shape.count("minLength")).min(MAX_LENGTH)).collect();
        let stock = [&*word, URL, MAILBOX, HOST].into_iter().chain(hosts::RESERVED_ADDRESSES).map(str::to_owned);
        let generated = pattern::samples(shape.text("pattern")).into_iter().filter(|it| !hosts::may_name_one(it));
        texts.push(stock.chain(generated).find(|it| shape.accepts(it)).unwrap_or_else(|| word.clone()));
    }
    texts
}

/// Whether a property of this name needs a text of a particular form.
pub fn has_a_form(name: &str) -> bool {
    !suggested_by(name).is_empty()
}

pub fn is_an_address(shape: &Shape, name: &str) -> bool {
    in_the_format(shape.text("format")).or(suggested_by(name).first().copied().filter(|_| shape.is_free())) == Some(URL)
}

fn suggested_by(name: &str) -> &'static [&'static str] {
    if words::slug(name).ends_with("contenttype") {
        return &["application/json", "json"];
    }
    if words::words(name).any(|it| it == "json") {
        return &["{}"];
    }
    match &*words::singular(&words::words(name).last().unwrap_or_default()) {
        "url" | "uri" | "link" | "website" | "homepage" | "endpoint" | "callback" | "webhook" | "href" | "addr" => {
            &[URL]
        }
        "email" | "mail" => &[MAILBOX],
        "host" | "hostname" | "domain" | "server" => &[HOST],
        "ip" => &hosts::RESERVED_ADDRESSES,
        "color" | "colour" => &["#336699", "336699"],
        "date" | "day" => &[DATE, TIME],
        "at" | "time" | "timestamp" | "deadline" => &[TIME],
        "timezone" | "tz" => &["UTC"],
        "locale" | "language" | "lang" => &["en"],
        "currency" => &["EUR"],
        "country" => &["NL"],
        "version" => &["1.0.0"],
        _ => &[],
    }
}
