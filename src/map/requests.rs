//! Fills an operation's parameters from `matrix`. No id is invented, so a route that lacks a value is skipped.

use indexmap::IndexSet;

use super::supplied::Supplied;
use super::variables::RouteVariables;
use crate::api::{Destination, Location, Operation, Parameter, RequestTemplate, header_fields};
use crate::error::{Error, Result};
use crate::ledger::{Route, Skip};
use crate::suite::{Declaration, Fields, Matrix, Request, Specimen, Template, Values, is_sendable_path};
use crate::text::normalised;

pub struct RouteBuilder<'s> {
    declaration: &'s Declaration,
    values: &'s Values,
    pub variables: RouteVariables,
}

pub struct FilledRoute {
    pub route: Route,
    /// What each identity sends. This is empty if all of them send the route's own request.
    pub by_identity: Vec<Request>,
}

impl<'s> RouteBuilder<'s> {
    pub fn new(declaration: &'s Declaration, values: &'s Values) -> Self {
        Self { declaration, values, variables: RouteVariables::of(&declaration.matrix, values) }
    }

    pub fn route(&mut self, operation: &Operation, specimen: Option<&Specimen>) -> Result<FilledRoute> {
        let (declaration, values) = (self.declaration, self.values);
        let supplied = |parameter: Parameter<'_>| Supplied::of(parameter, declaration, values);
        let value_of = |parameter: Parameter<'_>| declaration.matrix.value_for(parameter, specimen);
        let template = operation.request.without(|parameter| match supplied(parameter) {
            Supplied::ByNobody => false,
            Supplied::BySome(_) => value_of(parameter).is_none(),
            Supplied::Fully => true,
        });
        let missing: IndexSet<&str> =
            template.parameters().filter(|parameter| value_of(*parameter).is_none()).map(|it| it.name).collect();
        let name = &operation.name;
        let mut route = Route {
            subject: normalised(&specimen.map_or(name.to_string(), |specimen| format!("{name} [{}]", specimen.label))),
            operation: name.clone(),
            security: operation.security,
            request: Request {
                method: template.method.as_str().into(),
                path: Template::literal(&template.request_path),
                origin: template.destination.origin().cloned(),
                denied_when: None,
                served_when: None,
                ..Request::get_base_url()
            },
            skipped: None,
        };
        if missing.is_empty() {
            route.request.path = path(&template, |parameter| value_of(parameter).cloned());
        }
        route.skipped = match &template.destination {
            Destination::Undeclared(server) => Some(Skip::NoOrigin { server: server.clone() }),
            _ if !missing.is_empty() => {
                Some(Skip::NoValue { parameters: missing.into_iter().map(str::to_owned).collect() })
            }
            _ => (!is_sendable_path(route.request.path.as_written())).then_some(Skip::UnsafePath),
        };
        if route.skipped.is_some() {
            return Ok(FilledRoute { route, by_identity: Vec::new() });
        }

        let mut in_headers = Vec::new();
        for parameter in template.header_parameters() {
            let value = value_of(parameter).expect("no value is missing");
            in_headers.push((parameter, supplied(parameter), self.header_value(parameter, value, specimen)?));
        }
        let headers = |wanted: &dyn Fn(&Supplied) -> bool| {
            let chosen = in_headers.iter().filter(|(_, supplied, _)| wanted(supplied));
            let fields = header_fields(chosen.map(|(parameter, _, value)| (*parameter, value.as_written().to_owned())));
            fields.into_iter().map(|(name, value)| (name, parsed(&value))).collect::<Fields>()
        };
        route.request.headers = headers(&|supplied| *supplied == Supplied::ByNobody);
        let sent_path =
            path(&template, |parameter| Some(self.variables.for_url(parameter, value_of(parameter)?, values)));
        let of_identity = |identity: usize| Request {
            path: sent_path.clone(),
            headers: headers(&|supplied| !supplied.by(identity)),
            ..route.request.clone()
        };
        let differs = sent_path != route.request.path || in_headers.iter().any(|(_, it, _)| *it != Supplied::ByNobody);
        let by_identity =
            if differs { (0..declaration.identities.len()).map(of_identity).collect() } else { Vec::new() };
        Ok(FilledRoute { route, by_identity })
    }

    fn header_value(&mut self, parameter: Parameter<'_>, value: &Template, of: Option<&Specimen>) -> Result<Template> {
        let spelled = parsed(&Matrix::spelled(value.as_written(), parameter.location));
        let breaks_out = |it: char| it.is_control() || (it == ';' && parameter.location == Location::Cookie);
        if self.values.fill(&spelled).expose().contains(breaks_out) {
            return Err(Error::new(
                format!("the matrix value for `{}` cannot be sent in a header", parameter.name),
                "remove any line break or other control character from it, and write a cookie's semicolon as %3B",
            ));
        }
        let own = of.filter(|specimen| specimen.values.keys().any(|name| parameter.is_named(name)));
        Ok(self.variables.for_header(parameter, &spelled, own.map(|specimen| &*specimen.label), self.values))
    }
}

fn path(template: &RequestTemplate, mut value_of: impl FnMut(Parameter<'_>) -> Option<Template>) -> Template {
    parsed(&template.path_with(|parameter| {
        Matrix::spelled(value_of(parameter).expect("no value is missing").as_written(), parameter.location)
    }))
}

fn parsed(written: &str) -> Template {
    Template::parse(written).expect("each value is a template, and the text around it has no reference")
}
