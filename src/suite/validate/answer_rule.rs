//! Validates the entries of `denied_when` and `served_when`.

use super::payload;
use crate::suite::declaration::{AnswerRule, JsonTest};
use crate::suite::file::{self, Text};
use crate::suite::scalars::{self, json_pointer};
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::Template;
use crate::syntax::{ConfigError, ConfigResult, Spanned};

pub fn rules(
    written: &[Spanned<file::AnswerRule>],
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Vec<AnswerRule>> {
    let scope = std::mem::take(&mut extractor.scope);
    let rules = written.iter().map(|entry| rule(entry, owner, extractor)).collect();
    extractor.scope = scope;
    rules
}

fn rule(
    written: &Spanned<file::AnswerRule>,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<AnswerRule> {
    let secret_name = SecretName { owner, what: "answer", at: written.at };
    let json = match (&written.json_pointer, &written.equals, written.present) {
        (None, None, None) => None,
        (Some(pointer), Some(value), None) => Some((
            json_pointer(pointer)?,
            JsonTest::Equals(payload::json(value, SecretName { what: pointer, ..secret_name }, extractor)?),
        )),
        (Some(pointer), None, Some(present)) => Some((json_pointer(pointer)?, JsonTest::Present(present))),
        _ => {
            return Err(ConfigError::new(
                written.at,
                "`json_pointer` goes with exactly one of `equals` and `present`",
                "write {json_pointer: /error/code, equals: forbidden} or {json_pointer: /data, present: true}",
            ));
        }
    };
    let mut text =
        |value: &Option<Text>| value.as_ref().map(|text| non_empty(text, secret_name, extractor)).transpose();
    let rule = AnswerRule {
        status: written.status.as_ref().map_or(Ok(Vec::new()), |list| scalars::statuses(&list.items))?,
        location: text(&written.location)?,
        body_contains: text(&written.body_contains)?,
        json,
    };
    if rule.status.is_empty() && rule.location.is_none() && rule.body_contains.is_none() && rule.json.is_none() {
        return Err(ConfigError::new(
            written.at,
            "this entry tests nothing, so it would match every answer",
            "give it `status`, `location`, `body_contains` or `json_pointer`",
        ));
    }
    Ok(rule)
}

fn non_empty(
    written: &Text,
    secret_name: SecretName<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    if written.is_empty() {
        return Err(ConfigError::new(
            written.at,
            "empty text would match every answer",
            r#"write the text to look for; an empty body is {json_pointer: "", equals: ""}"#,
        ));
    }
    let template = extractor.template(written, written.at)?;
    Ok(extractor.conceal_recognised(template, secret_name))
}
