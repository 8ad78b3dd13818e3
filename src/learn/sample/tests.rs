use serde_json::{Value, json};

use super::{Breadth, Builder, Choice, Variant};
use crate::api::{self, Detail, Placement};

/// Builds the first of the named schemas. Also returns how many strings, numbers and flags were chosen on the way.
fn build_with(schemas: &Value, variant: &Variant) -> (Option<Value>, usize) {
    let body =
        json!({"content": {"application/json": {"schema": to(schemas.as_object().unwrap().keys().next().unwrap())}}});
    let description = json!({"openapi": "3.1.0", "paths": {"/a": {"post": {"requestBody": body}}}, "components": {"schemas": schemas}});
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&file, description.to_string()).unwrap();
    let api = api::read(file.path(), Placement::default(), Detail::Contracts).unwrap();
    let (schema, mut leaves) = (api.contracts[0].payload.as_ref().unwrap().schema.unwrap(), 0);
    let value = Builder::new(&api.schemas, variant, &mut |_| {
        leaves += 1;
        Choice::FromTheSchema
    })
    .build(&[schema], "", None);
    (value, leaves)
}

fn build_named(schemas: &Value) -> Option<Value> {
    build_with(schemas, &Variant::default()).0
}

fn build(schema: &Value) -> Option<Value> {
    build_named(&json!({"Only": schema}))
}

fn to(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn requiring(properties: &Value) -> Value {
    json!({"required": Vec::from_iter(properties.as_object().unwrap().keys()), "properties": properties})
}

/// The schemas `0`, `1` and so on, each of which is made from a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    (0..length).map(|it| (it.to_string(), link(to(it + 1)))).chain([(length.to_string(), last)]).collect()
}

#[test]
fn an_object_gets_what_is_required_a_name_one_text_and_the_private_option() {
    let text = json!({"type": "string"});
    let schema = json!({
        "required": ["id", "size"],
        "properties": {
            "id": {"type": "integer", "readOnly": true}, "size": {"type": "integer"}, "name": text, "note": text,
            "description": text, "other": text, "is_public": {"type": "boolean", "default": true},
            "access": {"enum": ["open", "private"], "default": "open"},
        },
    });
    let expected =
        json!({"size": 1, "name": "sample", "description": "sample", "is_public": false, "access": "private"});
    assert_eq!(build(&schema), Some(expected));
}

#[test]
fn a_value_keeps_to_its_bounds_format_and_pattern() {
    for (schema, expected) in [
        (json!({"type": "integer", "minimum": 10, "exclusiveMinimum": true}), json!(11)),
        (json!({"type": "integer", "exclusiveMaximum": 0}), json!(-1)),
        (json!({"type": "integer", "minimum": 12, "multipleOf": 5}), json!(15)),
        (json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}), json!(0.5)),
        (json!({"type": "integer", "example": 99, "maximum": 9}), json!(1)),
        (json!({"allOf": [{"type": "integer", "minimum": 0}, {"minimum": 7}]}), json!(7)),
        (json!({"type": "string", "maxLength": 3}), json!("sam")),
        (json!({"type": "string", "minLength": 8}), json!("samplesa")),
        (json!({"type": "string", "format": "date", "example": "yesterday"}), json!("2037-01-01")),
        (json!({"type": "string", "pattern": "^[A-Z]+$", "minLength": 3}), json!("AAA")),
        (json!({"type": "string", "enum": [1, 2]}), json!("1")),
        (json!({"type": ["null", "boolean"]}), json!(false)),
        (json!({"type": "object", "const": {"a": 1}}), json!({"a": 1})),
        (json!({"type": "array", "minItems": 2, "items": {"enum": ["a", "b"]}}), json!(["a", "b"])),
        (json!({"type": "array", "items": {"type": "string", "pattern": "^[0-9a-f]{300000}$"}}), json!([])),
    ] {
        assert_eq!(build(&schema), Some(expected), "{schema}");
    }
}

#[test]
fn a_bound_in_quotes_is_still_a_bound() {
    assert_eq!(build(&json!({"type": "integer", "minimum": "7", "maximum": "7"})), Some(json!(7)));
}

#[test]
fn the_private_option_is_found_under_other_names_and_in_an_optional_object() {
    let settings = json!({"properties": {"visibility": {"enum": ["public", "private"]}}});
    let properties = json!({"published": {"type": "boolean", "default": true}, "access": {"enum": ["all", "only_me"]}, "settings": settings});
    let expected = json!({"published": false, "access": "only_me", "settings": {"visibility": "private"}});
    assert_eq!(build(&json!({"properties": properties})), Some(expected));
}

