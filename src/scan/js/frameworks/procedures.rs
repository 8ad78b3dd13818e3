//! Finds tRPC's procedures, and the server actions that a library such as next-safe-action builds in the same way.

use std::rc::Rc;

use super::middleware::{ChainStep, flatten_handlers};
use super::requests::context;
use crate::scan::files::Site;
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Native, Object, Opaque, Procedure, ProcedureRouter, Shape, Value};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::{EndpointKind, TracedEndpoint};

const MAX_ROUTER_DEPTH: usize = 16;
const MAX_MEMBERS: usize = 20_000;

fn routers_in(value: &Value) -> impl Iterator<Item = &Rc<ProcedureRouter>> {
    value.shapes().filter_map(|shape| if let Shape::ProcedureRouter(router) = shape { Some(router) } else { None })
}

/// The routers that were found inside another, and the number of members seen so far.
#[derive(Default)]
struct Visited {
    routers: Vec<*const ProcedureRouter>,
    members: usize,
}

/// Lists a router's procedures by their dotted names. An unknown member, or a router past a limit, is listed too.
fn leaves(
    name: &str,
    value: &Value,
    around: &[&Shape],
    site: Site,
    visited: &mut Visited,
) -> Vec<(String, Shape, Site)> {
    let mut of = |shape: &Shape| {
        let may_open = around.is_empty() || (around.len() < MAX_ROUTER_DEPTH && visited.members < MAX_MEMBERS);
        let (members, site) = match shape {
            Shape::ProcedureRouter(router) if may_open => {
                visited.routers.extend((!around.is_empty()).then_some(Rc::as_ptr(router)));
                (router.members.clone(), router.site)
            }
            Shape::Object(nested) if may_open && !shape.is_among(around) => (nested.entries(), site),
            leaf => return Vec::from_iter((!leaf.is_constant()).then(|| (name.to_owned(), leaf.clone(), site))),
        };
        let inside = [around, &[shape]].concat();
        visited.members += members.len();
        members
            .iter()
            .flat_map(|(key, member)| leaves(format!("{name}.{key}").trim_matches('.'), member, &inside, site, visited))
            .collect()
    };
    value.shapes().flat_map(&mut of).collect()
}

impl Interpreter<'_> {
    pub(super) fn call_procedure_library(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        let (package, first) = (callee.package.as_deref()?, arguments.first()?);
        if let Some(router) = first.own("router").and_then(|router| routers_in(&router).next().cloned()) {
            let handler = Native::Delegate(Some(router));
            return Some(if callee.name.starts_with("create") {
                handler.into()
            } else {
                self.call_native(&handler, None, &[])
            });
        }
        let is_trpc = package.starts_with("@trpc/server") || callee.is_unresolved;
        let is_callable = first.is_a_function()
            || first.opaques().any(|handler| handler.is_unresolved || !handler.wrapped_functions.is_empty());
        let is_of_actions = callee.is_unresolved || package.contains("action") || package.contains("zsa");
        let ends_a_procedure = (is_trpc && is_one_of(&callee.name, "query mutation subscription"))
            || (is_of_actions && is_one_of(&callee.name, "action stateAction handler"));
        let site = self.site;
        let members = match &*callee.name {
            _ if !self.is_loading() => return None,
            "create" if is_trpc => {
                self.registry.uses_superjson |= first.own("transformer").is_some();
                return None;
            }
            _ if is_callable && ends_a_procedure => {
                let steps = flatten_handlers(&callee.wrapped_functions).into_iter().chain([first.clone()]).collect();
                return Some(Shape::Procedure(Rc::new(Procedure { kind: callee.name.clone(), steps, site })).into());
            }
            "router" | "createTRPCRouter" if is_trpc => first.object()?.entries(),
            "mergeRouters" if is_trpc => arguments.iter().map(|router| ("".into(), router.clone())).collect(),
            _ => return None,
        };
        let router = Rc::new(ProcedureRouter { id: self.registry.procedures.len(), members, site });
        self.registry.procedures.push(router.clone());
        Some(Shape::ProcedureRouter(router).into())
    }

    pub fn call_procedure(&mut self, procedure: &Procedure, input: Value) -> Value {
        let ctx = Rc::new(context([]));
        let inputs = ["input", "parsedInput", "clientInput", "rawInput", "getRawInput", "bindArgsParsedInputs"]
            .map(|name| (name, input.clone()));
        let others = [
            ("ctx", Shape::Object(ctx.clone()).into()),
            ("next", Native::Next(Some(ctx)).into()),
            ("type", Shape::Text(procedure.kind.clone()).into()),
        ];
        let options = Value::from(Object::of(inputs.into_iter().chain(others), Some(Value::unknown())));
        self.run_chain(&ChainStep::each(procedure.steps.clone(), &[options]))
    }

    /// `mounts` are the HTTP endpoints, any of which may serve a router.
    pub(super) fn procedure_endpoints(&mut self, mounts: &[TracedEndpoint]) -> Vec<TracedEndpoint> {
        let (routers, mut visited) = (std::mem::take(&mut self.registry.procedures), Visited::default());
        let all: Vec<_> = routers
            .iter()
            .map(|router| {
                (router, leaves("", &Shape::ProcedureRouter(router.clone()).into(), &[], router.site, &mut visited))
            })
            .collect();
        let mut endpoints = Vec::new();
        for (router, leaves) in all.into_iter().filter(|(router, _)| !visited.routers.contains(&Rc::as_ptr(router))) {
            let serves_it = |mount: &&TracedEndpoint| mount.trace.served_router == Some(router.id);
            let base = mounts
                .iter()
                .find(serves_it)
                .map(|mount| mount.path.split(['{', '*']).next().unwrap_or_default().trim_end_matches('/'));
            for (name, leaf, site) in leaves {
                let Shape::Procedure(procedure) = leaf else {
                    let reason =
                        "it is a procedure or a router whose source was not found, or that is nested past a limit"
                            .to_owned();
                    endpoints.push(TracedEndpoint::unknown(EndpointKind::Trpc, "POST", &name, site, reason));
                    continue;
                };
                let trace = self.request(procedure.site, |this| {
                    let input = this.input("input").into();
                    let result = this.call_procedure(&procedure, input);
                    this.disclose(&result);
                });
                let method = if &*procedure.kind == "mutation" { "POST" } else { "GET" };
                endpoints.push(TracedEndpoint {
                    url: base.map(|base| format!("{base}/{name}")),
                    ..TracedEndpoint::at(EndpointKind::Trpc, method, &name, procedure.site, trace)
                });
            }
        }
        endpoints
    }
}
