//! `veridor schema` agrees with the reader.

use crate::demo::policy;
use crate::docs::example;
use crate::support::invoices::IDENTITIES;
use crate::support::{Project, in_repository};

const VALIDATE: &str = "import json, sys, jsonschema, yaml
schema = json.load(open('schema.json'))
jsonschema.Draft7Validator.check_schema(schema)
sys.exit(0 if jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(open('veridor.yaml'))) else 3)";

#[test]
#[ignore = "needs Python's jsonschema and yaml"]
fn the_schema_accepts_what_the_reader_does_and_refuses_its_typos() {
    let project = Project::empty();
    project.write("schema.json", project.veridor(&["schema"]).exits(0).stdout);
    let demo = std::fs::read_to_string(in_repository("fixtures/veridor.demo.json")).unwrap();
    let mut sound = vec![
        demo,
        policy(),
        format!(
            "$schema: x\n_note: y{IDENTITIES}{}",
            example("configuration", "Waivers").replace("2027-01-31", "'2027-01-31'")
        ),
    ];
    sound.extend(
        ["A form login", "OAuth 2", "A token from a file or a command", "Client certificates"]
            .map(|heading| example("logins", heading)),
    );
    sound.extend([example("resources", "Writes"), example("sequences", "Sequences")]);
    sound.push(format!("{IDENTITIES}{}", example("resources", "GraphQL")));
    let mistaken =
        [("allow:", "alow:"), ("expect:", "expects:"), ("teardown:", "tear_down:"), ("roles: admin", "roles: {a: b}")];
    let mistaken = mistaken.map(|(from, to)| policy().replacen(from, to, 1));
    for (written, is_sound) in sound.iter().map(|text| (text, true)).chain(mistaken.iter().map(|text| (text, false))) {
        project.write("veridor.yaml", written);
        project.veridor(&["plan"]).exits(if is_sound { 0 } else { 2 });
        let validated = project.command("/usr/bin/python3").args(["-c", VALIDATE]).output().unwrap();
        assert_eq!(
            validated.status.code(),
            Some(if is_sound { 0 } else { 3 }),
            "{written}\n{}",
            String::from_utf8_lossy(&validated.stderr)
        );
    }
}
