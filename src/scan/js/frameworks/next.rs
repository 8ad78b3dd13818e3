//! Finds the endpoints of Next.js (route handlers, `pages/api`, server actions) and runs the middleware before them.

use super::METHODS;
use super::middleware::{ChainStep, flatten_handlers};
use crate::scan::files::{FileId, Site};
use crate::scan::js::interpreter::{Flow, Interpreter};
use crate::scan::js::value::{Native, Object, Opaque, Shape, UNKNOWN_METHOD, Value};
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::{ANY_METHOD, EndpointKind, Trace, TracedEndpoint};

/// The position of a route's file in its application.
struct RouteFile<'p> {
    kind: EndpointKind,
    /// The directory that holds `app` or `pages`.
    root: String,
    segments: Vec<&'p str>,
}

impl<'p> RouteFile<'p> {
    fn of(file: &'p str, package: &str) -> Option<Self> {
        let parts: Vec<&str> = file.rsplit_once('.')?.0.split('/').collect();
        let below_the_package = || (0..parts.len()).skip(package.split('/').filter(|part| !part.is_empty()).count());
        let app = below_the_package().find(|at| parts[*at] == "app").filter(|_| parts.last() == Some(&"route"));
        let pages = || below_the_package().find(|at| parts[*at..].starts_with(&["pages", "api"]));
        let (kind, at) =
            app.map(|at| (EndpointKind::Route, at)).or_else(|| Some((EndpointKind::PagesApi, pages()?)))?;
        let mut segments = parts[at + 1..].to_vec();
        segments.pop_if(|last| kind == EndpointKind::Route || *last == "index");
        let is_private = kind == EndpointKind::Route && segments.iter().any(|segment| segment.starts_with('_'));
        (!is_private).then(|| Self {
            kind,
            root: parts[..at].iter().map(|part| format!("{part}/")).collect(),
            segments,
        })
    }

    fn path(&self) -> String {
        let shown = self.segments.iter().filter(|segment| !segment.starts_with(['(', '@']));
        let as_openapi = |segment: &&str| {
            if segment.starts_with('[') {
                format!("/{{{}}}", segment.trim_matches(['[', ']', '.']))
            } else {
                format!("/{segment}")
            }
        };
        Some(shown.map(as_openapi).collect::<String>())
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| "/".to_owned())
    }
}

/// Approximates a `matcher` by its literal prefix, and by the exclusions of the usual `/((?!api|…).*)`.
fn matches(matcher: &str, path: &str) -> bool {
    let start = matcher.split([':', '(', '*']).next().unwrap_or_default();
    let excluded = matcher.split_once("(?!").and_then(|(_, rest)| rest.split(')').next()).unwrap_or_default();
    let is_excluded =
        excluded.split('|').any(|word| !word.is_empty() && path.trim_start_matches('/').starts_with(word));
    if start == matcher { path == matcher } else { format!("{path}/").starts_with(start) && !is_excluded }
}

