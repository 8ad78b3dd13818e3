//! Applications that spell their routes and answers otherwise, or that hand back what was there before.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{assert_tested, listed};
use crate::support::advisories::LEARNED;
use crate::support::boards::{ACCOUNTS, Boards, OPENAPI};
use crate::support::{ANN_TOKEN, BOB_TOKEN, BODY_TEXT, Outcome, Project, Reply, Request, Server};

const NOTES: &str = "GET /notes, POST /notes, GET /notes/{id}, PATCH /notes/{id}, DELETE /notes/{id}";
const WRITES: [&str; 2] = ["PATCH /notes/{id}", "DELETE /notes/{id}"];

/// What a quirk is given. It answers the requests that it knows, and leaves the others to the plain application.
struct Call<'c> {
    line: String,
    user: &'static str,
    sent: Value,
    notes: &'c mut Vec<Value>,
}

impl Call<'_> {
    fn create(&mut self, id: u64) -> Value {
        self.notes
            .push(json!({"id": id, "owner": self.user, "description": self.sent["description"], "audit": BODY_TEXT}));
        self.notes.last().unwrap().clone()
    }

    fn own(&self) -> Vec<Value> {
        self.notes.iter().filter(|it| it["owner"] == self.user).cloned().collect()
    }

    /// The status and the body. The collection may have any name, and the path any suffix.
    fn plainly(&mut self, next_id: u64) -> (u16, Value) {
        let (method, path) = self.line.split_once(' ').unwrap();
        let id: Option<u64> = path.trim_end_matches(".json").rsplit('/').next().unwrap().parse().ok();
        let position = self.notes.iter().position(|it| it["id"].as_u64() == id && it["owner"] == self.user);
        match (method, id, position) {
            ("GET", None, _) if path == "/me" => (200, json!({"id": 1, "username": self.user})),
            ("GET", None, _) => (200, self.own().into()),
            ("POST", None, _) => (201, self.create(next_id)),
            ("GET", _, Some(at)) => (200, self.notes[at].clone()),
            ("PATCH", _, Some(at)) => {
                self.notes[at]["description"] = self.sent["description"].clone();
                (200, self.notes[at].clone())
            }
            ("DELETE", _, Some(at)) => (200, json!(self.notes.remove(at).is_object())),
            _ => (404, Value::Null),
        }
    }
}

struct Notes {
    server: Server,
    project: Project,
    notes: Arc<Mutex<Vec<Value>>>,
    older: Vec<Value>,
}

