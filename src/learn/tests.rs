//! From a recording to the steps that would be replayed.
//!
//! A recorded request is `METHOD PATH [JSON] -> STATUS [JSON | Location]`, with `'` for `"`. A result is the steps of the
//! last sequence, each with its captures, and then the requests that were left out.

use serde_json::Value;

use super::accounts::Accounts;
use super::analysis::Analysis;
use super::decisions::Decisions;
use super::draft::Drafter;
use super::suite::{Stage, SuiteWriter};
use crate::suite::testing::table;
use crate::suite::{ConfigPath, EmbeddedSuite, Overrides};
use crate::syntax::one_line;
use crate::traffic::{Exchange, Payload, Recording};

const CONFIGURATION: &str = r#"{"target": {"base_url": "http://127.0.0.1:1"}, "identities": {
    "ann": {"headers": {"Authorization": "Bearer ann-0123456789abcdef"}}, "anonymous": {"headers": {}}}}"#;

fn exchange(line: &str) -> Exchange {
    let line = line.trim().replace('\'', "\"");
    let (request, answer) = line.split_once(" -> ").unwrap();
    let (mut request, (status, answer)) = (request.splitn(3, ' '), answer.split_once(' ').unwrap_or((answer, "")));
    Exchange {
        method: request.next().unwrap().into(),
        path: request.next().unwrap().into(),
        request_headers: vec![("authorization".into(), "Bearer recorded-0123456789".into())],
        payload: request.next().map_or(Payload::Nothing, |json| Payload::Json(serde_json::from_str(json).unwrap())),
        status: status.parse().unwrap(),
        headers: Vec::from_iter(answer.starts_with('/').then(|| ("location".into(), answer.into()))),
        body: Some(answer.into()),
        seconds: 0.0,
    }
}

