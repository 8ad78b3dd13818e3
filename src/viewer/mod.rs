//! `veridor serve` shows read-only pages of the ledger on loopback. See docs/viewer.md.

mod badges;
mod drift;
mod figures;
mod findings;
mod heat_map;
mod history_page;
mod history_picker;
mod layout;
mod matrix;
mod mutation;
mod origin_check;
mod page_url;
mod period_end;
mod request;
mod runs;
mod sequence_table;
mod sql_page;
mod sql_process;
mod timeline;

use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::report::html;
use crate::runtime::loopback::Listener;
use layout::{Page, Tab};
use page_url::PageUrl;
use request::PageRequest;
use sql_process::{Queries, Viewer};

/// Returns only if the server fails.
pub fn serve(listener: Listener, ledger: &Path, query_timeout: std::time::Duration) -> Error {
    let asset = |kind: &'static str, content: String| get(([(header::CONTENT_TYPE, kind)], content));
    let router = Router::new()
        .route("/style.css", asset("text/css; charset=utf-8", [html::STYLE, include_str!("viewer.css")].concat()))
        .route("/viewer.js", asset("text/javascript", include_str!("viewer.js").to_owned()))
        .route("/icon.svg", asset("image/svg+xml", html::parts::logo().into_string()))
        .route("/sql", get(sql_page::page))
        .route("/sql.csv", get(sql_page::download))
        .fallback(get(page))
        .layer(axum::middleware::from_fn(origin_check::reject_other_sites))
        .with_state(Arc::new(Viewer { ledger: ledger.to_owned(), queries: Queries::new(ledger, query_timeout) }));
    listener.serve(router)
}

async fn page(State(viewer): State<Arc<Viewer>>, uri: Uri) -> Response {
    let rendering = tokio::task::spawn_blocking(move || {
        let url = PageUrl::parse(&uri);
        // The tabs of an error keep no choice, since a choice may be its cause and would then spoil every tab.
        let failed = |error| Page::error(Tab::of(&url), &error).with_choices(PageUrl::new("/"));
        let page = route(&viewer.ledger, &url).unwrap_or_else(failed);
        page.into_html(&url)
    });
    rendering.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

/// The ledger is opened for each page, so that a new run, or a new ledger, shows on reload.
fn route(ledger: &Path, url: &PageUrl) -> Result<Page> {
    type Show<'s> = &'s dyn Fn(&PageRequest<'_>) -> Result<Page>;
    let show: Show<'_> = match url.segments()[..] {
        [] => &history_page::page,
        ["timeline"] => &timeline::page,
        ["drift"] => &drift::page,
        ["runs"] => &runs::list,
        ["runs", run_id] => &move |request| runs::one(request, run_id),
        ["findings"] => &findings::list,
        ["runs", run_id, "findings", finding_id] => &move |request| findings::one(request, run_id, finding_id),
        ["matrix"] => &matrix::page,
        ["mutation"] => &mutation::page,
        _ => return Ok(Page::not_found("There is no page at this address.")),
    };
    if !ledger.exists() {
        return Ok(Page::first_steps(Tab::of(url), ledger));
    }
    let request = &PageRequest { ledger: &Ledger::open(ledger)?, ledger_path: ledger, url };
    Ok(show(request)?.with_choices(history_picker::choices_of_named_run(request)?))
}
