//! Models the request, response and context objects that a framework passes to a handler.

use std::rc::Rc;

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{GLOBAL, Native, Object, Opaque, Shape, Value, argument};
use crate::scan::name_heuristics::is_one_of;

pub fn response(name: &str, content: &Opaque) -> Value {
    Opaque { object_name: "Response".into(), rows: content.rows, is_truthy: true, ..Opaque::named(name) }.into()
}

/// Fields other than these were put there by the server, so they are trusted unless seen to come from the caller.
pub fn context<'n>(fields: impl IntoIterator<Item = (&'n str, Value)>) -> Object {
    Object::of(fields, Some(Opaque::session("").into()))
}

fn of_a_request(mut object: Object) -> Value {
    object.is_a_request = true;
    object.into()
}

impl Interpreter<'_> {
    /// Takes pairs of a field's name and the part of the request that the field gives.
    fn inputs<'n>(&mut self, fields: &[(&'n str, &str)]) -> Vec<(&'n str, Value)> {
        fields.iter().map(|(field, part)| (*field, self.input(part).into())).collect()
    }

    /// A Fetch API `Request`. Pass `pathname` where the code may branch on it.
    pub(super) fn fetch_request(&mut self, method: Value, pathname: Option<&str>) -> Value {
        let mut fields = self.inputs(&[
            ("json", "body"),
            ("formData", "body"),
            ("text", "body"),
            ("arrayBuffer", "body"),
            ("body", "body"),
            ("url", "query"),
            ("nextUrl", "query"),
            ("headers", "headers"),
            ("cookies", "cookies"),
        ]);
        fields.extend([("method", method), ("clone", Native::Clone.into())]);
        fields.extend(pathname.map(|path| {
            ("nextUrl", Object::of([("pathname", Value::of_text(path))], Some(self.input("query").into())).into())
        }));
        of_a_request(context(fields))
    }

    /// The `req` and `res` of Express and of `pages/api`.
    pub(super) fn node_arguments(&mut self, method: Value) -> Vec<Value> {
        let mut fields = self.inputs(&[
            ("params", "params"),
            ("param", "params"),
            ("query", "query"),
            ("url", "query"),
            ("body", "body"),
            ("rawBody", "body"),
            ("headers", "headers"),
            ("get", "headers"),
            ("header", "headers"),
            ("cookies", "cookies"),
        ]);
        fields.extend(
            ["path", "originalUrl", "baseUrl", "ip", "hostname", "file", "files", "socket"]
                .map(|name| (name, Value::unknown())),
        );
        fields.push(("method", method));
        let files = ["sendFile", "download"]
            .map(|name| (name, Opaque { package: Some("fs".into()), ..Opaque::named(name) }.into()));
        let own = files.into_iter().chain([("locals", context([]).into()), ("headersSent", Value::unknown())]);
        let response = Object::of(own, Some(Native::Respond { chains: true }.into()));
        vec![of_a_request(context(fields)), of_a_request(response)]
    }

    pub(super) fn hono_context(&mut self, method: &str) -> Value {
        let mut fields = self.inputs(&[
            ("param", "params"),
            ("query", "query"),
            ("queries", "query"),
            ("url", "query"),
            ("header", "headers"),
            ("json", "body"),
            ("parseBody", "body"),
            ("formData", "body"),
            ("text", "body"),
        ]);
        let validated = Object::of(
            self.inputs(&[
                ("json", "body"),
                ("form", "body"),
                ("param", "params"),
                ("query", "query"),
                ("header", "headers"),
                ("cookie", "cookies"),
            ]),
            None,
        );
        let raw = self.fetch_request(Value::of_text(method), None);
        fields.extend([
            ("method", Value::of_text(method)),
            ("raw", raw),
            ("valid", Native::Get(Rc::new(validated)).into()),
        ]);
        let variables = Rc::new(context([]));
        let own = [
            ("req", of_a_request(Object::of(fields, Some(Value::unknown())))),
            ("get", Native::Get(variables.clone()).into()),
            ("set", Native::Set(variables.clone()).into()),
            ("var", Shape::Object(variables).into()),
            ("env", Opaque::named("env").into()),
            ("res", Value::unknown()),
        ];
        of_a_request(Object::of(own, Some(Native::Respond { chains: false }.into())))
    }

    pub fn call_native(&mut self, native: &Native, receiver: Option<&Value>, arguments: &[Value]) -> Value {
        let first = argument(arguments, 0);
        match native {
            Native::Next(context) => {
                if let Some((context, added)) = context.as_ref().zip(first.own("ctx")) {
                    self.spread(context, &added);
                }
                // Express treats any argument of `next` as an error.
                let continues = self.is_live() && (context.is_some() || first.shapes().any(Shape::is_nothing));
                let checks = self.checks_with(self.guards.checks_on_passing());
                self.trace.checks_at_next.extend(continues.then_some(checks));
                response("next", &Opaque::default())
            }
            Native::Respond { chains } => {
                arguments.iter().for_each(|content| self.disclose(content));
                receiver.filter(|_| *chains).cloned().unwrap_or_else(|| response("json", &Opaque::default()))
            }
            Native::Get(object) => self.index(&Shape::Object(object.clone()).into(), &first),
            Native::Set(object) => {
                self.assign(&Shape::Object(object.clone()).into(), &first, &argument(arguments, 1));
                Value::undefined()
            }
            Native::Clone => receiver.cloned().unwrap_or_else(Value::unknown),
            Native::Resolve(results) => {
                results.value.replace(Value::any_of([results.get(), first.with_checks(self.checks)]));
                Value::undefined()
            }
            Native::Delegate(procedures) => {
                self.trace.delegates = true;
                self.trace.served_router = procedures.as_ref().map(|router| router.id).or(self.trace.served_router);
                Value::unknown()
            }
        }
    }

    pub(super) fn call_request_helper(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        Some(match (callee.package.as_deref()?, &*callee.name) {
            _ if self.is_loading() => return None,
            ("next/navigation", name)
                if is_one_of(name, "redirect permanentRedirect notFound forbidden unauthorized") =>
            {
                self.assume(None);
                Value::never()
            }
            ("next/headers", part @ ("headers" | "cookies")) => self.input(part).into(),
            ("hono/cookie", "getCookie") => {
                let cookies = self.input("cookies");
                self.call_external(&cookies, arguments.get(1..)?)
            }
            (GLOBAL | "next/server", name)
                if name.ends_with("Response") || callee.object_name.ends_with("Response") =>
            {
                response(name, &self.taint_of_all(arguments))
            }
            _ => return None,
        })
    }
}
