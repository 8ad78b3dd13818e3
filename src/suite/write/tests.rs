//! Tests that a suite survives being written and read again, and that every template in it is visited.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::suite::file::{self, File};
use crate::suite::{Declaration, Template, WrittenAddress, testing};
use crate::syntax::{self, Comments, Entries, Format, Spanned};

/// This suite has every key that a declaration keeps, and a different variable in every template.
const SUITE: &str = r#"
target:
  origins: {eu: "http://eu.test"}
  headers: {Accept: "${T1}"}
  timeout_seconds: 3
  teardown_timeout_seconds: 4
  max_body_bytes: 5
  max_pages: 6
  ca_file: "/${T2}"
  bypass_cache: false
  digests: false
  denied_when: [{status: 200, body_contains: "${T3}"}, {json_pointer: /e, equals: null}]
  served_when: [{location: "${T4}"}, {json_pointer: /d, present: true}]
identities:
  ann:
    headers: {X-Who: "${A1}", Accept: "${A2}"}
    credential_headers: X-Who
    query: {key: "${A3}"}
    client_cert: {cert_file: "/${A4}", key_file: "/${A5}"}
    marker: "${A6}"
    markers: {name: {value: "${A7}", natural: true}}
    marker_probe: {path: "/${A8}"}
    liveness_probe: {path: "/${A9}"}
    origin: eu
    tenant: acme
    roles: [admin]
    values: {id: 7, slug: "${A10}"}
  bob:
    session:
      login:
        - {url: "http://idp.test/${B1}", expect_status: 200, capture: {csrf: {from: html_input, name: _csrf}}}
        - {method: POST, path: "/${B2}", form: {user: "${B3}"}, expect_status: [302, 303]}
        - {submit: {otp: "${B7}"}, headers: {Accept: "${B8}"}, expect_status: 200,
           capture: {code: {from: header, name: Location, query: code}}}
      follow_redirects: true
      providers: ["http://sso.test/${B9}"]
      establishes: {cookie: sid}
      capture: {xsrf: {from: cookie, name: xsrf}, me: "$['${B4}']"}
      inject: [{header: X-Csrf, value: "${capture.csrf}"}, {form_field: f, value: "${B5}"}, {json_field: j, value: "${B6}"}]
      reestablish: check
  cy:
    oauth2: {token_url: "/${C1}", grant: password, client_id: "${C2}", client_secret: "${C3}", username: "${C4}",
             password: "${C5}", scope: [a, "${C6}"], audience: "${C7}", client_auth: body}
  dee: {token: {command: [print, "${D1}"], ttl_seconds: 9, header: X-Token}}
  eve: {token: {file: "/${E1}"}}
  fay: {basic: {username: "${F1}", password: "${F2}"}, revoked: true}
  anonymous: {headers: {}}
sequences:
  - id: doc
    name: A document
    steps:
      - {as: ann, role: setup, request: {method: POST, path: /docs, body: "${S1}"},
         capture: {id: "$['${S2}']", at: {from: header, name: Location}, n: {from: json_pointer, pointer: /n}}}
      - {as: bob, request: {path: "/docs/${id}"}, expect: {status: 404, contains_fields: {/a: "${S3}"}}, accept_unproven: why}
    teardown: [{as: ann, request: {method: DELETE, path: "/${S4}"}}]
checks:
  - id: list
    request: {path: /a, rows: "$['${L1}']", paginate: {cursor: c, next: {json_path: "$['${L2}']", segment: last}},
              each: {/owner: "${L3}"}, each_except: "role:admin", wait_seconds: 2}
    expect: {ann: {access: served}, bob: {access: served}}
  - id: upload
    request:
      method: POST
      path: /b
      multipart: {a: "${U1}", b: [{filename: "${U2}.txt", text: "${U3}"}, {path: x/a.png}], c: {base64: AAEC, content_type: a/b}}
    expect: {ann: {access: served}}
  - id: read
    uses: doc
    request: {method: POST, path: "/${K1}", safe: true, paged: false, origin: eu, headers: {Accept: "${K2}"},
              json: {"${K3}": ["${K4}", 1.5, null, "{caller..id} $${x}"]}, denied_when: [], served_when: [{body_contains: "${K5}"}]}
    expect:
      ann: {access: served, contains_marker: ann, allows_marker: ann.name, contains_fields: {/b: "${K6}"}}
      bob: {status: [403, 404], excludes_marker: ann, excludes_fields: /c}
  - id: write
    name: "no"
    _generated_by: hand
    uses: doc
    witness: read
    accept_unproven: why
    request: {method: PUT, path: /a, form: {a: "${K7}"}}
    expect: {bob: {access: refused}, anonymous: {status: 401}}
"#;

fn declaration(yaml: &str) -> Declaration {
    let mut declaration = testing::declaration(&[yaml]);
    declaration.forget_positions();
    declaration
}

fn written(declaration: &Declaration) -> File {
    let as_it_is = &|path: &Template| path.as_written().to_owned();
    let identities = declaration.identities.iter().map(|(name, it)| (name, file::Identity::of(name, it, as_it_is)));
    File {
        target: file::Target::of(&declaration.target, &WrittenAddress { base_url: None, environment: None }, as_it_is),
        identities: Spanned::of(identities.collect::<Entries<_>>()),
        checks: Some(declaration.checks.iter().map(Into::into).collect()),
        sequences: declaration.sequences.iter().map(Into::into).collect(),
        ..File::default()
    }
}

fn parsed(yaml: &str) -> File {
    syntax::parse(&mut yaml.to_owned(), Format::Yaml).unwrap()
}

#[test]
fn a_written_suite_reads_as_the_same_declaration() {
    let original = declaration(SUITE);
    let yaml = syntax::yaml_document(&written(&original), &Comments::default());
    let [original, again]: [Value; 2] = [json!(original), json!(declaration(&yaml))];
    assert_eq!(again, original, "{yaml}");
}

#[test]
fn the_visitor_reaches_every_template() {
    let mut visited = BTreeSet::new();
    parsed(SUITE).map_templates(|written, _| {
        Template::with_variables_renamed(written, |name| visited.insert(name.to_owned()).then(String::new))
    });
    let references = SUITE.replace("$${", "");
    let all = references.split("${").skip(1).map(|rest| rest.split('}').next().unwrap().to_owned());
    assert_eq!(visited, all.collect());
}
