//! Records what the modules put on Express's and Hono's routers as they load.

mod paths;
mod routes;

use std::rc::Rc;

use super::METHODS;
use crate::scan::files::{FileId, Site};
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::known_names;
use crate::scan::js::source::syntax::Pattern;
use crate::scan::js::value::{Layer, LayerRole, Native, Opaque, Router, Shape, Value};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::{EndpointKind, TracedEndpoint, UNKNOWN_PART};
use crate::text::Name;
use paths::{as_openapi, joined, paths_in};

fn is_a_method(verb: &str) -> bool {
    METHODS.contains(&&*verb.to_uppercase())
}

fn takes_a_router(parameter: &Pattern) -> bool {
    matches!(parameter, Pattern::Name(name) if is_one_of(name, "app router server api routes"))
}

impl Router {
    fn put(&self, role: &LayerRole, paths: &[String], handlers: &[Value], site: Site) {
        let layer = |path: &String| Layer {
            role: role.clone(),
            path: joined(&self.base, path),
            handlers: handlers.to_vec(),
            site,
        };
        self.layers.borrow_mut().extend(paths.iter().map(layer));
    }

    /// In Hono, a chained call without a path takes the path of the call before it.
    fn implied_path(&self) -> String {
        let layers = self.layers.borrow();
        let before = layers.last().filter(|_| self.kind == EndpointKind::Hono);
        before.and_then(|layer| layer.path.strip_prefix(&self.base)).unwrap_or_default().to_owned()
    }
}

impl Interpreter<'_> {
    fn new_router(&mut self, kind: EndpointKind) -> Value {
        let router = Rc::new(Router { kind, site: self.site, base: String::new(), layers: Rc::default() });
        self.registry.routers.push(router.clone());
        Shape::Router(router).into()
    }

    pub(super) fn call_router_library(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        let package = callee.package_name();
        if package.starts_with("hono/") && arguments.iter().any(|app| matches!(app.only(), Some(Shape::Router(_)))) {
            return Some(Native::Delegate(None).into());
        }
        match (package, &*callee.name, arguments) {
            _ if !self.is_loading() => None,
            ("express", "express" | "Router" | "default", _) | ("express-promise-router", ..) => {
                Some(self.new_router(EndpointKind::Express))
            }
            (_, "Hono" | "OpenAPIHono" | "createApp", _) if package.contains("hono") => {
                Some(self.new_router(EndpointKind::Hono))
            }
            (_, "createRoute", [route]) => Some(route.clone()),
            (_, verb, [path, .., handler])
                if handler.is_a_function()
                    && is_a_method(verb)
                    && !known_names::has_other_queries(package)
                    && !package.contains("msw") =>
            {
                let path = paths_in(path)?.pop().filter(|path| path.starts_with('/'))?;
                let reason = format!("it is on an unknown router{}", callee.package_suffix());
                let endpoint = TracedEndpoint::unknown(
                    EndpointKind::Express,
                    &verb.to_uppercase(),
                    &as_openapi(&path),
                    self.site,
                    reason,
                );
                self.registry.on_unknown_routers.push(endpoint);
                None
            }
            _ => None,
        }
    }

    pub fn call_router(&mut self, router: &Rc<Router>, method: &Name, arguments: &[Value]) -> Value {
        if let ("get", [name]) = (&**method, arguments)
            && let Some(setting) =
                name.text().filter(|name| &***name == "env").and_then(|name| self.setting(&Opaque::named("env"), name))
        {
            return setting.into();
        }
        if !self.is_loading() {
            return if is_one_of(method, "fetch request handle") {
                self.call_native(&Native::Delegate(None), None, &[])
            } else {
                Opaque::named(method).into()
            };
        }
        let is_an_unknown_path =
            arguments.len() > 1 && &**method != "use" && arguments[0].opaques().any(|path| !path.is_a_call_result);
        let given =
            arguments.first().and_then(paths_in).or_else(|| is_an_unknown_path.then(|| vec![UNKNOWN_PART.to_owned()]));
        let handlers = &arguments[usize::from(given.is_some())..];
        let put = |role: LayerRole, paths: &[String], handlers: &[Value]| router.put(&role, paths, handlers, self.site);
        let text_of = |options: &Value, key: &str| options.own(key)?.text().cloned();
        match (&**method, given) {
            ("basePath" | "route", Some(paths)) if handlers.is_empty() => {
                let view = Router { base: joined(&router.base, &paths[0]), ..(**router).clone() };
                return Shape::Router(Rc::new(view)).into();
            }
            ("use" | "route" | "mount", paths) => {
                let everywhere = if router.kind == EndpointKind::Hono { "*" } else { "" };
                put(LayerRole::Use, &paths.unwrap_or_else(|| vec![everywhere.to_owned()]), handlers);
            }
            ("param", Some(names)) => {
                for name in names {
                    put(LayerRole::Parameter(name.into()), &[String::new()], handlers);
                }
            }
            ("on", Some(methods))
                if router.kind == EndpointKind::Hono
                    && let [paths, handlers @ ..] = handlers =>
            {
                for method in methods {
                    put(LayerRole::Route(method.to_uppercase()), &paths_in(paths).unwrap_or_default(), handlers);
                }
            }
            ("openapi", None)
                if let [route, handler, ..] = arguments
                    && let Some((method, path)) = text_of(route, "method").zip(text_of(route, "path")) =>
            {
                let handlers = Vec::from_iter(route.own("middleware").into_iter().chain([handler.clone()]));
                put(LayerRole::Route(method.to_uppercase()), &[path.to_string()], &handlers);
            }
            (verb, paths) if !handlers.is_empty() && (verb == "all" || is_a_method(verb)) => {
                put(
                    LayerRole::Route(verb.to_uppercase()),
                    &paths.unwrap_or_else(|| vec![router.implied_path()]),
                    handlers,
                );
            }
            ("get", _) => return Value::unknown(),
            _ => {}
        }
        Shape::Router(router.clone()).into()
    }

    /// Factories that create their own router run first, because they may call those that take one.
    pub(super) fn call_router_factories(&mut self, files: &[FileId]) {
        let sources = self.sources;
        let factories_in = |file: FileId| {
            sources.files[file].module.router_factories.iter().rev().map(move |function| (file, function))
        };
        let mut factories: Vec<_> = files.iter().copied().flat_map(factories_in).collect();
        factories.sort_by_key(|(_, function)| function.parameters.iter().any(takes_a_router));
        for (file, function) in factories {
            let kind = self.registry.routers.first().map(|router| router.kind);
            self.call_unless_called(file, function, |this, parameter| {
                kind.filter(|_| takes_a_router(parameter)).map_or_else(Value::unknown, |kind| this.new_router(kind))
            });
        }
    }
}
