use super::*;

const EXCUSED: [&str; 2] = ["coverage", "excused"];

fn format_of(text: &str) -> Format {
    if text.contains('"') && text.starts_with('{') { Format::Json } else { Format::Yaml }
}

fn appended(text: &str, path: &[&str]) -> ConfigResult<String> {
    let item = Item { value: json!({"id": "n", "at": [1]}), yaml: "id: n  # new\nat:\n  - 1\n".to_owned() };
    append(text, format_of(text), path, &[item])
}

/// In the expected text, `@` stands for the new item in block style, with its dash in that column.
fn expanded(expected: &str) -> String {
    let line = |line: &str| match line.strip_suffix("@\n") {
        Some(indent) => format!("{indent}- id: n  # new\n{indent}  at:\n{indent}    - 1\n"),
        None => line.to_owned(),
    };
    expected.split_inclusive('\n').map(line).collect()
}

#[test]
fn an_item_is_appended_in_the_style_of_the_list() {
    for (text, expected) in [
        ("s:\n  - a\nz: 1\n", "s:\n  - a\n  @\nz: 1\n"),
        ("s:\n- [a]\n- b: é\n\n# about z\nz: 1\n", "s:\n- [a]\n- b: é\n@\n\n# about z\nz: 1\n"),
        (
            "s:\n    - a: 1\n# out\n      b: 2\n      # c: 3\n",
            "s:\n    - a: 1\n# out\n      b: 2\n      # c: 3\n    @\n",
        ),
        ("s:\n  -   a\n", "s:\n  -   a\n  -   id: n  # new\n      at:\n        - 1\n"),
        ("s:\n  - a", "s:\n  - a\n  @\n"),
        ("---\ns:\n- a\n...\n", "---\ns:\n- a\n@\n...\n"),
        ("# top\n---\nz: 1\n---\n", "# top\n---\nz: 1\ns:\n  @\n---\n"),
        ("s:\n  - |\n    a\n\n    # b\n\nz: 1\n", "s:\n  - |\n    a\n\n    # b\n  @\n\nz: 1\n"),
        ("s:\n  - |+\n    a\n\nz: 1\n", "s:\n  - |+\n    a\n\n  @\nz: 1\n"),
        ("z: |\n  a", "z: |\n  a\ns:\n  @\n"),
        ("s: []  # none\nz:\n- 1\n", "s:  # none\n@\nz:\n- 1\n"),
        ("s:\nz: 1\n", "s:\n  @\nz: 1\n"),
        ("s: ~", "s:\n  @\n"),
        ("s: [it's, 'a]'] # ]\n", "s: [it's, 'a]', {id: \"n\", at: [1]}] # ]\n"),
        ("s: [\n    a  # it's a\n  ]\n", "s: [\n    a,  # it's a\n    {id: \"n\", at: [1]}\n  ]\n"),
        ("{z: 1}", "{z: 1, s: [{id: \"n\", at: [1]}]}"),
        ("{\"s\": []}\n", "{\"s\": [{\"id\":\"n\",\"at\":[1]}]}\n"),
        ("{\"s\": null}", "{\"s\": [{\"id\":\"n\",\"at\":[1]}]}"),
        ("{\n  \"s\": []\n}", "{\n  \"s\": [\n    {\"id\":\"n\",\"at\":[1]}\n  ]\n}"),
        (
            "{ /* é\n] */ \"s\": [\n\t\"\\\"]\" // one, ]\n]}",
            "{ /* é\n] */ \"s\": [\n\t\"\\\"]\", // one, ]\n\t{\"id\":\"n\",\"at\":[1]}\n]}",
        ),
        ("{\n  \"z\": 1,\n}", "{\n  \"z\": 1,\n  \"s\": [{\"id\":\"n\",\"at\":[1]}]\n}"),
    ] {
        assert_eq!(appended(text, &["s"]).expect(text), expanded(expected), "{text}");
    }
}

