//! What a resource expands to, read back from the declaration.

use serde_json::json;

use crate::error::Result;
use crate::suite::testing::try_declaration;
use crate::suite::{Check, Declaration};

const IDENTITIES: &str = "identities:
  ann: {headers: {Authorization: 'Bearer ${ANN}'}, tenant: acme, marker: '${ANN_MARKER}'}
  ada: {headers: {Authorization: 'Bearer ${ADA}'}, tenant: acme, roles: admin}
  bob: {headers: {Authorization: 'Bearer ${BOB}'}, tenant: globex, roles: admin}
  old: {headers: {Authorization: 'Bearer ${OLD}'}, tenant: acme, revoked: true}
  anonymous: {headers: {}}";

const FIXED: &str = "owner: ann, values: {id: 7, number: 7, shop: acme, org: acme}";
const FOUND: &str = "owner: ann, find: {request: {path: /docs}, capture: {id: $.id}}";
const CREATED: &str = "owner: ann, create: {request: {method: POST, path: /docs}, capture: {id: $.id}}, \
    teardown: {method: DELETE, path: '/docs/{id}'}";
const READ: &str = "'GET /docs/{id}': {allow: owner}";

/// Expands the resource `doc`, whose one object has the label `a`. An empty `object` leaves `objects` out.
fn expand(object: &str, operations: &str) -> Result<Declaration> {
    let objects = if object.is_empty() { String::new() } else { format!("objects: {{label: a, {object}}},") };
    try_declaration(&format!("{IDENTITIES}\nresources: {{doc: {{{objects} operations: {{{operations}}}}}}}"))
}

/// The identities that must be served. `+` follows one that must receive the marker, and `-` one that must not.
fn served(check: &Check) -> String {
    let served = check.expect.iter().filter(|(_, expected)| expected.must_be_served()).map(|(name, expected)| {
        format!("{name}{}{}", "+".repeat(expected.contains_marker.len()), "-".repeat(expected.excludes_marker.len()))
    });
    served.collect::<Vec<_>>().join(" ")
}

fn senders(check: &Check) -> String {
    check.expect.keys().map(|name| &**name).collect::<Vec<_>>().join(" ")
}

#[test]
fn allow_names_who_is_served_and_everyone_else_is_refused_without_the_marker() {
    for (allow, expected) in [
        ("owner", "ann+"),
        ("tenant", "ann+ ada"),
        ("'tenant:admin'", "ada+"),
        ("'role:admin'", "ada+ bob"),
        ("'identity:bob'", "bob+"),
        ("[owner, 'role:admin']", "ann+ ada bob"),
        ("authenticated", "ann+ ada bob"),
        ("anyone", "ann+ ada bob anonymous"),
    ] {
        let read = &expand(FIXED, &READ.replace("owner", allow)).unwrap().checks[0];
        assert_eq!(served(read), expected, "{allow}");
        // A target may either ignore or refuse a revoked credential where it needs none.
        assert_eq!(
            senders(read),
            if allow == "anyone" { "ann ada bob anonymous" } else { "ann ada bob old anonymous" }
        );
        for refused in read.expect.values().filter(|expected| !expected.must_be_served()) {
            assert_eq!(refused.to_string(), "refused, without marker ann", "{allow}");
        }
    }
}

#[test]
fn sees_and_marker_say_who_receives_the_marker() {
    for (operation, expected) in [
        ("'GET /docs': {allow: authenticated, sees: owner}", "ann+ ada- bob-"),
        ("'GET /docs': {allow: authenticated, sees: tenant}", "ann+ ada bob-"),
        ("'GET /docs': {allow: authenticated, sees: 'role:admin'}", "ann- ada+ bob"),
        ("'GET /docs': {allow: owner}", "ann+"),
        ("'GET /docs/{id}': {allow: tenant, marker: false}", "ann ada"),
        ("'HEAD /docs/{id}': {allow: tenant}", "ann ada"),
        ("'GET /docs/{id}': {allow: owner, served_when: {status: 302, location: /signed}}", "ann"),
        ("'GET /docs/{id}': {allow: owner, served_when: {status: 302, location: /signed}, marker: true}", "ann+"),
        ("'PUT /docs/{id}': {allow: owner, send_allowed: true}", "ann"),
        ("'PUT /docs/{id}': {allow: owner, send_allowed: true, marker: true}", "ann+"),
    ] {
        assert_eq!(served(&expand(FIXED, operation).unwrap().checks[0]), expected, "{operation}");
    }
}

#[test]
fn a_list_shows_the_object_to_those_who_may_read_it_by_name() {
    for (list, read, may_read, expected) in [
        ("/docs", "/docs/{id}", "owner", "ann+ ada- bob-"),
        ("/docs", "/docs/{id}", "tenant", "ann+ ada bob-"),
        ("/shops/{shop}/docs", "/shops/{shop}/docs/{number}/pdf", "owner", "ann+ ada- bob-"),
        ("/shops/{shop}/docs", "/shops/{shop}/doc?number={number}", "owner", "ann+ ada- bob-"),
        ("/docs/by-org/{org}", "/docs/{number}", "owner", "ann+ ada- bob-"),
        // This one names the object, so it is no list.
        ("/docs/{id}/lines", "/docs/{id}", "owner", "ann+ ada bob"),
    ] {
        let operations = format!("'GET {list}': {{allow: authenticated}}, 'GET {read}': {{allow: {may_read}}}");
        assert_eq!(served(&expand(FIXED, &operations).unwrap().checks[0]), expected, "{operations}");
    }
}

