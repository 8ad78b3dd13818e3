//! The boards application. It keeps each object under its path, and switches give it flaws and quirks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::description::operations;
use crate::support::{ANN_TOKEN, BOB_TOKEN, BODY_TEXT, Reply, Request};

/// So many older objects share their ids with whatever a run creates in another table.
const COLLIDING: usize = 60;

#[derive(Default)]
pub struct Application {
    pub objects: BTreeMap<String, Value>,
    pub switches: Vec<&'static str>,
    last_ids: BTreeMap<String, usize>,
}

impl Application {
    pub fn new(switches: &[&'static str]) -> Self {
        let mut own = Self { switches: switches.to_vec(), ..Self::default() };
        let older = || json!({"name": "older", "description": BODY_TEXT});
        own.create("/boards", "ann", older());
        own.create("/boards", "bob", older());
        own.create("/boards/1/cards", "ann", older());
        own.create("/carts", "ann", older());
        for collection in ["/archive/boards", "/legacy/boards", "/pins", "/tickets"] {
            (0..COLLIDING).for_each(|_| _ = own.create(collection, "ann", older()));
        }
        for path in ["/exports/17", "/workspaces/acme"] {
            own.objects.insert(path.to_owned(), json!({"owner": "ann", "description": BODY_TEXT}));
        }
        own
    }

    fn has(&self, switch: &str) -> bool {
        self.switches.contains(&switch)
    }

    /// The described operation that a request is for. A word of a path wins over a parameter.
    pub fn operation_of(&self, request: &Request) -> Option<String> {
        let line = format!("{} {}", request.method, request.route());
        let fits = |name: &String| {
            name.matches('/').count() == line.matches('/').count()
                && name.split('/').zip(line.split('/')).all(|(own, sent)| own == sent || own.starts_with('{'))
        };
        operations(&self.switches).into_iter().filter(fits).min_by_key(|it| it.matches('{').count())
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let user = [("ann", ANN_TOKEN), ("bob", BOB_TOKEN)].into_iter().find(|it| Some(it.1) == token);
        let Some(operation) = self.operation_of(request) else { return Reply::status(404) };
        let user = match (&*operation, user) {
            ("GET /version" | "GET /statistics", _) => return ok(&json!({"build": BODY_TEXT})),
            (_, Some((user, _))) => user,
            _ => return Reply::status(401),
        };
        let path = request.route();
        if operation.contains('{') && !operation.contains("/users/") {
            let is_open = self.has(&format!("open {operation}"));
            match self.objects.iter().find(|(own, _)| is_within(path, own)) {
                None => return Reply::status(404),
                Some((_, outermost)) if outermost["owner"] == user || is_open => {}
                Some(_) if operation.ends_with("/chart") => return Reply::hang_up(),
                Some(_) => return Reply::status(403),
            }
        }
        self.serve(&operation, path, user, request)
    }

    fn serve(&mut self, operation: &str, path: &str, user: &str, request: &Request) -> Reply {
        let (sent, parent) = (request.json(), path.rsplit_once('/').unwrap().0);
        let error = |text: &str| Reply::status(422).json(&json!({"error": text}));
        match operation {
            "GET /me" => ok(&json!({"id": 1, "username": user, "motto": BODY_TEXT})),
            "POST /boards" if self.has("color is required") && sent["color"].is_null() => error("color is required"),
            "POST /hooks" if self.has("hooks are rejected") => {
                let names: Vec<&str> = sent.as_object().unwrap().keys().map(String::as_str).collect();
                error(&names.join(" "))
            }
            "POST /hooks" if self.has("hooks are rejected without a cause") => error("no"),
            "POST /carts" if self.has("an older cart is a 201") => Reply::status(201).json(&self.objects["/carts/1"]),
            "POST /carts" => ok(&self.objects["/carts/1"]),
            "POST /notes" => Reply::status(201).bytes("").header("Location", &self.create(path, user, sent)),
            "POST /alerts" => {
                self.create(path, user, sent);
                Reply::status(204)
            }
            "DELETE /receipts/{receipt_id}" => Reply::status(409),
            "POST /boards/{board_id}/files" => self.created(path, user, json!({"content": request.body})),
            "POST /boards/{board_id}/copy" => self.created("/boards", user, self.objects[parent].clone()),
            "POST /boards/{board_id}/import" if sent["source"] != "queue" => error("that is not possible"),
            "POST /boards/{board_id}/import" => self.change(parent, &sent),
            "GET /boards/{board_id}/chart" => ok(&self.objects[parent]),
            "PUT /boards/{board_id}/topic" => {
                self.create("/topics", user, sent.clone());
                self.change(parent, &sent)
            }
            "PUT /boards/{board_id}/labels/{name}" | "PUT /boards/{board_id}/columns/{column_id}"
                if !self.objects.contains_key(path) =>
            {
                let object =
                    json!({"name": path[parent.len() + 1..], "owner": user, "description": sent["description"]});
                Reply::status(201).json(self.objects.entry(path.to_owned()).or_insert(object))
            }
            // No read shows this write, so only its status tells whose column it went to.
            "PUT /boards/{board_id}/columns/{column_id}" => Reply::status(204),
            _ if operation.ends_with('}') && !self.objects.contains_key(path) => Reply::status(404),
            _ => match &*request.method {
                "GET" if operation.ends_with('}') => ok(&self.objects[path]),
                "GET" => {
                    let is_open = self.has(&format!("open {operation}"));
                    let rows = self.objects.iter().filter(|(own, _)| own.rsplit_once('/').unwrap().0 == path);
                    ok(&rows.map(|it| it.1.clone()).filter(|it| it["owner"] == user || is_open).collect())
                }
                "POST" if sent.is_object() => self.created(path, user, sent),
                "DELETE" => {
                    self.objects.retain(|own, _| !is_within(own, path));
                    Reply::status(204)
                }
                _ => self.change(path, &sent),
            },
        }
    }

    fn change(&mut self, path: &str, sent: &Value) -> Reply {
        let Some(object) = self.objects.get_mut(path) else { return Reply::status(204) };
        object["description"] = sent["description"].clone();
        ok(object)
    }

    fn created(&mut self, collection: &str, user: &str, object: Value) -> Reply {
        let path = self.create(collection, user, object);
        Reply::status(201).json(&self.objects[&path])
    }

    /// Returns the new object's path.
    fn create(&mut self, collection: &str, user: &str, mut object: Value) -> String {
        let table = if collection.ends_with("/cards") { "/cards" } else { collection };
        let count = *self.last_ids.entry(table.to_owned()).and_modify(|it| *it += 1).or_insert(1);
        (object["id"], object["owner"], object["audit"]) = (count.into(), user.into(), BODY_TEXT.into());
        let mut key = count.to_string();
        match table {
            "/cards" => (object["id"], object["number"]) = ((count + 500).into(), count.into()),
            // The path takes the number, and the id of a new ticket is the number of an older one.
            "/tickets" => (object["id"], object["number"]) = ((count % COLLIDING + 1).into(), count.into()),
            "/reports" => {
                key = format!("r{count}");
                object["stub"] = key.as_str().into();
            }
            _ => {}
        }
        let path = format!("{collection}/{key}");
        if table == "/boards" && self.has("members") {
            self.objects.insert(format!("{path}/members/{user}"), json!({"username": user, "owner": user}));
        }
        self.objects.insert(path.clone(), object);
        path
    }
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn ok(body: &Value) -> Reply {
    Reply::status(200).json(body)
}
