//! Finds each framework's endpoints, and calls their handlers with what the framework would pass.

mod middleware;
mod next;
mod procedures;
mod requests;
mod routers;

use super::interpreter::Interpreter;
use super::value::{Opaque, Value};
use crate::scan::files::{FileId, is_a_test};
use crate::scan::trace::TracedEndpoint;

pub const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

impl Interpreter<'_> {
    pub fn endpoints(&mut self) -> Vec<TracedEndpoint> {
        let files: Vec<FileId> =
            (0..self.sources.files.len()).filter(|file| !is_a_test(&self.sources.files[*file].path)).collect();
        files.iter().for_each(|file| _ = self.load(*file));
        self.call_router_factories(&files);
        let mut endpoints: Vec<TracedEndpoint> = files.iter().flat_map(|file| self.next_endpoints(*file)).collect();
        endpoints.extend(self.router_endpoints());
        endpoints.extend(self.procedure_endpoints(&endpoints));
        endpoints.append(&mut self.registry.on_unknown_routers);
        endpoints.retain(|endpoint| !is_a_test(&self.sources.files[endpoint.site.file].path));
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