#[test]
fn a_write_on_an_object_that_must_survive_is_sent_only_as_those_refused_and_is_watched() {
    for (object, keys, expected, uses) in [
        (FIXED, "allow: owner", "ada bob old anonymous", None),
        (FIXED, "allow: tenant", "bob old anonymous", None),
        (FIXED, "allow: owner, send_allowed: true", "ann ada bob old anonymous", None),
        (FOUND, "allow: owner", "ada bob old anonymous", Some("doc/a")),
    ] {
        let operations = format!("'POST /docs/{{id}}/delete': {{{keys}}}, 'GET /docs': {{allow: owner}}, {READ}");
        let checks = expand(object, &operations).unwrap().checks;
        let write = checks.last().unwrap();
        assert_eq!((&*senders(write), write.uses.as_deref()), (expected, uses), "{keys}");
        assert_eq!(write.witness.as_deref(), Some("doc/a/GET /docs/{id}"));
    }
}

#[test]
fn ids_name_the_object_and_reads_go_first_and_a_delete_that_is_sent_goes_last() {
    let writes =
        "'DELETE /docs/{id}': {allow: owner, send_allowed: true}, 'PUT /docs/{id}': {allow: owner, send_allowed: true}";
    for (object, operations, expected) in [
        ("", "'GET /audit': {allow: 'role:admin'}", &["doc/GET /audit"][..]),
        (FIXED, "show: {allow: owner, request: {path: '/docs/{id}'}}", &["doc/a/show"]),
        (
            FIXED,
            &format!("{writes}, {READ}"),
            &["doc/a/GET /docs/{id}", "doc/a/PUT /docs/{id}", "doc/a/DELETE /docs/{id}"],
        ),
    ] {
        let checks = expand(object, operations).unwrap().checks;
        assert_eq!(checks.iter().map(|check| &*check.id).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_write_on_a_created_object_is_a_sequence_for_each_identity() {
    let declaration = expand(CREATED, &format!("'PUT /docs/{{id}}': {{allow: tenant}}, {READ}")).unwrap();
    for (id, expected) in [
        ("doc/a", "create ann, teardown-1 ann"),
        ("doc/a/PUT /docs/{id}@ann", "create ann, write ann, teardown-1 ann"),
        ("doc/a/PUT /docs/{id}@ada", "create ann, write ada, teardown-1 ann"),
        ("doc/a/PUT /docs/{id}@bob", "create ann, before ann, write bob, after ann, teardown-1 ann"),
        ("doc/a/PUT /docs/{id}@anonymous", "create ann, before ann, write anonymous, after ann, teardown-1 ann"),
    ] {
        let sequence = declaration.sequences.iter().find(|sequence| &*sequence.id == id).unwrap();
        let steps = sequence.steps.iter().chain(&sequence.teardown);
        let steps = steps.map(|step| format!("{} {}", &step.check.id[id.len() + 1..], step.sender().0));
        assert_eq!(steps.collect::<Vec<_>>().join(", "), expected);
    }
}

#[test]
fn values_are_filled_into_everything_but_a_graphql_query() {
    for (values, request, pointer, expected) in [
        ("id: 7", "path: '/docs/{id}.json'", "/path", json!("/docs/7.json")),
        ("id: 'x?y#z/w'", "path: '/docs/{id}'", "/path", json!("/docs/x%3Fy%23z%2Fw")),
        ("id: 7", "path: /docs, headers: {Accept: 'text/{id}'}", "/headers/Accept", json!("text/7")),
        ("id: 7", "path: /docs, json: {doc: '{id}'}", "/payload/json/doc", json!(7)),
        ("id: 7", "path: /docs, json: {doc: 'no. {id} {other}'}", "/payload/json/doc", json!("no. 7 {other}")),
        ("id: 7", "path: /docs, json: {query: '{ doc{id} }'}", "/payload/json/query", json!("{ doc{id} }")),
    ] {
        let operation = format!("edit: {{allow: owner, request: {{method: POST, {request}}}}}");
        let checks = expand(&format!("owner: ann, values: {{{values}}}"), &operation).unwrap().checks;
        let filled = serde_json::to_value(&checks[0].request).unwrap();
        assert_eq!(filled.pointer(pointer), Some(&expected), "{filled}");
    }
}

#[test]
fn a_mistake_is_rejected_with_its_cause() {
    for (object, operations, cause) in [
        (FIXED, "'GET /docs/{id}': {allow: everyone}", "unknown word `everyone`"),
        (FIXED, "'GET /docs/{id}': {allow: 'role:auditor'}", "unknown role"),
        (FIXED, "'GET /docs/{id}': {allow: 'identity:eve'}", "unknown identity"),
        (FIXED, "'GET /docs/{id}': {}", "`allow` is missing"),
        (FIXED, "read: {allow: owner}", "`METHOD PATH`"),
        (FIXED, "'GET /docs/{caller.org}': {allow: owner}", "`ann` has no value for `{caller.org}`"),
        (FIXED, "'GET /docs': {allow: authenticated}", "add `sees: owner`"),
        (FIXED, "", "no operations"),
        ("", "'GET /audit': {allow: owner}", "has no owner"),
        ("owner: anonymous", "'GET /docs': {allow: tenant}", "the owner `anonymous` has no tenant"),
        ("owner: bob", "'GET /docs': {allow: anyone, sees: owner}", "no marker to tell by"),
        ("owner: ann, values: {number: 1}", READ, "nothing fills `{id}`"),
        ("owner: ann, values: {id: '..'}", READ, "dot segment"),
        ("owner: ann, values: {id: ''}", READ, "is not empty"),
        (&CREATED.replace("teardown", "_teardown"), READ, "`create` needs a `teardown`"),
        (&CREATED.replace("create", "find"), READ, "only an object with `create` is torn down"),
    ] {
        let error = expand(object, operations).expect_err(cause);
        assert!(format!("{} {}", error.cause, error.remedy).contains(cause), "{cause}: {error:?}");
    }
}