impl Notes {
    /// Ann has the note 1, and bob those from 2 to 60. A quirk also gets the id that the next note would have.
    fn new(operations: &str, quirk: impl Fn(&mut Call<'_>, u64) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let note = |id| json!({"id": id, "owner": if id == 1 { "ann" } else { "bob" }, "description": BODY_TEXT});
        let older: Vec<Value> = (1..=60).map(note).collect();
        let (notes, next_id) = (Arc::new(Mutex::new(older.clone())), Mutex::new(100));
        let shared = notes.clone();
        let server = Server::start(move |request: &Request| {
            let has = |token: &str| request.header("authorization").is_some_and(|it| it.ends_with(token));
            let Some((user, _)) = [("ann", ANN_TOKEN), ("bob", BOB_TOKEN)].into_iter().find(|it| has(it.1)) else {
                return Reply::status(if request.route() == "/health" { 200 } else { 401 }).text("up");
            };
            let (line, mut next_id) = (format!("{} {}", request.method, request.route()), next_id.lock().unwrap());
            let call = &mut Call { line, user, sent: request.json(), notes: &mut shared.lock().unwrap() };
            *next_id += 1;
            quirk(call, *next_id).unwrap_or_else(|| reply(call.plainly(*next_id)))
        });
        let own = Self { project: Project::from_yaml(&server.url, &[ACCOUNTS]), server, notes, older };
        own.describe(operations);
        own
    }

    fn describe(&self, operations: &str) {
        let mut paths = json!({"/me": {"get": {}}});
        let schema = json!({"type": "object", "properties": {"description": {"type": "string"}}});
        for (method, path) in operations.split(", ").map(|it| it.split_once(' ').unwrap()) {
            let payload = json!({"requestBody": {"content": {"application/json": {"schema": schema}}}});
            paths[path][method.to_lowercase()] = if ["POST", "PATCH"].contains(&method) { payload } else { json!({}) };
        }
        self.project.write("openapi.json", json!({"openapi": "3.1.0", "paths": paths}).to_string());
    }

    /// Makes the POST at this path require these properties.
    fn takes(&self, path: &str, properties: Value) {
        let mut description = self.project.read_json("openapi.json");
        let schema =
            json!({"required": Vec::from_iter(properties.as_object().unwrap().keys()), "properties": properties});
        description["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"] = schema;
        self.project.write("openapi.json", description.to_string());
    }

    fn learn(&self, flags: &[&str]) -> Outcome {
        let outcome =
            self.project.veridor(&Boards::arguments(&[&OPENAPI[..], &["--acknowledge-mutating"], flags].concat()));
        Outcome { document: self.project.read_json("learned.json"), ..outcome }
    }

    fn supply(&self, matrix: &str) {
        self.project
            .write("veridor.yaml", format!("target: {{base_url: '{}'}}{ACCOUNTS}matrix: {matrix}\n", self.server.url));
    }

    fn was_sent(&self, line: &str) -> bool {
        self.server.requests().iter().any(|it| format!("{} {}", it.method, it.route()) == line)
    }

    #[track_caller]
    fn assert_as_it_was(&self) {
        assert_eq!(*self.notes.lock().unwrap(), self.older);
    }
}

fn reply((status, body): (u16, Value)) -> Reply {
    Reply::status(status).json(&body)
}

/// Each account counts by itself, so ann's next id is one that bob has already.
fn counting_within_accounts(call: &mut Call<'_>, _: u64) -> Option<Reply> {
    let next_id = call.own().iter().filter_map(|it| it["id"].as_u64()).max()? + 1;
    (call.line == "POST /notes").then(|| reply((201, call.create(next_id))))
}

#[test]
fn an_outsider_is_not_made_to_write_to_his_own_object_of_the_same_id() {
    let notes = Notes::new(NOTES, counting_within_accounts);
    let learned = notes.learn(&[]).exits(0).prints("an outsider has an object of his own under the same id");
    assert_tested(&learned, &["GET /notes/{id}"]);
    notes.project.run_learned(&[]).exits(0);
    notes.assert_as_it_was();
}

#[test]
fn nor_is_he_when_the_ids_begin_to_collide_after_the_suite_was_learned() {
    let plain = Notes::new(NOTES, |_, _| None);
    assert_tested(&plain.learn(&[]).exits(0), &WRITES);
    let colliding = Notes::new(NOTES, counting_within_accounts);
    plain.project.run_learned(&["--base-url", &colliding.server.url]).exits(1).prints("gave another object");
    colliding.assert_as_it_was();

    let report = plain.project.veridor(&["report", "--format", "html"]).stdout;
    let repeated: Vec<&str> = report.lines().filter(|line| line.contains("which has the finding")).collect();
    assert!(!repeated.is_empty() && repeated.iter().all(|line| line.contains("#read ")), "{repeated:#?}");
}

#[test]
fn an_account_that_a_new_membership_answers_with_is_not_taken_for_new() {
    let operations =
        format!("{NOTES}, POST /notes/{{id}}/members, GET /users/{{id}}, PATCH /users/{{id}}, DELETE /users/{{id}}");
    let notes = Notes::new(&operations, |call, _| {
        let user = json!({"id": 1, "username": "ann", "email": "ann@example.invalid", "role": "member"});
        let is_about_her = call.line.ends_with("/members") || call.line.ends_with("/users/1");
        is_about_her.then(|| reply(if call.user == "ann" { (201, user) } else { (404, Value::Null) }))
    });
    assert_tested(&notes.learn(&[]).exits(0), &["POST /notes/{id}/members"]);
    assert!(!notes.was_sent("PATCH /users/1") && !notes.was_sent("DELETE /users/1"));
}

#[test]
fn an_older_object_that_a_creation_overwrote_is_named_and_not_removed() {
    let notes = Notes::new(NOTES, |call, _| {
        (call.line == "POST /notes").then(|| {
            call.notes[0]["description"] = call.sent["description"].clone();
            reply((200, call.notes[0].clone()))
        })
    });
    assert_eq!(listed(&notes.learn(&[]), "left_behind"), ["POST /notes"]);
    assert!(!notes.was_sent("DELETE /notes/1") && !notes.was_sent("PATCH /notes/1"));
}

#[test]
fn the_id_of_what_holds_the_new_object_is_not_taken_for_its_own() {
    let notes = Notes::new("POST /notes, DELETE /notes/{id}", |call, id| {
        (call.line == "POST /notes").then(|| reply((201, json!({"id": 1, "items": [call.create(id)]}))))
    });
    assert_eq!(listed(&notes.learn(&[]), "left_behind"), ["POST /notes"]);
    assert!(!notes.was_sent("DELETE /notes/1"));
}

#[test]
fn a_creation_that_fails_or_redirects_after_storing_leaves_nothing() {
    for status in [303, 500] {
        let notes =
            Notes::new(NOTES, move |call, id| (call.line == "POST /notes").then(|| reply((status, call.create(id)))));
        notes.learn(&[]);
        assert!(notes.was_sent("POST /notes"));
        notes.assert_as_it_was();
    }
}

#[test]
fn a_read_that_may_do_something_goes_only_to_a_new_object() {
    let acting = ["GET /oauth/end_session", "GET /apikey/new", "GET /cart/clear", "GET /inbox/mark-all-read"];
    let notes = Notes::new(&format!("{NOTES}, GET /notes/{{id}}/cancel, {}", acting.join(", ")), |_, _| None);
    notes.learn(&[]).exits(0);
    assert!(!acting.iter().chain(&["GET /notes/1/cancel"]).any(|it| notes.was_sent(it)));
    assert!(notes.server.requests().iter().any(|it| it.route().ends_with("/cancel")));
}

#[test]
fn a_search_by_post_is_a_read_and_can_leak() {
    let notes = Notes::new(&format!("{NOTES}, POST /notes/search"), |call, _| {
        (call.line == "POST /notes/search").then(|| reply((200, call.notes.clone().into())))
    });
    notes.learn(&[]).exits(0).prints("POST /notes/search is open to bob");
    notes.project.run_learned(&[]).exits(1);
}

#[test]
fn a_list_that_keeps_what_was_removed_costs_no_write() {
    let notes = Notes::new(NOTES, |call, _| {
        call.line = call.line.replace("DELETE", "GET");
        None
    });
    assert_tested(&notes.learn(&[]).exits(0), &WRITES);
}

#[test]
fn an_id_is_found_in_an_address_and_in_a_wrapper_of_any_name() {
    let addressed: fn(Value) -> Value =
        |note| json!({"url": format!("http://localhost/notes/{}/", note["id"]), "description": note["description"]});
    for spelled in [addressed, |note| json!({"post": note})] {
        let notes = Notes::new(&NOTES.replace("GET /notes, ", ""), move |call, id| {
            let (status, note) = call.plainly(id);
            Some(reply((status, if note["owner"].is_string() { spelled(note) } else { note })))
        });
        assert_tested(&notes.learn(&[]).exits(0), &WRITES);
        notes.assert_as_it_was();
    }
}

#[test]
fn a_format_at_the_end_of_each_path_changes_nothing() {
    let notes = Notes::new(&(NOTES.replace(", ", ".json, ") + ".json"), |_, _| None);
    assert_tested(&notes.learn(&[]).exits(0), &["GET /notes.json", "DELETE /notes/{id}.json"]);
    notes.assert_as_it_was();
}

#[test]
fn a_parameter_that_names_the_collection_is_asked_for() {
    let notes = Notes::new(&NOTES.replace("/notes", "/items/{collection}"), |_, _| None);
    notes.learn(&[]).prints("supply a value for collection in matrix.values");
    notes.supply("{values: {collection: notes}}");
    assert_tested(&notes.learn(&[]).exits(0), &["GET /items/{collection}", "DELETE /items/{collection}/{id}"]);
    notes.project.run_learned(&[]).exits(0);
}

#[test]
fn the_id_of_a_session_is_not_taken_from_its_list() {
    const SESSION: &str = "s9f8c7d6e5a4b3c2d1";
    let notes = Notes::new(&format!("{NOTES}, GET /sessions, GET /sessions/{{id}}"), |call, _| {
        let sessions = if call.user == "ann" { json!([{"id": SESSION}]) } else { json!([]) };
        call.line.contains("/sessions").then(|| reply((200, sessions)))
    });
    notes.project.never_shows(SESSION);
    notes.learn(&[]).exits(0);
    assert!(notes.was_sent("GET /sessions") && !notes.was_sent(&format!("GET /sessions/{SESSION}")));
}

#[test]
fn an_update_leaves_it_to_the_reviewer_to_declare_a_new_operation_public() {
    let notes = Notes::new(NOTES, |call, _| (call.line == "GET /health").then(|| Reply::status(200).text("up")));
    notes.learn(&[]).exits(0);
    let before = notes.project.read(LEARNED);
    notes.describe(&format!("{NOTES}, GET /health"));
    notes.learn(&["--update"]).exits(0).prints("list each under coverage.public if it should be:\n  GET /health");
    assert_eq!(notes.project.read(LEARNED), before);
}

/// The application takes only a payload that its description does not hint at.
fn needing_a_shelf(call: &mut Call<'_>, _: u64) -> Option<Reply> {
    (call.line == "POST /notes" && call.sent["shelf"] != "top").then(|| reply((422, json!({"error": "no"}))))
}

#[test]
fn an_update_gives_a_list_the_marker_that_it_had_no_object_for() {
    let notes = Notes::new(NOTES, needing_a_shelf);
    notes.learn(&[]).exits(0);
    assert!(!notes.project.read(LEARNED).contains("sees: owner"));
    notes.supply("{bodies: {POST /notes: {shelf: top, description: '${marker}'}, 'PATCH /notes/{id}': {description: '${marker}', id: '${id}'}}}");
    assert_tested(&notes.learn(&["--update"]).exits(0), &["GET /notes", "PATCH /notes/{id}"]);
    assert!(notes.project.read(LEARNED).contains(r#"id: "${note}""#));
}

#[test]
fn a_recorded_payload_creates_the_object_that_the_described_operations_need() {
    let notes = Notes::new(NOTES, needing_a_shelf);
    let request = json!({
        "method": "POST",
        "url": format!("{}/notes", notes.server.url),
        "headers": [{"name": "Authorization", "value": "Bearer recorded-0123456789"}],
        "postData": {"mimeType": "application/json", "text": r#"{"shelf": "top", "description": "Milk and eggs"}"#},
    });
    let response =
        json!({"status": 201, "headers": [], "content": {"mimeType": "application/json", "text": r#"{"id": 77}"#}});
    notes
        .project
        .write("one.har", json!({"log": {"entries": [{"request": request, "response": response}]}}).to_string());
    assert_tested(&notes.learn(&["--har", "one.har"]).exits(0), &WRITES);
    notes.assert_as_it_was();
}

#[test]
fn less_of_an_answer_for_a_caller_without_credentials_is_no_opening() {
    let notes = Notes::new(NOTES, |call, _| {
        (call.line == "GET /health").then(|| reply((200, json!({"details": BODY_TEXT.repeat(9)}))))
    });
    let mut description = notes.project.read_json("openapi.json");
    description["paths"]["/health"] = json!({"get": {"security": [{"bearer": []}]}});
    notes.project.write("openapi.json", description.to_string());
    let learned = notes.learn(&[]).exits(0);
    assert!(notes.was_sent("GET /health") && learned.document["openings"] == json!([]), "{}", learned.stdout);
}

#[test]
fn a_number_that_may_be_an_id_is_not_made_up() {
    let notes = Notes::new(&format!("{NOTES}, POST /notes/{{id}}/merge"), |call, _| {
        call.line.ends_with("/merge").then(|| reply((404, Value::Null)))
    });
    let number = json!({"type": "integer", "example": 1});
    notes.takes("/notes/{id}/merge", json!({"attachments": {"type": "array", "items": number}, "peer": number}));
    notes.learn(&[]).exits(0);
    let merges: Vec<Value> =
        notes.server.requests().iter().filter(|it| it.route().ends_with("/merge")).map(Request::json).collect();
    assert_eq!(merges, [json!({"attachments": [], "peer": 0})]);
}

#[test]
fn writes_are_still_sent_to_an_object_of_which_an_outsider_reads_a_part() {
    let notes = Notes::new(NOTES, |call, id| {
        let (is_bobs, is_a_read) = (call.user == "bob", call.line.starts_with("GET"));
        (is_bobs && call.line.contains("/notes/")).then(|| {
            call.user = "ann";
            let (status, note) = call.plainly(id);
            reply((status, if is_a_read { json!({"id": note["id"], "owner": note["owner"]}) } else { Value::Null }))
        })
    });
    notes.learn(&[]);
    notes.project.run_learned(&[]).exits(1).prints("note#update as bob");
}

#[test]
fn a_creation_for_her_account_is_an_opening_only_if_it_lands_there() {
    for lands_there in [true, false] {
        let notes = Notes::new(NOTES, move |call, id| {
            (call.line == "POST /notes").then(|| {
                call.user = if lands_there { "ann" } else { call.user };
                reply((201, call.create(id)))
            })
        });
        notes.takes("/notes", json!({"description": {"type": "string"}, "user_id": {"type": "integer"}}));
        assert_eq!(notes.learn(&[]).exits(0).stdout.contains("POST /notes is open to bob"), lands_there);
    }
}

#[test]
fn a_row_without_text_that_outlives_its_parent_is_named() {
    let reminders = Mutex::new(Vec::new());
    let notes = Notes::new(&format!("{NOTES}, POST /notes/{{id}}/reminders, GET /reminders"), move |call, id| {
        let mut reminders = reminders.lock().unwrap();
        reminders.extend((call.line.starts_with("POST /notes/")).then(|| json!({"id": id})));
        call.line.ends_with("/reminders").then(|| reply((200, json!(*reminders))))
    });
    assert_eq!(listed(&notes.learn(&[]).exits(0), "left_behind"), ["POST /notes/{id}/reminders"]);
}

#[test]
fn a_link_names_the_removal_and_the_id() {
    let notes = Notes::new("POST /jobs, DELETE /results/{n}", |call, id| {
        (call.line == "POST /jobs").then(|| reply((201, json!({"ref": call.create(id)["id"]}))))
    });
    let mut description = notes.project.read_json("openapi.json");
    let link = json!({"operationRef": "#/paths/~1results~1{n}/delete", "parameters": {"n": "$response.body#/ref"}});
    description["paths"]["/jobs"]["post"]["responses"] = json!({"201": {"links": {"remove": link}}});
    notes.project.write("openapi.json", description.to_string());
    assert_tested(&notes.learn(&[]).exits(0), &["DELETE /results/{n}"]);
    notes.assert_as_it_was();
}

#[test]
fn a_rejected_header_is_what_is_asked_for_and_an_excuse_follows_its_operation() {
    let notes = Notes::new(&format!("{NOTES}, POST /imports"), |call, _| {
        let status = if call.sent["shelf"] == "top" { 200 } else { 400 };
        (call.line == "POST /imports").then(|| reply((status, json!({"detail": "see X-Shelf"}))))
    });
    let mut description = notes.project.read_json("openapi.json");
    let header = json!({"name": "X-Shelf", "in": "header", "required": true, "schema": {"type": "string"}});
    description["paths"]["/imports"]["post"]["parameters"] = json!([header]);
    notes.project.write("openapi.json", description.to_string());
    notes.supply("{bodies: {POST /imports: {}}}");
    notes.learn(&[]).exits(0).prints("supply values of X-Shelf for it in matrix.specimens");
    notes.supply("{bodies: {POST /imports: {shelf: top}}}");
    notes.learn(&["--update"]).exits(0);
    assert!(notes.project.read(LEARNED).contains(r#""POST /imports", reason: "its step allows every account"#));
    assert!(!notes.project.read(LEARNED).contains("got 400"));
}

#[test]
fn a_header_under_an_unknown_name_is_not_copied_into_the_suite() {
    let notes = Notes::new(NOTES, |_, _| None);
    let target =
        format!("target: {{base_url: '{}', headers: {{X-Gate: open-sesame, X-Tenant: acme}}}}", notes.server.url);
    notes.project.write("veridor.yaml", target + ACCOUNTS);
    notes.learn(&[]).exits(0).prints("were not copied");
    let suite = notes.project.read(LEARNED);
    assert!(suite.contains("acme") && !suite.contains("open-sesame"), "{suite}");
}
