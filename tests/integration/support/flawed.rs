//! An application with a read, a field and a write that can each be broken, and a suite that tests all three.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::invoices::{Caller, add_check, caller, correct, invoice};
use super::{Reply, Request};

#[derive(Clone, Copy, Debug, Default)]
pub struct Flaws {
    /// Bob is served ann's invoice.
    pub read: bool,
    /// Bob sees the salary in the staff list.
    pub field: bool,
    /// Bob's edit of ann's note takes effect. He gets 200 either way.
    pub write: bool,
}

pub const SOUND: Flaws = Flaws { read: false, field: false, write: false };

pub fn application(flaws: Flaws) -> impl Fn(&Request) -> Reply + Send + Sync {
    let note = Mutex::new(Value::Null);
    move |request| {
        let (is_ann, mut note) = (caller(request) == Caller::Ann, note.lock().unwrap());
        match (&*request.method, request.route()) {
            _ if !is_ann && caller(request) != Caller::Bob => correct(request),
            ("GET", "/invoices/1") if flaws.read => invoice(),
            ("GET", "/staff") if is_ann || flaws.field => Reply::status(200).json(&json!({"salary": 1})),
            ("GET", "/staff") => Reply::status(200).json(&json!({})),
            ("POST", "/notes") | ("PATCH", "/notes/7") => {
                if is_ann || flaws.write {
                    *note = request.json()["text"].clone();
                }
                Reply::status(200).json(&json!({"id": 7}))
            }
            ("GET", "/notes/7") if is_ann => Reply::status(200).json(&json!({"text": *note})),
            ("DELETE", "/notes/7") if is_ann => Reply::status(204),
            _ => correct(request),
        }
    }
}

/// Adds the check `staff`, and the sequence `note` with its shared step `edit`, to the invoice suite.
pub fn test_all_three(suite: &mut Value) {
    suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
    let expect = json!({"ann": {"status": 200}, "bob": {"status": 200, "excludes_fields": "/salary"}});
    add_check(suite, json!({"id": "staff", "request": {"path": "/staff"}, "expect": expect}));
    let write = |method, path| json!({"method": method, "path": path, "json": {"text": "${marker}"}});
    suite["sequences"] = json!([{
        "id": "note", "as": "ann", "allow": "owner",
        "steps": [
            {"id": "create", "role": "setup", "request": write("POST", "/notes"), "capture": {"note": "$.id"}},
            {"id": "read", "request": {"path": "/notes/${note}"}},
            {"id": "edit", "request": write("PATCH", "/notes/${note}"), "allow": "authenticated", "changes": "owner"},
        ],
        "teardown": {"method": "DELETE", "path": "/notes/${note}"},
    }]);
}
