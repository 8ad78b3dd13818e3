//! The JSON Schema for editors, derived from the file's types and made as lenient as the decoder is.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform, transform_subschemas};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::file::File;
use crate::syntax::{Entries, NonNull, OneOrMany, SHORTHAND_KEYS, Spanned};

macro_rules! described_as {
    ($wrapper:ident<T>, $inner:ty) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                <$inner>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$inner>()
            }
        }
    };
}

described_as!(Spanned<T>, T);
described_as!(NonNull<T>, T);
described_as!(OneOrMany<T>, Vec<T>);
described_as!(Entries<T>, BTreeMap<String, T>);

pub fn schema() -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>();
    RecursiveTransform(drop_null).transform(&mut schema);
    Lenient.transform(&mut schema);
    schema.to_value()
}

/// Removes null from the schema's types, because an optional key may be left out but not left blank.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types[0].clone();
        schema.insert("type".to_owned(), only);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
}

/// Widens the schema to the shorthands that the decoder accepts, such as a single item in place of a list.
struct Lenient;

impl Transform for Lenient {
    fn transform(&mut self, schema: &mut Schema) {
        transform_subschemas(self, schema);
        let first_key =
            schema.get("properties").and_then(Value::as_object).and_then(|keys| keys.keys().next().cloned());
        let types = match (schema.get("type").and_then(Value::as_str), first_key) {
            (Some("string"), _) => json!(["string", "number", "boolean"]),
            (Some("integer" | "number"), _) => json!(["number", "string"]),
            (Some("object"), Some(first_key)) => {
                schema.insert("patternProperties".to_owned(), json!({"^(_|\\$schema$)": true}));
                schema.insert("additionalProperties".to_owned(), json!(false));
                if SHORTHAND_KEYS.contains(&first_key.as_str()) { json!(["object", "string"]) } else { json!("object") }
            }
            (Some("array"), _) => {
                let item = schema.remove("items").unwrap_or(json!(true));
                schema.remove("type");
                schema.insert("anyOf".to_owned(), json!([{"type": "array", "items": item}, item]));
                return;
            }
            _ => return,
        };
        schema.remove("format");
        schema.insert("type".to_owned(), types);
    }
}