fn learned([lines, _]: [&str; 2]) -> String {
    let recording = Recording { exchanges: lines.split(';').map(exchange).collect(), ..Recording::default() };
    let (config_path, overrides) = (&ConfigPath::find(Some("veridor.json".as_ref())).unwrap(), &Overrides::default());
    let suite =
        EmbeddedSuite { json: CONFIGURATION.into(), config_path, overrides, environment: &|_| None }.suite().unwrap();
    let (accounts, decisions) = (&Accounts::of(&suite, &"ann".into(), &config_path.path), &Decisions::default());
    let catalogue = &Analysis::of(&recording, &suite, accounts, true).catalogue;
    let drafts = Drafter::new(catalogue, accounts).drafts(decisions, false);
    let sequences =
        SuiteWriter { catalogue, accounts, existing: None, decisions, stage: Stage::Owner }.sequences(drafts);

    let described = |step: &Value| {
        let request = &step["request"];
        let parts = [&request["method"], &request["path"], &request["json"], &step["capture"]];
        parts
            .into_iter()
            .filter(|part| !part.is_null())
            .map(|it| one_line(it).replace(['"', '\\'], ""))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let steps = sequences.last().into_iter().flat_map(|it| it.written["steps"].as_array().unwrap()).map(described);
    steps.chain(catalogue.left_out.keys().map(|request| format!("not {request}"))).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_value_that_an_answer_gave_becomes_a_capture_wherever_it_is_sent() {
    let rows = [
        ["POST /docs {} -> 201 {'id': 7}; GET /docs/7 -> 200", "POST /docs {} {doc: $.id}; /docs/${doc}"],
        ["POST /docs {} -> 201 7; GET /docs/7.json -> 200", "POST /docs {} {doc: $}; /docs/${doc}.json"],
        [
            "POST /docs {} -> 201 /docs/7; GET /log?filter=doc:7 -> 200",
            "POST /docs {} {doc: {from: header, name: Location, segment: last}}; /log?filter=doc%3A${doc}",
        ],
        [
            "POST /runs/create {} -> 200 {'run': {'info': {'run_id': 'a1b2c3d4'}}}; POST /runs/delete {'run_id': 'a1b2c3d4'} -> 200",
            "POST /runs/create {} {run: $.run.info.run_id}; POST /runs/delete {run_id: ${run}}",
        ],
        [
            "GET /form -> 200 {'hint': 'some words of an answer'}; POST /docs {'kind': 'some words of an answer'} -> 201 {'id': 7}; GET /docs/7 -> 200",
            "/form {form_hint: $.hint}; POST /docs {kind: ${form_hint}} {doc: $.id}; /docs/${doc}",
        ],
        [
            "POST /graphql {'query': 'mutation { addNote(text: \\'Hi\\') { id } }'} -> 200 {'data': {'addNote': {'id': '3'}}};
             POST /graphql {'query': '{ note(id: 3) { text } }'} -> 200 {}",
            "POST /graphql {query: mutation { addNote(text: ${marker}) { id } }} {note: $.data.addNote.id}; \
             POST /graphql {query: { note(id: ${note}) { text } }}",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn small_numbers_are_told_apart_by_name_place_and_order() {
    let rows = [
        [
            "POST /repos {} -> 201 {'id': 1}; POST /repos/1/tags {} -> 201 {'id': 1}; POST /repos/1/issues {} -> 201 {'id': 1, 'number': 1};
             GET /repos/1/issues/1?page=1 -> 200",
            "POST /repos {} {repo: $.id}; POST /repos/${repo}/issues {} {issue: $.number}; /repos/${repo}/issues/${issue}?page=1",
        ],
        [
            "GET /users/me -> 200 {'id': 1}; POST /tags {} -> 201 {'id': 4, 'userId': 1}; POST /docs {'userId': 1} -> 201 {'id': 7}; GET /docs/7 -> 200",
            "/users/me {user: $.id}; POST /docs {userId: ${user}} {doc: $.id}; /docs/${doc}",
        ],
        [
            "POST /members {} -> 201 2; POST /bills {'payer': 2, 'weight': 2} -> 201 2; GET /bills/2 -> 200",
            "POST /members {} {member: $}; POST /bills {payer: ${member}, weight: 2} {bill: $}; /bills/${bill}",
        ],
        [
            "POST /docs {} -> 201 {'id': 5, 'owner': {'id': 9}}; DELETE /users/5 -> 204; DELETE /owners/9 -> 204; GET /docs/5 -> 200",
            "POST /docs {} {doc: $.id}; /docs/${doc}; not DELETE /users/5; not DELETE /owners/{id}",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn text_becomes_a_marker_and_a_name_that_is_asked_by_becomes_unique() {
    let rows = [
        [
            "POST /docs {'name': 'Plan', 'state': 'open'} -> 201 {'id': 7, 'name': 'Plan'}; PUT /docs/7 {'name': 'Plan'} -> 200",
            "POST /docs {name: ${marker}, state: open} {doc: $.id}; PUT /docs/${doc} {name: ${marker}}",
        ],
        [
            "POST /docs {'name': 'plan', 'note': 'Hi'} -> 201; PATCH /docs/plan {'name': 'idea'} -> 200; GET /docs/idea -> 200",
            "POST /docs {name: ${unique}, note: ${marker}} {doc: {from: unique}}; PATCH /docs/${doc} {name: ${doc}}; /docs/${doc}",
        ],
        [
            "POST /posts {'title': 'My Day', 'body': 'Hi'} -> 201 {'slug': 'my-day'}; GET /posts/my-day -> 200",
            "POST /posts {title: ${unique}, body: ${marker}} {post: $.slug}; /posts/${post}",
        ],
        [
            "PUT /buckets/plans {} -> 201; GET /buckets/plans -> 200",
            "PUT /buckets/${unique} {} {bucket: {from: unique}}; /buckets/${bucket}",
        ],
        [
            "POST /groups/physics {} -> 201 {'name': 'physics'}; DELETE /groups/physics -> 204",
            "POST /groups/${unique} {} {group: $.name}; DELETE /groups/${group}",
        ],
        [
            "PUT /files/todo.md ['a'] -> 201; GET /files/todo.md -> 200",
            "PUT /files/${unique}.md [a] {file: {from: unique}}; /files/${file}.md",
        ],
        [
            "PUT /rules/cake {} -> 200; DELETE /rules/cake -> 200",
            "PUT /rules/${unique} {} {rule: {from: unique}}; DELETE /rules/${rule}",
        ],
        [
            "POST /users {'email': 'a@b.org', 'password': 'hunter22'} -> 201 {'id': 4}; GET /users/4 -> 200",
            "POST /users {email: ${unique}@example.invalid, password: A1-${unique}} {user: $.id}; /users/${user}",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn a_row_is_selected_by_its_text_and_never_by_its_position() {
    let rows = [
        [
            "POST /docs {'title': 'Plan'} -> 204; GET /docs -> 200 [{'id': 3, 'title': 'Old'}, {'id': 8, 'title': 'Plan'}]; DELETE /docs/8 -> 204",
            "POST /docs {title: ${marker}}; /docs {doc: $[?@.title=='${marker}'].id}; DELETE /docs/${doc}",
        ],
        [
            "GET /docs -> 200 [{'id': 3}, {'id': 8}]; GET /docs/8 -> 200; DELETE /docs/8 -> 204",
            "/docs; /docs/8; not DELETE /docs/8",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn a_new_object_is_never_taken_from_a_list_that_was_read_before_it() {
    let rows = [
        [
            "GET /docs -> 200 [{'id': 3, 'title': 'Old'}]; POST /docs {'title': 'Plan'} -> 204;
             GET /docs -> 200 [{'id': 3, 'title': 'Old'}, {'id': 8, 'title': 'Plan'}]; DELETE /docs/8 -> 204",
            "POST /docs {title: ${marker}}; /docs {doc: $[?@.title=='${marker}'].id}; DELETE /docs/${doc}",
        ],
        [
            "PUT /buckets/blog {'data': {'id': 'blog'}} -> 201 {'data': {'id': 'blog'}}; GET /buckets -> 200 {'data': [{'id': 'blog'}]};
             DELETE /buckets/blog -> 200",
            "PUT /buckets/${unique} {data: {id: ${unique}}} {bucket: $.data.id}; /buckets; DELETE /buckets/${bucket}",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn a_write_that_could_touch_an_older_object_is_not_replayed() {
    let rows = [
        ["POST /move {'note_id': 1, 'doc_id': 7} -> 200", "not POST /move"],
        ["POST /docs/bulk-update {'ids': [7, 3]} -> 200", "not POST /docs/bulk-update"],
        ["POST /account/billing {'doc_id': 7} -> 200", "not POST /account/billing"],
        ["POST /rpc {'jsonrpc': '2.0', 'method': 'list.clear'} -> 200", "not POST /rpc list.clear"],
        ["POST /docs/batch [{'title': 'A'}, {'title': 'B'}] -> 201", "not POST /docs/batch"],
    ];
    table(&rows, |[write, _]| {
        let steps = learned([&format!("POST /docs {{}} -> 201 {{'id': 7}}; GET /docs/7 -> 200; {write}"), ""]);
        steps.replace("POST /docs {} {doc: $.id}; /docs/${doc}; ", "")
    });
}

#[test]
fn what_an_answer_gave_inside_a_text_is_captured_or_not_sent() {
    let rows = [
        [
            "GET /me -> 200 {'feed': '/feeds?ref=a81f0c55d2'}; GET /feeds?ref=a81f0c55d2 -> 200",
            "/me {me_ref: {json_path: $.feed, query: ref}}; /feeds?ref=${me_ref}",
        ],
        ["GET /me -> 200 {'hint': 'use a81f0c55d2 now'}; GET /feeds/a81f0c55d2 -> 200", "/me; not GET /feeds/{value}"],
        [
            "POST /pay {} -> 201 {'id': 7}; GET /pay/7 -> 200 {'sum': 8517}; PUT /pay/7 {'sum': 8517} -> 200",
            "POST /pay {} {pay: $.id}; /pay/${pay} {pay_sum: $.sum}; PUT /pay/${pay} {sum: ${pay_sum}}",
        ],
        [
            "POST /docs {'id': '0b0f8d6e-1111-4222-8333-444455556666'} -> 204; GET /docs/0b0f8d6e-1111-4222-8333-444455556666 -> 200",
            "POST /docs {id: ${uuid}} {doc: {from: uuid}}; /docs/${doc}",
        ],
    ];
    table(&rows, learned);
}

#[test]
fn a_payload_with_very_many_values_is_left_out() {
    let recorded = format!("POST /docs {{'cells': {:?}}} -> 201 {{'id': 7}}; GET /me -> 200", [7; 5000]);
    assert_eq!(learned([&recorded, ""]), "/me; not POST /docs");
}

#[test]
fn repeats_failures_secrets_and_writes_to_what_was_there_are_not_replayed() {
    let rows = [
        [
            "POST /docs {} -> 201 {'id': 1}; GET /docs/1 -> 200; GET /docs/1/x -> 404; POST /docs {} -> 201 {'id': 2}; GET /docs/2 -> 200;
             DELETE /docs/2 -> 204",
            "POST /docs {} {doc: $.id}; /docs/${doc}; DELETE /docs/${doc}",
        ],
        [
            "POST /docs {} -> 201 {'id': 7}; PATCH /me {'doc_id': 7} -> 200; POST /reset {} -> 200; GET /docs/7 -> 200",
            "POST /docs {} {doc: $.id}; /docs/${doc}; not PATCH /me; not POST /reset",
        ],
        ["GET /a?copy=recorded-0123456789 -> 200; GET /b?password=x -> 200; GET /c -> 200", "/c; not GET /a; not GET /b"],
    ];
    table(&rows, learned);
}
