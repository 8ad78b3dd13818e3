//! Reads a cookie's expiry date as RFC 6265, section 5.1.1, does. The cookie library knows only four exact formats, and
//! would keep a cookie that the target has deleted with any other.

use chrono::{Datelike, NaiveDate, NaiveDateTime};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Returns the `Set-Cookie` line with its `Expires` in the usual format, or without it if it is no date.
pub fn with_plain_expiry(line: &str) -> String {
    let rewritten = line.split(';').enumerate().filter_map(|(position, attribute)| match attribute.split_once('=') {
        Some((name, value)) if position > 0 && name.trim().eq_ignore_ascii_case("expires") => {
            let expiry = date(value)?;
            let (day, month, year) = (expiry.day(), MONTHS[expiry.month0() as usize], expiry.year());
            Some(format!(" Expires={}, {day:02} {month} {year} {} GMT", expiry.weekday(), expiry.time()))
        }
        _ => Some(attribute.to_owned()),
    });
    rewritten.collect::<Vec<_>>().join(";")
}

fn date(written: &str) -> Option<NaiveDateTime> {
    let is_a_delimiter = |c: char| c == '\t' || c == ' ' || (c.is_ascii_punctuation() && c != ':');
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in written.split(is_a_delimiter) {
        let named_month =
            || (1..).zip(MONTHS).find(|(_, name)| token.get(..3).is_some_and(|it| it.eq_ignore_ascii_case(name)));
        if time.is_none()
            && let Some(found) = time_in(token)
        {
            time = Some(found);
        } else if day.is_none()
            && let Some(found) = leading_number(token, 1..=2)
        {
            day = Some(found);
        } else if month.is_none()
            && let Some((found, _)) = named_month()
        {
            month = Some(found);
        } else {
            year = year.or(leading_number(token, 2..=4));
        }
    }
    let year = match year? {
        short @ ..70 => short + 2000,
        short @ 70..100 => short + 1900,
        100..1601 => return None,
        whole => whole,
    };
    let [hour, minute, second] = time?;
    NaiveDate::from_ymd_opt(year.try_into().ok()?, month?, day?)?.and_hms_opt(hour, minute, second)
}

fn time_in(token: &str) -> Option<[u32; 3]> {
    let mut fields = token.splitn(3, ':').map(|field| leading_number(field, 1..=2));
    Some([fields.next()??, fields.next()??, fields.next()??])
}

fn leading_number(token: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    let digits = token.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|_| lengths.contains(&digits.len()))
}

#[cfg(test)]
mod tests {
    use cookie_store::RawCookie;

    use super::with_plain_expiry;
    use crate::suite::testing::table;

    #[test]
    fn the_cookie_library_understands_every_date_that_a_browser_does() {
        let rows = [
            ["Thu, 01 Jan 1970 00:00:01 GMT", "1"],
            ["Thu, 01-Jan-1970 00:00:01 UTC", "1"],
            ["Mon, 1 January 1970 0:0:1 +0000", "1"],
            ["Thu Jan 01 1970 00:00:01 GMT+0000 (Coordinated Universal Time)", "1"],
            ["Thu Jan  1 00:00:01 1970", "1"],
            ["\"Thursday, 01-JAN-70 00:00:01\"", "1"],
            ["01 Jan 69 00:00:00", "3124224000"],
            ["Fri, 31 Dec 9999 23:59:59 GMT", "253402300799"],
            ["30 Feb 2020 00:00:00", "none"],
            ["01 Jan 1600 00:00:00", "none"],
            ["01 Jan 1970", "none"],
            ["0", "none"],
        ];
        table(&rows, |[date, _]| {
            let cookie = RawCookie::parse(with_plain_expiry(&format!("expires=x;EXPIRES={date}; Path=/a"))).unwrap();
            assert_eq!((cookie.value(), cookie.path()), ("x", Some("/a")));
            cookie.expires_datetime().map_or("none".to_owned(), |at| at.unix_timestamp().to_string())
        });
    }
}
