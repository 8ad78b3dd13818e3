//! Parses the value of `--since` and `--until`: a span back from now, a date, a time or a run.

use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveTime, Utc};

use super::run_reference::Reference;
use super::runs::{Point, Run, RunFilter};
use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::text;

const MS_IN_A_DAY: i64 = 86_400_000;

#[derive(Clone, Debug)]
pub enum TimeSpec {
    /// A time covers one millisecond, and a date covers all the milliseconds of its day.
    Time(RangeInclusive<i64>),
    Run(Reference),
}

pub struct Bound {
    pub point: Point,
    pub run: Option<Run>,
}

impl TimeSpec {
    pub fn parse(written: &str) -> Self {
        let written = written.trim();
        let instant = |ms| Self::Time(ms..=ms);
        if let Ok(time) = DateTime::parse_from_rfc3339(written) {
            return instant(time.timestamp_millis());
        }
        if let Some(date) = text::date(written) {
            let midnight = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
            return Self::Time(midnight..=midnight + MS_IN_A_DAY - 1);
        }
        if let Ok(span) = humantime::parse_duration(written.trim_end_matches(" ago")) {
            let span = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
            return instant(Utc::now().timestamp_millis().saturating_sub(span).max(0));
        }
        Self::Run(Reference::parse(written))
    }

    pub fn is_latest(&self) -> bool {
        matches!(self, Self::Run(Reference::Latest(_)))
    }

    /// A date counts from its first moment, in UTC.
    pub fn as_start(&self, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Bound> {
        self.bound(ledger, scope, |span| if span.start() == span.end() { *span.start() } else { span.start() - 1 })
    }

    /// A date counts through its last moment, in UTC.
    pub fn as_end(&self, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Bound> {
        self.bound(ledger, scope, |span| *span.end())
    }

    fn bound(
        &self,
        ledger: &Ledger,
        scope: &RunFilter<'_>,
        pick: impl Fn(&RangeInclusive<i64>) -> i64,
    ) -> Result<Bound> {
        Ok(match self {
            Self::Time(span) => Bound { point: Point::at(pick(span)), run: None },
            Self::Run(word @ Reference::Baseline(_)) if word.find(ledger, scope, |_| true)?.is_none() => {
                return Err(Error::new(
                    format!("`{word}` is not a time or a run"),
                    "write a span (7d, 36h, 2 weeks), a date (2027-01-05), a time with its zone (2027-01-05T10:15:00Z), \
                     a run id, latest~N, git:COMMIT, branch:NAME or a baseline's name",
                ));
            }
            Self::Run(reference) => {
                let run = reference.resolve(ledger, scope)?;
                Bound { point: run.point(), run: Some(run) }
            }
        })
    }
}

impl Reference {
    /// Whether the word could not be taken for a file, a time or any other reference.
    pub fn could_name_a_baseline(word: &str) -> bool {
        let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)) && !word.ends_with(".json");
        let reads_back = matches!(TimeSpec::parse(word), TimeSpec::Run(Self::Baseline(name)) if name == word);
        is_plain && word.starts_with(char::is_alphanumeric) && reads_back
    }
}
