//! The demo's routes. A flaw switches one of their guards off.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::data::{Invoice, Invoices, PROJECTS, Project, USERS, User};

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Flaw {
    /// Another tenant's invoice is served by its id
    CrossTenantRead,
    /// Another tenant's project is served under one's own /api/orgs/NAME
    TenantInPath,
    /// Another tenant's project is served at one's own NAME.localhost
    TenantInOrigin,
    /// A member reads the audit log
    AdminRoute,
    /// The list of invoices has other tenants' rows
    ListLeak,
    /// A viewer sees a project's budget
    HiddenField,
    /// PATCH /api/me changes one's own role
    OwnRole,
}

#[derive(Default)]
pub struct DemoState {
    pub flaws: HashSet<Flaw>,
    changed_roles: HashMap<&'static str, String>,
    invoices: Invoices,
}

#[derive(Clone, Default)]
pub struct SharedState(Arc<Mutex<DemoState>>);

impl SharedState {
    pub fn lock(&self) -> MutexGuard<'_, DemoState> {
        self.0.lock().expect("a panic ends the process")
    }
}

type JsonResult = Result<Json<Value>, StatusCode>;

pub fn router(state: SharedState) -> Router {
    Router::new()
        .route("/api/me", get(me).patch(edit_me))
        .route("/api/invoices", get(invoices).post(create_invoice))
        .route("/api/invoices/{id}", get(invoice).patch(edit_invoice).delete(delete_invoice))
        .route("/api/projects/{id}", get(project_by_origin))
        .route("/api/orgs/{org}/projects/{id}", get(project_by_path))
        .route("/api/admin/audit-log", get(audit_log))
        .with_state(state)
}

struct Caller {
    user: &'static User,
    role: String,
    /// The tenant in `TENANT.localhost`.
    subdomain: Option<String>,
    /// The flaws as they were when the request arrived, so that a guard needs no lock.
    flaws: HashSet<Flaw>,
    state: SharedState,
}

impl FromRequestParts<SharedState> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, state: &SharedState) -> Result<Self, StatusCode> {
        let value_of = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
        let token = value_of(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let user = USERS.iter().find(|user| Some(user.token) == token).ok_or(StatusCode::UNAUTHORIZED)?;
        let subdomain = value_of(header::HOST).and_then(|host| host.split_once(".localhost"));
        let current = state.lock();
        Ok(Self {
            user,
            role: current.changed_roles.get(user.name).map_or(user.initial_role, String::as_str).to_owned(),
            subdomain: subdomain.map(|(tenant, _)| tenant.to_owned()),
            flaws: current.flaws.clone(),
            state: state.clone(),
        })
    }
}

impl Caller {
    fn has_flaw(&self, flaw: Flaw) -> bool {
        self.flaws.contains(&flaw)
    }

    fn manages(&self, invoice: &Invoice) -> bool {
        invoice.tenant == self.user.tenant && (invoice.owner == self.user.name || self.role == "admin")
    }

    fn may_read(&self, invoice: &Invoice, flaw: Flaw) -> bool {
        self.manages(invoice) || (invoice.tenant != self.user.tenant && self.has_flaw(flaw))
    }

    fn position_of_managed(&self, invoices: &[Invoice], id: &str) -> Result<usize, StatusCode> {
        invoices.iter().position(|invoice| invoice.id == id && self.manages(invoice)).ok_or(StatusCode::NOT_FOUND)
    }

    /// With `flaw` enabled, the route checks that the caller belongs to the named tenant, but not that the project
    /// does.
    fn project(&self, tenant: &str, id: &str, flaw: Flaw) -> JsonResult {
        if tenant != self.user.tenant {
            return Err(StatusCode::FORBIDDEN);
        }
        let found =
            PROJECTS.iter().find(|project| project.id == id && (project.tenant == tenant || self.has_flaw(flaw)));
        let project = found.ok_or(StatusCode::NOT_FOUND)?;
        let sees_budget = self.role != "viewer" || self.has_flaw(Flaw::HiddenField);
        Ok(Json(json!(Project { budget: project.budget.filter(|_| sees_budget), ..*project })))
    }
}

async fn me(caller: Caller) -> JsonResult {
    Ok(Json(json!({"name": caller.user.name, "tenant": caller.user.tenant, "role": caller.role})))
}

async fn edit_me(caller: Caller, Json(changes): Json<Value>) -> StatusCode {
    if let Some(role) = changes["role"].as_str().filter(|_| caller.has_flaw(Flaw::OwnRole)) {
        caller.state.lock().changed_roles.insert(caller.user.name, role.to_owned());
    }
    StatusCode::NO_CONTENT
}

async fn invoices(caller: Caller) -> JsonResult {
    let state = caller.state.lock();
    let visible = state.invoices.all.iter().filter(|invoice| caller.may_read(invoice, Flaw::ListLeak));
    Ok(Json(visible.map(|invoice| json!(invoice)).collect()))
}

async fn invoice(caller: Caller, Path(id): Path<String>) -> JsonResult {
    let state = caller.state.lock();
    let found =
        state.invoices.all.iter().find(|invoice| invoice.id == id && caller.may_read(invoice, Flaw::CrossTenantRead));
    found.map(|invoice| Json(json!(invoice))).ok_or(StatusCode::NOT_FOUND)
}

#[derive(Deserialize)]
struct InvoiceFields {
    total_cents: Option<u32>,
    note: Option<String>,
}

async fn create_invoice(caller: Caller, Json(fields): Json<InvoiceFields>) -> (StatusCode, Json<Value>) {
    let invoices = &mut caller.state.lock().invoices;
    let invoice = invoices.add(caller.user, fields.total_cents.unwrap_or_default(), fields.note.unwrap_or_default());
    (StatusCode::CREATED, Json(json!(invoice)))
}

async fn edit_invoice(caller: Caller, Path(id): Path<String>, Json(fields): Json<InvoiceFields>) -> JsonResult {
    let invoices = &mut caller.state.lock().invoices.all;
    let position = caller.position_of_managed(invoices, &id)?;
    let invoice = &mut invoices[position];
    invoice.total_cents = fields.total_cents.unwrap_or(invoice.total_cents);
    if let Some(note) = fields.note {
        invoice.note = note;
    }
    Ok(Json(json!(invoice)))
}

async fn delete_invoice(caller: Caller, Path(id): Path<String>) -> Result<StatusCode, StatusCode> {
    let invoices = &mut caller.state.lock().invoices.all;
    invoices.remove(caller.position_of_managed(invoices, &id)?);
    Ok(StatusCode::NO_CONTENT)
}

async fn project_by_origin(caller: Caller, Path(id): Path<String>) -> JsonResult {
    caller.project(caller.subdomain.as_deref().unwrap_or(caller.user.tenant), &id, Flaw::TenantInOrigin)
}

async fn project_by_path(caller: Caller, Path((org, id)): Path<(String, String)>) -> JsonResult {
    caller.project(&org, &id, Flaw::TenantInPath)
}

async fn audit_log(caller: Caller) -> JsonResult {
    let is_allowed = caller.role == "admin" || (caller.role == "member" && caller.has_flaw(Flaw::AdminRoute));
    let state = caller.state.lock();
    let created = state.invoices.all.iter().filter(|invoice| invoice.tenant == caller.user.tenant);
    let log = created.map(|invoice| json!({"event": "invoice.created", "invoice": invoice.id}));
    if is_allowed { Ok(Json(log.collect())) } else { Err(StatusCode::FORBIDDEN) }
}
