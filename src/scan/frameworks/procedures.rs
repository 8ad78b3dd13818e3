//! Finds tRPC's procedures, and the server actions that a library such as next-safe-action builds in the same way.

use std::rc::Rc;

use super::chain::{Link, unwrapped};
use super::natives::context;
use super::{Found, Kind, Native};
use crate::scan::machine::Machine;
use crate::scan::machine::heap::Object;
use crate::scan::machine::opaque::Opaque;
use crate::scan::machine::value::{Shape, Value};
use crate::scan::source::Site;
use crate::scan::words;
use crate::text::Name;

const MAX_DEPTH: usize = 16;
const MAX_MEMBERS: usize = 20_000;

pub struct Procedure {
    /// `query`, `mutation` or `action`.
    kind: Name,
    /// The procedure's middleware, followed by its resolver.
    steps: Vec<Value>,
    site: Site,
}

/// A tRPC router. A router that was merged into it is a member with an empty name.
pub struct Procedures {
    members: Vec<(Name, Value)>,
    site: Site,
}

fn routers_in(value: &Value) -> impl Iterator<Item = &Rc<Procedures>> {
    value.shapes().filter_map(|shape| if let Shape::Procedures(router) = shape { Some(router) } else { None })
}

/// The routers that were found inside another, and the number of members seen so far.
#[derive(Default)]
struct Passed {
    routers: Vec<*const Procedures>,
    members: usize,
}

/// Lists a router's procedures by their dotted names. An unknown member, or a router past a limit, is listed too.
fn leaves(name: &str, value: &Value, around: &[&Shape], site: Site, passed: &mut Passed) -> Vec<(String, Shape, Site)> {
    let mut of = |shape: &Shape| {
        let may_open = around.is_empty() || (around.len() < MAX_DEPTH && passed.members < MAX_MEMBERS);
        let (members, site) = match shape {
            Shape::Procedures(router) if may_open => {
                passed.routers.extend((!around.is_empty()).then_some(Rc::as_ptr(router)));
                (router.members.clone(), router.site)
            }
            Shape::Object(nested) if may_open && !shape.is_among(around) => (nested.entries(), site),
            leaf => return Vec::from_iter((!leaf.is_constant()).then(|| (name.to_owned(), leaf.clone(), site))),
        };
        let inside = [around, &[shape]].concat();
        passed.members += members.len();
        members
            .iter()
            .flat_map(|(key, member)| leaves(format!("{name}.{key}").trim_matches('.'), member, &inside, site, passed))
            .collect()
    };
    value.shapes().flat_map(&mut of).collect()
}

impl Machine<'_> {
    pub(super) fn call_about_procedures(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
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
            || first.opaques().any(|handler| handler.is_unresolved || !handler.carried.is_empty());
        let is_of_actions = callee.is_unresolved || package.contains("action") || package.contains("zsa");
        let ends_a_procedure = (is_trpc && words::is(&callee.name, "query mutation subscription"))
            || (is_of_actions && words::is(&callee.name, "action stateAction handler"));
        let site = self.site;
        let members = match &*callee.name {
            _ if !self.is_loading() => return None,
            "create" if is_trpc => {
                self.registry.uses_superjson |= first.own("transformer").is_some();
                return None;
            }
            _ if is_callable && ends_a_procedure => {
                let steps = unwrapped(&callee.carried).into_iter().chain([first.clone()]).collect();
                return Some(Shape::Procedure(Rc::new(Procedure { kind: callee.name.clone(), steps, site })).into());
            }
            "router" | "createTRPCRouter" if is_trpc => first.object()?.entries(),
            "mergeRouters" if is_trpc => arguments.iter().map(|router| ("".into(), router.clone())).collect(),
            _ => return None,
        };
        let router = Rc::new(Procedures { members, site });
        self.registry.procedures.push(router.clone());
        Some(Shape::Procedures(router).into())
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
        self.run_chain(&Link::each(procedure.steps.clone(), &[options]))
    }

    /// `mounts` are the HTTP endpoints, any of which may serve a router.
    pub(super) fn procedure_endpoints(&mut self, mounts: &[Found]) -> Vec<Found> {
        let (routers, mut passed) = (std::mem::take(&mut self.registry.procedures), Passed::default());
        let all: Vec<_> = routers
            .iter()
            .map(|router| {
                (router, leaves("", &Shape::Procedures(router.clone()).into(), &[], router.site, &mut passed))
            })
            .collect();
        let mut found = Vec::new();
        for (router, leaves) in all.into_iter().filter(|(router, _)| !passed.routers.contains(&Rc::as_ptr(router))) {
            let serves_it =
                |mount: &&Found| mount.trace.procedures.as_ref().is_some_and(|served| Rc::ptr_eq(served, router));
            let base = mounts
                .iter()
                .find(serves_it)
                .map(|mount| mount.path.split(['{', '*']).next().unwrap_or_default().trim_end_matches('/'));
            for (name, leaf, site) in leaves {
                let Shape::Procedure(procedure) = leaf else {
                    let reason =
                        "it is a procedure or a router whose source was not found, or that is nested past a limit"
                            .to_owned();
                    found.push(Found::unknown(Kind::Trpc, "POST", &name, site, reason));
                    continue;
                };
                let trace = self.request(procedure.site, |this| {
                    let input = this.input("input").into();
                    let result = this.call_procedure(&procedure, input);
                    this.disclose(&result);
                });
                let method = if &*procedure.kind == "mutation" { "POST" } else { "GET" };
                found.push(Found {
                    url: base.map(|base| format!("{base}/{name}")),
                    ..Found::at(Kind::Trpc, method, &name, procedure.site, trace)
                });
            }
        }
        found
    }
}
