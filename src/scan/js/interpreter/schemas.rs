//! Follows which fields a Zod schema declares. Parsing removes the others, so the caller cannot choose them.

use std::rc::Rc;

use crate::scan::js::value::{Object, Opaque, Shape, Value, argument};
use crate::scan::name_heuristics::is_one_of;

/// These methods return a schema with the same fields. A list stands for its items.
const KEEP_THE_FIELDS: &str = "partial required optional nullable nullish strict strip refine superRefine check \
    describe meta brand default prefault openapi readonly min max nonempty array";

pub fn is_of_zod(value: &Opaque) -> bool {
    value.package_name().contains("zod")
}

pub fn fields_of_schema(schema: &Value) -> Option<Rc<Object>> {
    if let Some(Shape::Opaque(schema)) = schema.only() { schema.declared_fields.clone() } else { None }
}

/// The fields of the schema that this call returns, if all of them are known.
pub fn fields_after_call(callee: &Opaque, arguments: &[Value]) -> Option<Rc<Object>> {
    is_of_zod(callee).then_some(())?;
    let first = argument(arguments, 0);
    let listed = || first.object().filter(|fields| first.only().is_some() && fields.rest.get().cases().is_empty());
    let entries = match (&*callee.name, &callee.declared_fields) {
        ("object" | "strictObject", _) => listed()?.entries(),
        ("array", None) => return fields_of_schema(&first),
        ("extend", Some(own)) => [own.entries(), listed()?.entries()].concat(),
        ("merge" | "and", Some(own)) => [own.entries(), fields_of_schema(&first)?.entries()].concat(),
        (method @ ("pick" | "omit"), Some(own)) => {
            let named = listed()?;
            own.entries().into_iter().filter(|(name, _)| named.own(name).is_some() == (method == "pick")).collect()
        }
        (method, own) => return own.clone().filter(|_| is_one_of(method, KEEP_THE_FIELDS)),
    };
    Some(Rc::new(Object::of(entries.iter().map(|(name, schema)| (&**name, schema.clone())), None)))
}

/// The input as the schema's `parse` returns it.
pub fn parsed_by(schema: &Opaque, given: &Value) -> Value {
    given.map(|shape| match shape {
        Shape::Opaque(input) if input.input.is_some() && schema.declared_fields.is_some() => {
            Opaque { declared_fields: schema.declared_fields.clone(), ..(**input).clone() }.into()
        }
        other => other.clone().into(),
    })
}
