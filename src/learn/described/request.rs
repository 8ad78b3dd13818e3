//! Builds the request for a route: its path from a binding, and its other parameters and its payload from schemas.

use foldhash::HashMap;
use serde_json::Value;

use super::binding::{Binding, Fill};
use super::built::{Built, as_text, key_variable};
use super::explorer::Explorer;
use super::fields::Fields;
use super::gap::Gap;
use crate::api::{Encoding, Input, Location, Parameter, header_fields};
use crate::learn::sample::{Builder, Leaf, Shape, Variant};
use crate::learn::words;
use crate::map::Supplied;
use crate::suite::{
    FormPart, MARKER, Matrix, PartContent, Payload, Request, Template, UNIQUE, encode_path_segment, is_reading_method,
    is_sendable_path, map_json_templates,
};

fn template(written: &str) -> Template {
    Template::parse(written).unwrap_or_else(|_| Template::literal(written))
}

impl Explorer<'_> {
    /// Builds the first variant of a request that creates nothing.
    pub fn build(&self, position: usize, binding: &Binding) -> Result<Built, Gap> {
        self.build_with(self.supplies.body(position), position, binding, &Variant::default(), false)
    }

    /// Without a `body`, one is generated.
    pub fn build_with(
        &self,
        body: Option<&Value>,
        position: usize,
        binding: &Binding,
        variant: &Variant,
        creates: bool,
    ) -> Result<Built, Gap> {
        let route = &self.routes[position];
        let (mut fields, mut properties) = (Fields::new(self, position, binding, creates), HashMap::default());
        let is_sent_anyway =
            |it: Parameter<'_>| Supplied::of(it, &self.suite.declaration, &self.suite.values) == Supplied::Fully;
        let described = route.operation.request.without(is_sent_anyway);

        let (mut fills, mut in_the_path) = (binding.fills.iter(), HashMap::<String, String>::default());
        let mut path = described.path_with(|parameter| match route.options.iter().find(|it| it.0 == parameter.name) {
            Some((_, option)) => option.clone(),
            None if matches!(parameter.location, Location::Segment | Location::Segments) => match fills.next() {
                Some(Fill::Key(key)) => {
                    in_the_path.insert(parameter.name.to_owned(), key_variable(fields.keys.len()));
                    fields.reference(*key)
                }
                Some(Fill::Written(written)) => Matrix::spelled(written, parameter.location),
                None => String::new(),
            },
            None => self.parameter(&mut fields, parameter, variant).unwrap_or_else(|| fields.lack(parameter.name)),
        });
        for input in route.contract.parameters.iter().filter(|it| it.location == "query" && !it.is_required) {
            let (slug, parameter) = (words::slug(&input.name), Parameter::new(&input.name, Location::Query));
            let is_wanted = variant.added.contains(&slug) || self.supplies.own_value(position, &input.name).is_some();
            let value =
                (is_wanted && !is_sent_anyway(parameter)).then(|| self.parameter(&mut fields, parameter, variant));
            properties.insert(slug, is_wanted);
            if let Some(value) = value.flatten() {
                path += &format!(
                    "{}{}={value}",
                    if path.contains('?') { '&' } else { '?' },
                    encode_path_segment(&input.name)
                );
            }
        }
        let headers = described
            .header_parameters()
            .map(|it| (it, self.parameter(&mut fields, it, variant).unwrap_or_else(|| fields.lack(it.name))));
        let mut request = Request {
            method: route.method().into(),
            path: template(&path),
            origin: route.operation.request.destination.origin().cloned(),
            headers: header_fields(headers).into_iter().map(|(name, value)| (name, template(&value))).collect(),
            safe: route.is_read() && !is_reading_method(route.method()),
            denied_when: None,
            served_when: None,
            ..Request::get_base_url()
        };
        let renamed = |written: &str, _: &[String]| {
            Template::with_variables_renamed(written, |name| in_the_path.get(name).cloned())
        };
        let body = body.map(|it| map_json_templates(it, renamed));
        let payload = self.add_payload(body.as_ref(), &mut request, &mut fields, variant, &mut properties);
        match (fields.lacking(), payload) {
            (names, _) if !names.is_empty() => Err(Gap::NoValue(names)),
            (_, None) => Err(Gap::NoPayload),
            _ if !is_sendable_path(&path) || self.supplies.ignores(route.operation, Some(&path)) => Err(Gap::Ignored),
            _ => Ok(Built { request, properties, unfilled: fields.unfilled, keys: fields.keys }),
        }
    }

    /// Returns a value for the query, a header or a cookie, spelled for that place.
    fn parameter(&self, fields: &mut Fields<'_>, parameter: Parameter<'_>, variant: &Variant) -> Option<String> {
        let inputs = &self.routes[fields.route].contract.parameters;
        let input = inputs.iter().find(|it| it.location != "path" && parameter.is_named(&it.name));
        let value = self.supplies.value(fields.route, parameter.name).or_else(|| {
            fields.is_in_the_payload = false;
            let mut choose = |leaf: &Leaf<'_>| fields.choose(leaf);
            let value =
                Builder::new(self.schemas, variant, &mut choose).build(&input?.schemas, parameter.name, None)?;
            Some(as_text(&fields.with_templates(value))).filter(|it| !it.is_empty())
        })?;
        Some(Matrix::spelled(&value, parameter.location))
    }

    /// Returns `None` if a payload is needed and none can be built.
    fn add_payload(
        &self,
        own: Option<&Value>,
        request: &mut Request,
        fields: &mut Fields<'_>,
        variant: &Variant,
        properties: &mut HashMap<String, bool>,
    ) -> Option<()> {
        let contract = self.routes[fields.route].contract;
        let media_type = contract.payload.as_ref().map_or("application/json", |it| &it.media_type);
        if is_reading_method(&request.method) || (contract.payload.is_none() && own.is_none()) {
            return Some(());
        }
        let is_required = own.is_some() || contract.payload.as_ref().is_some_and(|it| it.is_required);
        let encoding = Encoding::of(media_type).or(own.map(|_| Encoding::Text));
        let value = own.cloned().or_else(|| self.generated_payload(fields, encoding?, variant, properties));
        let Some((encoding, value)) = encoding.zip(value) else { return (!is_required).then_some(()) };

        let entries = || value.as_object().into_iter().flatten();
        request.payload = Some(Box::new(match encoding {
            Encoding::Json => Payload::Json(value.clone()),
            Encoding::Form => {
                Payload::Form(entries().map(|(name, it)| (name.clone(), template(&as_text(it)))).collect())
            }
            Encoding::Multipart => Payload::Multipart(
                entries().map(|(name, it)| part(name, it, self.is_a_file(fields.route, name))).collect(),
            ),
            Encoding::Text => Payload::Body(template(&as_text(&value))),
        }));
        if encoding == Encoding::Text
            || (encoding == Encoding::Json && media_type.contains("+json") && !media_type.contains('*'))
        {
            request.headers.insert("content-type".into(), Template::literal(media_type));
        }
        Some(())
    }

    fn generated_payload(
        &self,
        fields: &mut Fields<'_>,
        encoding: Encoding,
        variant: &Variant,
        properties: &mut HashMap<String, bool>,
    ) -> Option<Value> {
        let contract = self.routes[fields.route].contract;
        let payload = contract.payload.as_ref()?;
        let form: Vec<&Input> = contract.parameters.iter().filter(|it| it.location == "formData").collect();
        fields.is_in_the_payload = true;
        let is_a_search = self.routes[fields.route].is_read();
        let mut choose = |leaf: &Leaf<'_>| fields.choose(leaf);
        let mut builder = Builder::new(self.schemas, variant, &mut choose);
        builder.is_a_search = is_a_search;
        let value = match payload.schema {
            _ if encoding == Encoding::Text => builder.build(&[], "text", None),
            Some(schema) if !Shape::of(self.schemas, &[schema], 0).is_open() => {
                builder.build(&[schema], "", payload.example.as_ref())
            }
            _ => builder.build_form(form.iter().map(|it| (&it.name, &it.schemas))),
        };
        properties.extend(builder.properties);
        Some(fields.with_templates(value?))
    }

    fn is_a_file(&self, route: usize, name: &str) -> bool {
        let contract = self.routes[route].contract;
        let schema = contract.payload.as_ref().and_then(|it| it.schema);
        let property = Shape::of(self.schemas, schema.as_slice(), 0).properties.shift_remove(name);
        let field = contract.parameters.iter().find(|it| it.location == "formData" && it.name == name);
        let shape = Shape::of(self.schemas, &property.or(field.map(|it| it.schemas.clone())).unwrap_or_default(), 0);
        shape.is_a_file() || Shape::of(self.schemas, &shape.items, 0).is_a_file()
    }
}

/// A file's name holds the marker too, since a list of files shows nothing else.
fn part(name: &str, value: &Value, is_a_file: bool) -> FormPart {
    let text = as_text(value);
    let stem = if text.contains(Template::variable(MARKER).as_written()) { MARKER } else { UNIQUE };
    FormPart {
        name: name.to_owned(),
        filename: is_a_file.then(|| template(&format!("{}.txt", Template::variable(stem).as_written()))),
        content_type: is_a_file.then(|| "text/plain".to_owned()),
        content: PartContent::Text(template(&text)),
    }
}
