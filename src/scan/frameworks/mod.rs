//! Finds each framework's endpoints, and calls their handlers with what the framework would pass.

mod middleware;
mod natives;
mod next;
mod procedures;
mod routers;

use std::rc::Rc;

use serde::Serialize;

pub use natives::Native;
pub use procedures::{Procedure, ProcedureRouter};
pub use routers::{Router, UNKNOWN_PART};

use super::interpreter::Interpreter;
use super::interpreter::opaque::Opaque;
use super::interpreter::value::Value;
use super::source::{FileId, Site};
use super::trace::{Gap, Trace};

/// The name of the opaque value that stands for a request's method while a handler's methods are discovered.
pub const UNKNOWN_METHOD: &str = "the method";
/// The method of an endpoint whose handler takes every method.
pub const ANY_METHOD: &str = "ALL";
pub const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EndpointKind {
    Route,
    PagesApi,
    Action,
    Trpc,
    Express,
    Hono,
}

/// The routers and routes that the modules created as they loaded.
#[derive(Default)]
pub struct Registry {
    routers: Vec<Rc<Router>>,
    layers_traced: usize,
    procedures: Vec<Rc<ProcedureRouter>>,
    /// The routes that were put on unknown routers.
    on_unknown_routers: Vec<TracedEndpoint>,
    /// Whether tRPC's input is wrapped in `{"json": …}`.
    pub uses_superjson: bool,
}

pub struct TracedEndpoint {
    pub kind: EndpointKind,
    pub method: String,
    /// The path in OpenAPI's notation, or the name of an action or a procedure.
    pub path: String,
    /// The path at which plain HTTP reaches the endpoint, if that is known.
    pub url: Option<String>,
    pub site: Site,
    pub trace: Trace,
}

impl TracedEndpoint {
    fn at(kind: EndpointKind, method: &str, path: &str, site: Site, trace: Trace) -> Self {
        let url = (path.starts_with('/') && kind != EndpointKind::Action).then(|| path.to_owned());
        Self { kind, method: method.to_owned(), path: path.to_owned(), url, site, trace }
    }

    fn unknown(kind: EndpointKind, method: &str, path: &str, site: Site, reason: String) -> Self {
        Self::at(kind, method, path, site, Trace { gaps: vec![Gap::certain(reason)], ..Trace::default() })
    }
}

impl Interpreter<'_> {
    pub fn endpoints(&mut self) -> Vec<TracedEndpoint> {
        let files: Vec<FileId> =
            (0..self.sources.files.len()).filter(|file| !self.sources.files[*file].is_a_test()).collect();
        files.iter().for_each(|file| _ = self.load(*file));
        self.call_router_factories(&files);
        let mut endpoints: Vec<TracedEndpoint> = files.iter().flat_map(|file| self.next_endpoints(*file)).collect();
        endpoints.extend(self.router_endpoints());
        endpoints.extend(self.procedure_endpoints(&endpoints));
        endpoints.append(&mut self.registry.on_unknown_routers);
        endpoints.retain(|endpoint| !self.sources.files[endpoint.site.file].is_a_test());
        endpoints.sort_by(|a, b| (a.site, &a.path).cmp(&(b.site, &b.path)));
        endpoints.dedup_by(|a, b| (a.site, &a.path, &a.method) == (b.site, &b.path, &b.method));
        endpoints
    }

    /// Handles a package's call that creates a router or a procedure, or that reads or ends a request.
    pub fn call_framework(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        (self.call_router_library(callee, arguments))
            .or_else(|| self.call_procedure_library(callee, arguments))
            .or_else(|| self.call_request_helper(callee, arguments))
    }
}
