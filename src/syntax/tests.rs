//! Tests that JSON and YAML are read into the same tree.

use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

/// Returns the parsed value, or the error's cause.
fn read(text: &str, format: Format, strictness: Strictness) -> std::result::Result<Value, String> {
    let (mut text, arena) = (text.to_owned(), Bump::new());
    let root = tree(&mut text, format, strictness, &arena).map_err(|error| error.cause)?;
    Value::deserialize(&root.unwrap()).map_err(|error| error.cause)
}

#[test]
fn scalars_keep_their_types_in_both_formats() {
    let expected = json!({"enum": [1, -2.5, true, null, "1", "true", "007", "a\"\\é"], "example": {}});
    let yaml = "enum: [1, -2.5, true, ~, '1', !!str true, 007, \"a\\\"\\\\\\u00e9\"]\nexample: {}";
    for strictness in [Strictness::Strict, Strictness::Lenient] {
        assert_eq!(read(yaml, Format::Yaml, strictness).unwrap(), expected);
        assert_eq!(read(&format!("{expected:#}"), Format::Json, strictness).unwrap(), expected);
        assert_eq!(read(&expected.to_string(), Format::Json, strictness).unwrap(), expected);
    }
}

#[test]
fn a_position_counts_characters_and_is_the_same_in_both_formats() {
    for format in [Format::Json, Format::Yaml] {
        let values: Vec<Spanned<String>> = parse(&mut "[\"é\\n\", 12,\n  \"b\"]".to_owned(), format).unwrap();
        let positions: Vec<[u32; 3]> = values.iter().map(|value| value.at.into()).collect();
        assert_eq!(positions, [[1, 2, 5], [1, 9, 2], [2, 3, 3]]);
    }
}

#[test]
fn a_mistake_in_a_suite_is_tolerated_in_a_description() {
    for (text, format, cause) in [
        ("a: 0\na: 0\nb: 1", Format::Yaml, "duplicate key"),
        ("a: !Ref x\nb: 1", Format::Yaml, "YAML tag"),
        ("a: {{name}}\nb: 1", Format::Yaml, "a key must be text"),
        ("a: {<<: text}\nb: 1", Format::Yaml, "merges maps only"),
        (r#"{"a": "\ud800", "b": 1}"#, Format::Json, "not valid JSON"),
    ] {
        assert!(read(text, format, Strictness::Strict).unwrap_err().contains(cause), "{cause}");
        assert_eq!(read(text, format, Strictness::Lenient).unwrap()["b"], 1, "{cause}");
    }
}

#[test]
fn a_maps_own_keys_win_over_merged_ones_and_the_first_merged_over_the_next() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}";
    assert_eq!(read(text, Format::Yaml, Strictness::Strict).unwrap()["c"], json!({"x": 3, "y": 1, "z": 2}));
}

#[test]
fn a_merge_source_that_is_no_map_loses_none_of_the_others() {
    let merged = |other: &str| {
        read(&format!("a: &a {{x: 1}}\nb: {{<<: [*a, {other}]}}"), Format::Yaml, Strictness::Lenient).unwrap()["b"]
            .take()
    };
    assert_eq!([merged("~"), merged("text")], [json!({"x": 1}), json!({"<<": "text", "x": 1})]);
}

#[test]
fn lenient_json_is_built_only_as_far_as_it_is_read() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let text = format!("{{\"a\": [{}\n {deep}], \"b\": {{\n\"c\": 1}}}}", "0,".repeat(100_000));
    assert!(read(&text, Format::Json, Strictness::Strict).unwrap_err().contains("deeper than the limit"));

    let (mut text, arena) = (text, Bump::new());
    let root = tree(&mut text, Format::Json, Strictness::Lenient, &arena).unwrap().unwrap();
    let Content::Map([_, (_, b)]) = root.content else { panic!("the root has two entries") };
    let Content::Map([(_, c)]) = read_level(b, &arena) else { panic!("b has one entry") };
    assert_eq!([b.at, c.at].map(<[u32; 3]>::from), [[2, 200_010, 1], [3, 6, 1]]);
    assert!(arena.allocated_bytes() < 4_096);
}
