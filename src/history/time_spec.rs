//! Parses the value of `--since` and `--until`: a span back from now, a date, a time or a run.

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};

use super::run_reference::Reference;
use super::runs::{Point, Run, RunFilter};
use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::text;

const MS_IN_A_DAY: i64 = 86_400_000;
/// Git abbreviates a commit to no fewer characters.
const SHORTEST_HASH: usize = 7;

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

impl From<Bound> for TimeSpec {
    fn from(Bound { point, run }: Bound) -> Self {
        run.map_or(Self::Time(point.ms..=point.ms), |run| Self::Run(Reference::IdPrefix(run.run_id)))
    }
}

impl TimeSpec {
    pub fn parse(written: &str) -> Self {
        let written = written.trim();
        let instant = |ms| Self::Time(ms..=ms);
        if let Ok(time) = DateTime::parse_from_rfc3339(written) {
            return instant(time.timestamp_millis());
        }
        if let Some(date) = text::date(written) {
            return Self::day(date);
        }
        // A commit such as 451237d would also read as a number of days.
        let is_a_hash = written.len() >= SHORTEST_HASH && written.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_a_hash && let Ok(span) = humantime::parse_duration(written.trim_end_matches(" ago")) {
            let span = i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
            return instant(Utc::now().timestamp_millis().saturating_sub(span).max(0));
        }
        Self::Run(Reference::parse(written))
    }

    fn day(date: NaiveDate) -> Self {
        let midnight = date.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
        Self::Time(midnight..=midnight + MS_IN_A_DAY - 1)
    }

    /// Reads `Now`, and a time or a date as the viewer prints it.
    fn as_printed(written: &str) -> Option<Self> {
        let now = Utc::now();
        if written.eq_ignore_ascii_case("now") {
            // As an end it has no limit, so that a run from a machine whose clock is ahead is included.
            return Some(Self::Time(now.timestamp_millis() + 1..=i64::MAX));
        }
        let written = written.trim_end_matches("UTC").replace(',', " ");
        let written = Vec::from_iter(written.split_whitespace()).join(" ");
        let has_its_century = |date: &NaiveDate| date.year() >= 1000;
        if let Ok(minute) = NaiveDateTime::parse_from_str(&written, "%d %B %Y %H:%M") {
            // A run that is shown at this minute began during it, so the time is the minute's last moment.
            let ms = minute.and_utc().timestamp_millis() + 59_999;
            return has_its_century(&minute.date()).then_some(Self::Time(ms..=ms));
        }
        let date = |written: &str| NaiveDate::parse_from_str(written, "%d %B %Y").ok().filter(has_its_century);
        let mut in_past_years = (0..=4).filter_map(|back| date(&format!("{written} {}", now.year() - back)));
        date(&written).or(in_past_years.find(|date| *date <= now.date_naive())).map(Self::day)
    }

    /// A word that names no baseline or run may be a commit without `git:`, or a time as the viewer prints it.
    pub(super) fn understood(&self, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Self> {
        let Self::Run(reference @ (Reference::Baseline(word) | Reference::IdPrefix(word))) = self else {
            return Ok(self.clone());
        };
        if reference.find(ledger, scope, |_| true)?.is_some() {
            return Ok(self.clone());
        }
        let commit = Reference::Commit(word.clone());
        match Self::as_printed(word) {
            Some(time) => Ok(time),
            None if commit.find(ledger, &RunFilter::of(scope.verbs), |_| true)?.is_some() => Ok(Self::Run(commit)),
            None if matches!(reference, Reference::IdPrefix(_)) => Ok(self.clone()),
            None => Err(Error::new(
                format!("`{word}` is not a time or a run"),
                "write a span (7d, 36h, 2 weeks), a date (2027-01-05), a time with its zone (2027-01-05T10:15:00Z), \
                 a run id, latest~N, git:COMMIT, branch:NAME or a baseline's name",
            )),
        }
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

    /// Prefers a run of `scope`. A commit, branch or environment that has none there is sought in the whole suite.
    pub fn as_end_in_suite(&self, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Bound> {
        let end = self.understood(ledger, scope)?;
        let any_branch = RunFilter { branch: None, ..scope.clone() };
        if let Self::Run(reference) = &end
            && !end.is_latest()
        {
            for wider in [scope, &any_branch, &RunFilter { environment: None, ..any_branch.clone() }] {
                if let Some(run) = reference.find(ledger, wider, |_| true)? {
                    return Ok(Bound { point: run.point(), run: Some(run) });
                }
            }
        }
        end.as_end(ledger, scope)
    }

    fn bound(
        &self,
        ledger: &Ledger,
        scope: &RunFilter<'_>,
        pick: impl Fn(&RangeInclusive<i64>) -> i64,
    ) -> Result<Bound> {
        Ok(match self.understood(ledger, scope)? {
            Self::Time(span) => Bound { point: Point::at(pick(&span)), run: None },
            Self::Run(reference) => {
                let run = reference.resolve(ledger, scope)?;
                Bound { point: run.point(), run: Some(run) }
            }
        })
    }
}

/// The error names no flag, because the viewer shows it too.
pub fn check_order(start: &Point, end: &Point) -> Result<()> {
    if start.ms <= end.ms {
        return Ok(());
    }
    let [start, end] = [start, end].map(|point| {
        DateTime::from_timestamp_millis(point.ms).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Millis, true)
    });
    Err(Error::new(format!("the period ends before it starts: it is from {start} to {end}"), "swap the two"))
}

impl Reference {
    /// Whether the word could not be taken for a file, a time or any other reference.
    pub fn could_name_a_baseline(word: &str) -> bool {
        let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)) && !word.ends_with(".json");
        let reads_back = matches!(TimeSpec::parse(word), TimeSpec::Run(Self::Baseline(name)) if name == word);
        is_plain && word.starts_with(char::is_alphanumeric) && reads_back
    }
}
