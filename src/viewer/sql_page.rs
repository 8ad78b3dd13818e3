//! The SQL console, which runs the user's own query or a named report.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::layout::{Page, Tab, explained};
use super::page_url::PageUrl;
use super::sql_process::{Query, Source, Viewer};
use crate::error::{Error, Result};
use crate::history::NamedQuery;
use crate::ledger::{VIEWS, described_parameters};
use crate::report::html::parts::{self, Tone, notice};
use crate::text::{counted, shortened};

const MAX_ROWS_SHOWN: usize = 500;
const MAX_SHOWN_VALUE_LENGTH: usize = 1_000;
const LONG_VALUE_PREVIEW: usize = 200;
const EXAMPLE: &str = "SELECT started_at, git_commit, subject, status\nFROM matrix\nWHERE identity = 'anonymous' AND access = 'served'\nLIMIT 100";

fn query_of(url: &PageUrl) -> Result<Option<Query<'_>>> {
    let source = match (url.get("report"), url.get("q")) {
        (Some(name), _) => Source::NamedQuery(NamedQuery::named(name)?),
        (None, Some(sql)) => Source::Sql(sql),
        (None, None) => return Ok(None),
    };
    let given = described_parameters(source.sql()).filter_map(|(name, _)| Some((name, url.get(&format!(":{name}"))?)));
    Ok(Some(Query { parameters: given.collect(), source }))
}

pub async fn download(State(viewer): State<Arc<Viewer>>, uri: Uri) -> Response {
    let url = PageUrl::parse(&uri);
    let csv = async {
        let query = query_of(&url)?.ok_or_else(|| Error::new("there is no query", "write one in the console"))?;
        viewer.queries.run(&query, "csv", usize::MAX).await
    };
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"veridor.csv\""),
    ];
    match csv.await {
        Ok(csv) => (headers, csv).into_response(),
        Err(error) => Page::error(Tab::Sql, &error).into_html(&url),
    }
}

pub async fn page(State(viewer): State<Arc<Viewer>>, uri: Uri) -> Response {
    let url = PageUrl::parse(&uri);
    let query = match query_of(&url) {
        _ if !viewer.ledger.exists() => return Page::first_steps(Tab::Sql, &viewer.ledger).into_html(&url),
        Ok(query) => query,
        Err(error) => return Page::error(Tab::Sql, &error).into_html(&url),
    };
    let source = query.as_ref().map_or(Source::Sql(EXAMPLE), |query| query.source);
    // A report may take seconds, so its parameters are offered first.
    let (status, result) = match query.filter(|_| url.get("draft").is_none()) {
        Some(query) => match viewer.queries.run(&query, "jsonl", MAX_ROWS_SHOWN + 1).await {
            Ok(lines) => (StatusCode::OK, rows(&lines, &url)),
            Err(error) => (StatusCode::BAD_REQUEST, explained(&error)),
        },
        None => (StatusCode::OK, html! {}),
    };
    let body = html! {
        h1 { "SQL" }
        div.console { (reports(source, &url.same_choices_at("/sql"))) div { (form(source, &url)) (result) } }
    };
    Page::new(Tab::Sql, "SQL", body).with_status(status).into_html(&url)
}

fn reports(source: Source<'_>, console: &PageUrl) -> Markup {
    let chosen = if let Source::NamedQuery(report) = source { Some(report.name) } else { None };
    html! {
        nav.card aria-label="Named reports" {
            a href=(console) aria-current=[chosen.is_none().then_some("true")] { "Your own query" small { "One SELECT over the views" } }
            @for report in NamedQuery::ALL {
                a href=(console.clone().with("report", report.name).with("draft", 1)) aria-current=[(chosen == Some(report.name)).then_some("true")] {
                    (report.name) small { (report.summary()) }
                }
            }
        }
    }
}

fn form(source: Source<'_>, url: &PageUrl) -> Markup {
    html! {
        form action="/sql" {
            (url.same_choices_at("/sql").hidden_fields())
            @match source {
                Source::NamedQuery(report) => {
                    h2 { (report.summary()) }
                    input type="hidden" name="report" value=(report.name);
                    details {
                        summary { "Its SQL" }
                        pre { (report.sql) }
                        p { a href=(url.clone().with("report", "").with("q", report.sql).with("draft", 1)) { "Edit a copy" } }
                    }
                }
                Source::Sql(sql) => {
                    label { "Query (Ctrl+Enter runs it)" textarea name="q" rows=(sql.lines().count().clamp(8, 24)) spellcheck="false" { (sql.replace("\r\n", "\n")) } }
                    p.faint {
                        "Views: "
                        @for view in VIEWS.split(", ") { a href=(url.same_choices_at("/sql").with("q", format!("SELECT * FROM {view} LIMIT 100"))) { code { (view) } } " " }
                    }
                }
            }
            div.controls {
                @for (name, meaning) in described_parameters(source.sql()) {
                    @let key = format!(":{name}");
                    label { (key) input name=(key) value=[url.get(&key)] autocomplete="off"; small { (meaning) } }
                }
                button.primary { "Run" }
            }
        }
    }
}

fn rows(lines: &[u8], url: &PageUrl) -> Markup {
    let rows: Vec<Map<String, Value>> =
        serde_json::Deserializer::from_slice(lines).into_iter().map_while(|row| row.ok()).collect();
    let Some(first) = rows.first() else { return notice(Tone::Plain, "No rows.") };
    let columns: Vec<&str> = first.keys().map(String::as_str).collect();
    html! {
        p.pager {
            a.button href=(url.at_path("/sql.csv")) { "Download CSV" }
            @if rows.len() > MAX_ROWS_SHOWN { "The first " (MAX_ROWS_SHOWN) " rows. The download has them all." } @else { (counted(rows.len(), "row")) }
        }
        (parts::table("Result", &columns, html! {
            @for row in rows.iter().take(MAX_ROWS_SHOWN) {
                tr { @for value in row.values() { td {
                    @match value {
                        Value::Null => span.faint { "NULL" },
                        Value::String(text) if text.chars().count() > MAX_SHOWN_VALUE_LENGTH => {
                            details { summary { (shortened(text, LONG_VALUE_PREVIEW)) } (text) }
                        },
                        Value::String(text) => div { (text) },
                        number => (number.to_string()),
                    }
                } } }
            }
        }))
    }
}
