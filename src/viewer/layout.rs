//! The header and tabs around every page, and the pages for errors and an empty ledger.

use std::path::Path;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::page_url::PageUrl;
use crate::error::Error;
use crate::report::html::{self, parts};

#[derive(Clone, Copy, PartialEq, Eq, Display, EnumIter)]
pub enum Tab {
    History,
    Drift,
    Findings,
    Matrix,
    Runs,
    Mutation,
    #[strum(serialize = "SQL")]
    Sql,
}

impl Tab {
    pub fn of(url: &PageUrl) -> Self {
        let first = url.segments().first().map(|segment| format!("/{segment}"));
        Self::iter().find(|tab| first.as_ref() == Some(&tab.path())).unwrap_or(Self::History)
    }

    fn path(self) -> String {
        if self == Self::History { "/".to_owned() } else { format!("/{self}").to_lowercase() }
    }
}

pub struct Page {
    status: StatusCode,
    tab: Option<Tab>,
    title: String,
    body: Markup,
    /// The URL whose history and filters the tabs keep, if that is not the page's own.
    choices: Option<PageUrl>,
}

impl Page {
    pub fn new(tab: Tab, title: impl ToString, body: Markup) -> Self {
        Self { status: StatusCode::OK, tab: Some(tab), title: title.to_string(), body, choices: None }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The first choices that a page is given hold.
    pub fn with_choices(self, choices: PageUrl) -> Self {
        Self { choices: self.choices.or(Some(choices)), ..self }
    }

    pub fn message(tab: Tab, title: &str, body: Markup) -> Self {
        Self::new(tab, title, html! { div.card.empty { h1 { (title) } (body) } })
    }

    pub fn not_found(what: &str) -> Self {
        let body = html! { p { (what) } p { a href="/runs" { "See the runs" } } };
        Self { status: StatusCode::NOT_FOUND, tab: None, ..Self::message(Tab::Runs, "Not found", body) }
    }

    pub fn error(tab: Tab, error: &Error) -> Self {
        Self::message(tab, "This cannot be shown", explained(error)).with_status(StatusCode::BAD_REQUEST)
    }

    pub fn first_steps(tab: Tab, ledger: &Path) -> Self {
        Self::message(
            tab,
            "No runs yet",
            html! {
                p { "Every run is recorded in " code { (ledger.display().to_string()) } ". Make one, and reload this page." }
                h2 { "With a suite" }
                (parts::command("veridor run"))
                h2 { "With only an API description and two accounts" }
                (parts::command("veridor init --openapi openapi.yaml --for drift --output veridor.yaml\nveridor map --openapi openapi.yaml"))
                h2 { "With history from CI" }
                (parts::command("veridor ledger import history.jsonl"))
                p.faint { "For a ledger somewhere else, start the viewer with " code { "--ledger PATH" } "." }
            },
        )
    }

    pub fn into_html(self, url: &PageUrl) -> Response {
        let head = html! {
            link rel="stylesheet" href="/style.css";
            link rel="icon" href="/icon.svg";
            script src="/viewer.js" defer {}
        };
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            header.bar {
                a.brand href="/" { (parts::logo()) "Veridor" }
                nav aria-label="Views" {
                    @for tab in Tab::iter() {
                        a href=(self.choices.as_ref().unwrap_or(url).same_choices_at(&tab.path())) aria-current=[(self.tab == Some(tab)).then_some("page")] { (tab.to_string()) }
                    }
                }
            }
            main #content tabindex="-1" { (self.body) }
        };
        (self.status, Html(html::document(&self.title, &head, &body))).into_response()
    }
}

pub fn explained(error: &Error) -> Markup {
    html! {
        div role="alert" { (parts::notice(parts::Tone::Bad, html! { (parts::prose(&parts::capitalised(&error.cause))) "." })) }
        p { (parts::prose(&parts::capitalised(&error.remedy))) "." }
    }
}