#[test]
fn an_alternative_says_which_one_it_is() {
    let mapped = json!({"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat"}});
    let cat = requiring(&json!({"lives": {"type": "integer"}}));
    let by_a_discriminator =
        json!({"Pet": {"oneOf": [to("Cat"), to("Dog")], "discriminator": mapped}, "Cat": cat, "Dog": {}});
    assert_eq!(build_named(&by_a_discriminator), Some(json!({"lives": 1, "kind": "cat"})));

    let of_kind = |kind: &str| json!({"properties": {"kind": {"enum": [kind]}}});
    let by_a_constant = requiring(&json!({"pet": {"oneOf": [of_kind("cat"), of_kind("dog")]}}));
    assert_eq!(build(&by_a_constant), Some(json!({"pet": {"kind": "cat"}})));
}

#[test]
fn no_host_is_taken_from_a_schema() {
    for (name, schema, expected) in [
        (
            "callback",
            json!({"type": "string", "example": "https://a.example"}),
            Some(json!("https://example.invalid/")),
        ),
        ("host", json!({"type": "string", "default": "cache"}), Some(json!("example.invalid"))),
        ("to", json!({"type": "string", "example": "ann@a.example"}), Some(json!("sample"))),
        ("to", json!({"type": "string", "pattern": r"^\d+(\.\d+){3}$"}), Some(json!("192.0.2.1"))),
        ("to", json!({"enum": ["eu.a.example", "none"]}), Some(json!("none"))),
        ("to", json!({"enum": [{"via": "http://a.example"}]}), None),
        ("server", json!({"enum": ["eu.a.example"]}), None),
        ("event", json!({"enum": ["order.created"]}), Some(json!("order.created"))),
    ] {
        assert_eq!(build(&requiring(&json!({name: schema}))).map(|it| it[name].clone()), expected, "{schema}");
    }
    let map = json!({"Map": {"type": "object", "example": {"a.example": 1, "plain": 2}}});
    let like_the_example = Variant { breadth: Breadth::LikeTheExample, ..Variant::default() };
    let built = build_with(&map, &like_the_example).0.unwrap();
    assert_eq!(Vec::from_iter(built.as_object().unwrap().keys()), ["plain"]);
}

#[test]
fn a_cycle_ends_where_the_schema_allows_it() {
    let number = json!({"type": "integer"});
    for (next, expected) in [
        (json!({"type": "array", "items": to("Node")}), Some(json!([{"next": []}]))),
        (json!({"anyOf": [to("Node"), {"type": "null"}]}), Some(json!({"next": null}))),
        (json!({"oneOf": [to("Node"), number]}), Some(json!({"next": 1}))),
        (json!({"type": "array", "minItems": 1, "items": to("Node")}), None),
        (to("Node"), None),
    ] {
        let built = build_named(&json!({"Node": requiring(&json!({"next": next}))}));
        assert_eq!(built.map(|it| it["next"].clone()), expected, "{next}");
    }
    assert_eq!(build_named(&json!({"A": {"allOf": [to("B"), number]}, "B": to("A")})), Some(json!(1)));
}

#[test]
fn a_nest_that_doubles_at_each_level_is_not_multiplied_out() {
    let number = || json!({"type": "integer"});
    for key in ["allOf", "oneOf", "anyOf"] {
        assert_eq!(build_named(&chain(64, |next| json!({key: [next, next]}), number())), Some(json!(1)), "{key}");
    }
    let wide = chain(20, |next| requiring(&json!({"a": next, "b": next, "c": next})), number());
    let branch = |next: &Value| requiring(&json!({"n": number(), "a": next}));
    let without_an_end = chain(64, |next| json!({"oneOf": [branch(&next), branch(&next), branch(&next)]}), to(0));
    for schemas in [wide, without_an_end] {
        let (value, leaves) = build_with(&schemas, &Variant::default());
        assert!(value.is_none() && leaves <= 5000, "{leaves}");
    }
}

#[test]
fn a_huge_least_size_gives_a_small_value_or_none() {
    let list_of = |items: Value| json!({"List": {"type": "array", "minItems": u64::MAX, "items": items}});
    for (items, most) in [
        (json!({"type": "integer"}), 5000),
        (json!({"type": ["integer", "null"]}), 5000),
        (json!({"type": "string", "minLength": 4000}), 200),
        (json!({"type": "string", "pattern": "^a+$"}), 300),
        (json!({"enum": Vec::from_iter(0..1000)}), 250),
    ] {
        let (value, leaves) = build_with(&list_of(items), &Variant::default());
        assert!(value.is_none() && leaves <= most, "{leaves} of at most {most}");
    }
    assert_eq!(build(&json!({"type": "string", "minLength": u64::MAX})).unwrap().as_str().unwrap().len(), 4096);
}

#[test]
fn a_long_chain_of_references_is_followed_but_not_for_every_property() {
    let mut schemas = chain(20_000, |next| next, json!({"type": "integer"}));
    assert_eq!(build_named(&schemas), Some(json!(1)));
    schemas["0"] = requiring(&(0..20_000).map(|it| (format!("p{it}"), to(1))).collect());
    assert_eq!(build_with(&schemas, &Variant::default()), (None, 0));
}