#[test]
fn the_maps_above_a_list_are_created_as_the_file_indents_its_own() {
    for (text, expected) in [
        ("z:\n    y: 1\n", "z:\n    y: 1\ncoverage:\n    excused:\n        @\n"),
        ("coverage: {}\nz:\n- 1\n", "coverage:\n  excused:\n  @\nz:\n- 1\n"),
        ("coverage:\n public:\n - a\n\nz: 1\n", "coverage:\n public:\n - a\n excused:\n @\n\nz: 1\n"),
        ("coverage: {require: all}\n", "coverage: {require: all, excused: [{id: \"n\", at: [1]}]}\n"),
    ] {
        assert_eq!(appended(text, &EXCUSED).expect(text), expanded(expected), "{text}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_are_kept() {
    let as_on_windows = |text: &str| format!("{BOM}{}", text.replace('\n', "\r\n"));
    for (text, expected) in [("s:\n  - a\n\nz: 1\n", "s:\n  - a\n  @\n\nz: 1\n"), ("s: []\n", "s:\n  @\n")] {
        assert_eq!(appended(&as_on_windows(text), &["s"]).unwrap(), as_on_windows(&expanded(expected)));
    }
}

#[test]
fn an_edit_that_would_change_anything_else_is_rejected() {
    for (text, cause) in [
        ("s: &list\n  - a\nz: *list\n", "`s` cannot be edited without changing the rest of the file"),
        ("z: &list [a]\ns: *list\n", "`s` cannot be edited without changing the rest of the file"),
        ("z: &map {s: [a]}\n<<: *map\n", "`s` cannot be edited without changing the rest of the file"),
        ("s: a\n", "`s` is not written as a list"),
        ("- a\n", "the file is not written as a map"),
        ("# nothing\n", "the file is empty"),
    ] {
        assert_eq!(appended(text, &["s"]).unwrap_err().cause, cause, "{text}");
    }
    let unlike = Item { value: json!("a"), yaml: "b".to_owned() };
    assert!(append("s: []", Format::Yaml, &["s"], &[unlike]).is_err());
}

#[test]
fn an_item_is_removed_if_it_has_its_lines_to_itself() {
    for (text, expected, count) in [
        ("s:\n  - a\n  - x: '/ #'\n    b: 1\n\n  # c\n  - c\n", "s:\n  - a\n\n  # c\n  - c\n", 1),
        ("s:  # all\r\n- x\r\n- {x: 1}\r\nz: 1\r\n", "s: []  # all\r\nz: 1\r\n", 2),
        ("s:\n- x  # mine\n- x: 1\n  # mine\n- x", "s:\n- x  # mine\n- x: 1\n  # mine\n", 1),
        ("s: [a, x]\n", "s: [a, x]\n", 0),
        ("z: 1\n", "z: 1\n", 0),
        ("{\"s\": [\n  \"x\", // mine\n  {\n    \"x\": 1\n  }\n]}", "{\"s\": [\n  \"x\" // mine\n]}", 1),
        ("{\"s\": [\n  \"x\",\n  \"x\"\n]}", "{\"s\": [\n]}", 2),
    ] {
        let (edited, removed) = remove(text, format_of(text), &["s"], |it| it.to_string().contains('x')).unwrap();
        assert_eq!((&*edited, removed.len()), (expected, count), "{text}");
    }
}

#[test]
fn a_scalar_is_set_only_if_it_is_absent() {
    for (text, expected) in [
        ("z: 1\n", "z: 1\ncoverage:\n  require: all\n"),
        ("coverage:\n   public: []\nz: 1\n", "coverage:\n   public: []\n   require: all\nz: 1\n"),
        ("coverage:\n  require:  # later\n", "coverage:\n  require: all  # later\n"),
        ("coverage: {require: other}\n", "coverage: {require: other}\n"),
        ("{\"z\": 1}", "{\"z\": 1, \"coverage\": {\"require\":\"all\"}}"),
    ] {
        let edited = set_if_absent(text, format_of(text), &["coverage", "require"], &json!("all"));
        assert_eq!(edited.unwrap(), expected, "{text}");
    }
}