impl Interpreter<'_> {
    pub(super) fn next_endpoints(&mut self, file: FileId) -> Vec<TracedEndpoint> {
        let path = &self.sources.files[file].path;
        let mut endpoints = match RouteFile::of(path, self.sources.package_of(path)) {
            Some(route) if route.kind == EndpointKind::Route => self.route_handlers(file, &route),
            Some(route) => self.pages_handlers(file, &route),
            None => Vec::new(),
        };
        endpoints.extend(self.actions(file));
        endpoints
    }

    fn actions(&mut self, file: FileId) -> Vec<TracedEndpoint> {
        let (module, mut endpoints) = (&self.sources.files[file].module, Vec::new());
        if module.holds_actions {
            for (name, line) in self.exported_names(file) {
                let Some(action) = self.export(file, &name) else { continue };
                endpoints.push(self.trace_action(&action, &name, Site { file, line }));
            }
        } else {
            for function in &module.inline_actions {
                let action = self.closure_in_module(file, function);
                endpoints.push(self.trace_action(&action, &function.name, Site { file, line: function.line }));
            }
        }
        endpoints
    }

    fn trace_action(&mut self, action: &Value, name: &str, site: Site) -> TracedEndpoint {
        let trace = self.request(site, |this| {
            this.trace.takes_input = match action.only() {
                Some(Shape::Function(closure)) => !closure.function.parameters.is_empty(),
                Some(Shape::Procedure(_)) => false,
                _ => true,
            };
            let arguments = ["input", "input2", "input3", "input4", "input5"].map(|name| this.input(name).into());
            this.run_and_respond(action, &arguments);
        });
        TracedEndpoint::at(EndpointKind::Action, "POST", name, site, trace)
    }

    fn file_named(&self, root: &str, stems: &[&str]) -> Option<FileId> {
        let is_it = |path: &str| {
            path.strip_prefix(root)
                .and_then(|name| name.rsplit_once('.'))
                .is_some_and(|(stem, _)| stems.contains(&stem))
        };
        self.sources.files.iter().position(|file| is_it(&file.path))
    }

    fn served_path(&mut self, route: &RouteFile<'_>) -> String {
        let configuration = self
            .file_named(route.root.trim_end_matches("src/"), &["next.config"])
            .and_then(|file| self.export(file, &"default".into()));
        let base = configuration.and_then(|configuration| configuration.own("basePath")?.text().cloned());
        format!("{}{}", base.unwrap_or_default(), route.path())
    }

    fn route_handlers(&mut self, file: FileId, route: &RouteFile<'_>) -> Vec<TracedEndpoint> {
        let (path, mut endpoints) = (self.served_path(route), Vec::new());
        for (method, line) in self.exported_names(file).into_iter().filter(|(name, _)| METHODS.contains(&&**name)) {
            let handler = self.export(file, &method).unwrap_or_else(Value::undefined);
            let trace = self.request(Site { file, line }, |this| {
                this.run_app_middleware(route, &method);
                let arguments = [
                    this.fetch_request(Value::of_text(&method), Some(&route.path())),
                    Object::of([("params", this.input("params").into())], None).into(),
                ];
                this.run_and_respond(&handler, &arguments);
            });
            endpoints.push(TracedEndpoint::at(EndpointKind::Route, &method, &path, Site { file, line }, trace));
        }
        endpoints
    }

    /// One handler takes every method, so a first run discovers which methods it tells apart.
    fn pages_handlers(&mut self, file: FileId, route: &RouteFile<'_>) -> Vec<TracedEndpoint> {
        let Some(handler) = self.export(file, &"default".into()).filter(|handler| handler.object().is_none()) else {
            return Vec::new();
        };
        let path = self.served_path(route);
        let site = Site { file, line: self.exported_names(file).get("default").copied().unwrap_or(1) };
        let mut trace = |method: Value| -> Trace {
            self.request(site, |this| {
                this.run_app_middleware(route, method.text().map_or("GET", |method| method));
                let mut arguments = this.node_arguments(method.clone());
                arguments.push(Native::Next(None).into());
                this.run_chain(&ChainStep::each(flatten_handlers(std::slice::from_ref(&handler)), &arguments));
            })
        };
        let for_any_method = trace(Opaque::named(UNKNOWN_METHOD).into());
        let named: Vec<&str> = METHODS
            .into_iter()
            .filter(|method| for_any_method.methods.contains(*method) && *method != "OPTIONS")
            .collect();
        if named.is_empty() {
            return vec![TracedEndpoint::at(EndpointKind::PagesApi, ANY_METHOD, &path, site, for_any_method)];
        }
        let mut endpoints: Vec<TracedEndpoint> = named
            .iter()
            .map(|method| {
                TracedEndpoint::at(EndpointKind::PagesApi, method, &path, site, trace(Value::of_text(method)))
            })
            .collect();
        // Other methods are an endpoint too, if they reach a query that no named method does.
        let otherwise = trace(Value::of_text(ANY_METHOD));
        let is_listed =
            |site: Site| endpoints.iter().flat_map(|named| &named.trace.accesses).any(|access| access.site == site);
        if otherwise.accesses.iter().any(|access| !is_listed(access.site)) {
            endpoints.push(TracedEndpoint::at(EndpointKind::PagesApi, ANY_METHOD, &path, site, otherwise));
        }
        endpoints
    }

    /// Without a `matcher`, middleware runs for every path.
    fn is_matched(&mut self, middleware: FileId, path: &str) -> bool {
        let configuration = self.export(middleware, &"config".into());
        let Some(matcher) = configuration.and_then(|configuration| configuration.own("matcher")) else { return true };
        let matchers = if matcher.text().is_some() { vec![matcher] } else { self.items_of(&matcher) };
        let mut sources = matchers.into_iter().map(|matcher| matcher.own("source").unwrap_or(matcher));
        sources.any(|source| source.text().is_some_and(|source| matches(source, path)))
    }

    /// Runs the application's `middleware.ts` or `proxy.ts`, if it applies to this path.
    fn run_app_middleware(&mut self, route: &RouteFile<'_>, method: &str) {
        let Some(file) = self.file_named(&route.root, &["middleware", "proxy"]) else { return };
        if !self.is_matched(file, &route.path()) {
            return;
        }
        let Some(middleware) =
            ["middleware", "proxy", "default"].iter().find_map(|name| self.export(file, &(*name).into()))
        else {
            return;
        };
        let (site, request) = (self.site, self.fetch_request(Value::of_text(method), Some(&route.path())));
        let result = self.call(&middleware, &[request]);
        let lets_it_through = |shape: &Shape| match shape {
            Shape::Opaque(response) if response.is_a_response() => &*response.name == "next",
            _ => true,
        };
        let checks = self.awaited(&result).filter(lets_it_through).checks();
        // The middleware's own queries happen on every request, so they say nothing about this endpoint.
        self.trace = Trace { trusted_headers: std::mem::take(&mut self.trace.trusted_headers), ..Trace::default() };
        (self.site, self.flow, self.checks) = (
            site,
            Flow::Live,
            if checks.is_some_and(OwnershipChecks::is_privileged) {
                OwnershipChecks::PRIVILEGED
            } else {
                OwnershipChecks::NONE
            },
        );
    }
}
