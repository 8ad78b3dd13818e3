//! Walks the mounted routers, and traces each route behind its middleware.

use std::rc::Rc;

use super::paths::{REGEX_SLASH, as_openapi, joined, segments};
use crate::scan::js::frameworks::middleware::{ChainStep, flatten_handlers};
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Layer, LayerRole, Native, Router, Shape, Value};
use crate::scan::trace::{ANY_METHOD, EndpointKind, TracedEndpoint};

const MAX_MOUNT_DEPTH: usize = 16;
/// A router's layers count once for each place where it is mounted.
const MAX_LAYERS: usize = 20_000;

fn routers_in(value: &Value) -> impl Iterator<Item = &Rc<Router>> {
    value.shapes().filter_map(|shape| if let Shape::Router(router) = shape { Some(router) } else { None })
}

/// Express recognizes an error handler by its four parameters.
fn handles_errors(step: &Value) -> bool {
    step.closure().is_some_and(|closure| closure.function.parameters.len() == 4)
}

impl Router {
    /// Calling a factory speculatively may create a copy of a mounted router. The copy counts as the same router.
    fn is_same(&self, other: &Self) -> bool {
        let layers_of =
            |router: &Self| Vec::from_iter(router.layers.borrow().iter().map(|layer| (layer.site, layer.path.clone())));
        Rc::ptr_eq(&self.layers, &other.layers) || (self.site == other.site && layers_of(self) == layers_of(other))
    }
}

impl Layer {
    fn is_of_a_parameter(&self) -> bool {
        matches!(self.role, LayerRole::Parameter(_))
    }

    fn is_in_front_of(&self, path: &str, kind: EndpointKind) -> bool {
        if let LayerRole::Parameter(name) = &self.role {
            return as_openapi(path).contains(&format!("{{{name}}}"));
        }
        let mut route = segments(path);
        let starts_alike = segments(&self.path)
            .take_while(|part| !part.contains('*'))
            .all(|part| route.next().is_some_and(|other| part == other || part.starts_with(':')));
        let is_a_prefix = self.path.contains('*') || (self.role == LayerRole::Use && kind == EndpointKind::Express);
        starts_alike && (is_a_prefix || route.next().is_none())
    }
}

impl Interpreter<'_> {
    pub fn router_endpoints(&mut self) -> Vec<TracedEndpoint> {
        let routers = std::mem::take(&mut self.registry.routers);
        let mut mounted = Vec::new();
        for layer in routers.iter().flat_map(|router| router.layers.borrow().clone()) {
            mounted.extend(flatten_handlers(&layer.handlers).iter().flat_map(routers_in).cloned());
        }
        let mut endpoints = Vec::new();
        for root in routers.iter().filter(|router| !mounted.iter().any(|inner| inner.is_same(router))) {
            self.trace_routes(root, "", Vec::new(), &[], &mut endpoints);
        }
        endpoints
    }

    fn trace_routes(
        &mut self,
        router: &Router,
        prefix: &str,
        mut in_front: Vec<Layer>,
        around: &[&Router],
        endpoints: &mut Vec<TracedEndpoint>,
    ) {
        let around = &[around, &[router]].concat();
        let layers = router.layers.borrow().clone();
        self.registry.layers_traced += layers.len();
        in_front.extend(layers.iter().filter(|layer| layer.is_of_a_parameter()).cloned());
        for layer in layers {
            let layer =
                Layer { path: joined(prefix, &layer.path), handlers: flatten_handlers(&layer.handlers), ..layer };
            match &layer.role {
                LayerRole::Parameter(_) => {}
                LayerRole::Route(method) => {
                    endpoints.push(self.trace_route(router.kind, method, &layer, &in_front));
                    in_front.extend((method == ANY_METHOD).then(|| layer.clone()));
                }
                LayerRole::Use => self.trace_mount(router.kind, &layer, &mut in_front, around, endpoints),
            }
        }
    }

    /// Each argument of `use` is a router, or else middleware for the routes that follow.
    fn trace_mount(
        &mut self,
        kind: EndpointKind,
        mount: &Layer,
        in_front: &mut Vec<Layer>,
        around: &[&Router],
        endpoints: &mut Vec<TracedEndpoint>,
    ) {
        for (index, handler) in mount.handlers.iter().enumerate() {
            let is_in_a_routers_place = mount.path != "/" && index + 1 == mount.handlers.len();
            let unknown =
                |reason| TracedEndpoint::unknown(kind, ANY_METHOD, &as_openapi(&mount.path), mount.site, reason);
            match handler.only() {
                Some(Shape::Native(_)) => endpoints.push(self.trace_route(kind, ANY_METHOD, mount, &[])),
                Some(Shape::Opaque(unresolved)) if unresolved.is_unresolved && is_in_a_routers_place => {
                    endpoints.push(unknown(format!("the router `{}` was not found", unresolved.name)));
                }
                _ if routers_in(handler).next().is_none() => {
                    in_front.push(Layer { handlers: vec![handler.clone()], ..mount.clone() })
                }
                _ => {
                    for inner in routers_in(handler) {
                        if around.iter().any(|outer| Rc::ptr_eq(&outer.layers, &inner.layers)) {
                            endpoints.push(unknown("its router is mounted in itself".to_owned()));
                        } else if around.len() >= MAX_MOUNT_DEPTH || self.registry.layers_traced >= MAX_LAYERS {
                            let limits = format!("{MAX_MOUNT_DEPTH} levels or {MAX_LAYERS} routes and middleware");
                            endpoints.push(unknown(format!("its router lies past the limit of {limits}")));
                        } else {
                            self.trace_routes(inner, &mount.path, in_front.clone(), around, endpoints);
                        }
                    }
                }
            }
        }
    }

    fn trace_route(&mut self, kind: EndpointKind, method: &str, route: &Layer, in_front: &[Layer]) -> TracedEndpoint {
        let mut layers = Vec::from_iter(in_front.iter().filter(|layer| layer.is_in_front_of(&route.path, kind)));
        layers.sort_by_key(|layer| layer.is_of_a_parameter());
        layers.push(route);
        let trace = self.request(route.site, |this| {
            let mut arguments = match kind {
                EndpointKind::Hono => vec![this.hono_context(method)],
                _ => this.node_arguments(Value::of_text(method)),
            };
            arguments.push(Native::Next(None).into());
            let chain = Vec::from_iter(layers.iter().flat_map(|layer| this.steps_of(layer, arguments.clone())));
            let result = this.run_chain(&chain);
            if kind == EndpointKind::Hono {
                this.disclose(&result);
            }
        });
        let endpoints = TracedEndpoint::at(kind, method, &as_openapi(&route.path), route.site, trace);
        TracedEndpoint { url: endpoints.url.filter(|_| !route.path.contains([REGEX_SLASH, '*'])), ..endpoints }
    }

    fn steps_of(&mut self, layer: &Layer, mut arguments: Vec<Value>) -> Vec<ChainStep> {
        let mut steps = flatten_handlers(&layer.handlers);
        match &layer.role {
            LayerRole::Parameter(name) => arguments.push(self.input(&format!("params.{name}")).into()),
            _ => steps.retain(|step| !handles_errors(step)),
        }
        ChainStep::each(steps, &arguments)
    }
}
