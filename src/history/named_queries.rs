//! The named queries in `queries/`, which `veridor query` runs. The first line of each file says what it answers.

use chrono::{DateTime, SecondsFormat};

use super::selector::Selector;
use super::time_spec::TimeSpec;
use super::unknown_subject::known_subject;
use crate::error::{Error, Result};
use crate::ledger::{Ledger, Value, Verb, described_parameters, optional_parameters};
use crate::text::listed;

pub struct NamedQuery {
    pub name: &'static str,
    pub sql: &'static str,
}

macro_rules! reports {
    ($($name:literal),* $(,)?) => {
        &[$(NamedQuery { name: $name, sql: include_str!(concat!("../../queries/", $name, ".sql")) }),*]
    };
}

impl NamedQuery {
    pub const ALL: &[Self] = reports![
        "open-findings",
        "time-to-fix",
        "exposure-windows",
        "who-reached",
        "reach-over-time",
        "flapping-cells",
        "not-measured-lately",
        "environment-differences",
        "expiring-waivers",
        "slowest-operations"
    ];

    pub fn named(written: &str) -> Result<&'static Self> {
        let name = written.trim().trim_end_matches(".sql").replace('_', "-").to_lowercase();
        Self::ALL.iter().find(|report| report.name == name).ok_or_else(|| {
            let mut names: Vec<&str> = Self::ALL.iter().map(|report| report.name).collect();
            names.sort_by_key(|known| strsim::levenshtein(known, &name));
            Error::new(
                format!("there is no report named {written}"),
                format!("`veridor query` lists them: {}", listed(names)),
            )
        })
    }

    pub fn summary(&self) -> &'static str {
        self.sql.lines().next().unwrap_or_default().trim_start_matches(['-', ' '])
    }

    pub fn parameters(&self) -> Vec<&'static str> {
        optional_parameters(self.sql).collect()
    }

    /// Returns the query's parameter values. An unknown parameter is rejected, since it would silently filter nothing.
    pub fn bind(&self, selector: Selector, given: &[(String, Value)], ledger: &Ledger) -> Result<Vec<(String, Value)>> {
        let (values, known) = (values(selector, given, ledger)?, self.parameters());
        match values.iter().find(|(name, _)| !known.contains(&&**name)) {
            Some((name, _)) => Err(Error::new(
                format!("the report {} has no parameter `{name}`", self.name),
                format!("it takes {}", known.join(", ")),
            )),
            None => Ok(values),
        }
    }
}

/// Returns the parameter values for a user's own query, so that a copy of a report gives the report's rows. A parameter
/// is read as a report reads it if the query describes it in a report's words, or describes `since` or `until` at all.
pub fn bind_described(sql: &str, given: &[(String, Value)], ledger: &Ledger) -> Result<Vec<(String, Value)>> {
    let is_as_in_a_report = |(name, value): &(String, Value)| {
        let is_a_time = matches!((&**name, value), ("since" | "until", Value::Text(_)));
        let mut of_reports = NamedQuery::ALL.iter().flat_map(|report| described_parameters(report.sql));
        let described = described_parameters(sql).find(|(described, _)| described == name);
        described.is_some_and(|described| is_a_time || of_reports.any(|known| known == described))
    };
    let (as_in_a_report, mut parameters): (Vec<_>, Vec<_>) = given.iter().cloned().partition(is_as_in_a_report);
    parameters.extend(values(Selector::default(), &as_in_a_report, ledger)?);
    Ok(parameters)
}

/// `--param since=7d` means the same as `--since 7d`. The SQL gets the time in the text format that the views use.
fn values(mut selector: Selector, given: &[(String, Value)], ledger: &Ledger) -> Result<Vec<(String, Value)>> {
    let mut parameters = Vec::new();
    for (name, value) in given {
        let text = match value {
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => format!("{number:?}"),
            Value::Text(text) => text.clone(),
            Value::Null | Value::Blob(_) => String::new(),
        };
        match &**name {
            "since" => selector.since = Some(TimeSpec::parse(&text)),
            "until" => selector.until = Some(TimeSpec::parse(&text)),
            "suite" => selector.suite = Some(text),
            "environment" | "env" => selector.environment = Some(text),
            "branch" => selector.branch = Some(text),
            "days" | "hours" | "changes" | "limit" if matches!(value, Value::Text(_)) => {
                return Err(Error::new(format!("the parameter `{name}` is not a number"), "write one, such as 7"));
            }
            "subject" => parameters.push((name.clone(), Value::Text(known_subject(ledger, &text)?.to_string()))),
            _ => parameters.push((name.clone(), value.clone())),
        }
    }
    let filter = selector.filter(ledger, Verb::ALL)?;
    let time = |ms: i64| {
        DateTime::from_timestamp_millis(ms.max(0)).map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true))
    };
    let chosen = [
        ("since", selector.since.as_ref().and(time(filter.after.ms))),
        ("until", selector.until.as_ref().and(time(filter.until.ms))),
        ("suite", selector.suite.clone()),
        ("environment", selector.environment.clone()),
        ("branch", selector.branch.clone()),
    ];
    parameters.extend(chosen.into_iter().filter_map(|(name, value)| Some((name.to_owned(), Value::Text(value?)))));
    Ok(parameters)
}
