//! The operations of the boards application. A switch adds each group of them.

use serde_json::{Value, json};

/// Each switch with its operations. Those of the first are always there.
const GROUPS: [(&str, &str); 19] = [
    ("", "GET /version, GET /me, GET /boards, POST /boards, GET|PATCH|DELETE /boards/{board_id}"),
    ("cards", "GET|POST /boards/{board_id}/cards, GET|PATCH|DELETE /boards/{board_id}/cards/{number}"),
    (
        "other kinds",
        "GET /boards/{board_id}/labels, GET|PUT|DELETE /boards/{board_id}/labels/{name}, \
         GET|POST /boards/{board_id}/files, GET|DELETE /boards/{board_id}/files/{file_id}, \
         POST /notes, GET|DELETE /notes/{note_id}, \
         POST /reports, GET|DELETE /reports/{code}",
    ),
    (
        "colliding ids",
        "GET|PATCH|DELETE /archive/boards/{board_id}, PATCH|DELETE /legacy/boards/{board_id}, DELETE /pins/{id}",
    ),
    ("alerts", "GET|POST /alerts, GET|DELETE /alerts/{alert_id}"),
    ("columns", "POST /boards/{board_id}/columns, GET|PUT|DELETE /boards/{board_id}/columns/{column_id}"),
    ("tickets", "GET|POST /tickets, GET|PATCH|DELETE /tickets/{id}"),
    ("carts", "GET|POST /carts, GET|PATCH|DELETE /carts/{cart_id}"),
    (
        "account",
        "DELETE|PUT /boards, PATCH|DELETE /me, GET|POST /logout, POST /me/password, PUT /users/{username}/password, \
         DELETE /users/{username}, POST /boards/store, POST /boards/{board_id}/default",
    ),
    ("members", "GET /boards/{board_id}/members, GET|PUT|DELETE /boards/{board_id}/members/{username}"),
    ("hooks", "POST /hooks, GET|DELETE /hooks/{hook_id}"),
    ("copy", "POST /boards/{board_id}/copy"),
    ("receipts", "GET|POST /receipts, GET|DELETE /receipts/{receipt_id}"),
    ("topics", "PUT /boards/{board_id}/topic, GET /topics"),
    ("chart", "GET /boards/{board_id}/chart"),
    ("statistics", "GET /statistics"),
    ("imports", "POST /boards/{board_id}/import"),
    ("exports", "GET /exports/{export_id}"),
    ("workspaces", "GET /workspaces/{workspace}"),
];

/// Such as `GET /boards/{board_id}`.
pub fn operations(switches: &[&str]) -> Vec<String> {
    let groups = GROUPS.iter().filter(|(switch, _)| switch.is_empty() || switches.contains(switch));
    let entries = groups.flat_map(|(_, entries)| entries.split(", ")).map(|it| it.split_once(' ').unwrap());
    entries.flat_map(|(methods, path)| methods.split('|').map(move |method| format!("{method} {path}"))).collect()
}

pub fn description(switches: &[&str]) -> Value {
    let mut paths = json!({});
    for name in operations(switches) {
        let (method, path) = name.split_once(' ').unwrap();
        paths[path][method.to_lowercase()] = operation(&name);
    }
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Boards", "version": "1"},
        "paths": paths,
        "components": {"securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    })
}

fn operation(name: &str) -> Value {
    let parameter = |name: &str| {
        let kind = if name.ends_with("id") || name == "number" { "integer" } else { "string" };
        json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}})
    };
    let parameters: Vec<Value> = name.split(['{', '}']).skip(1).step_by(2).map(parameter).collect();
    let mut operation = json!({"parameters": parameters, "responses": {"200": {"description": "Done"}}});
    if let Some((media_type, schema)) = payload(name) {
        operation["requestBody"] = json!({"required": true, "content": {media_type: {"schema": schema}}});
    }
    let link = |method: &str| {
        let target = format!("#/paths/~1reports~1{{code}}/{method}");
        json!({"operationRef": target, "parameters": {"code": "$response.body#/stub"}})
    };
    match name {
        "POST /reports" => operation["responses"]["200"]["links"] = json!({"a": link("get"), "b": link("delete")}),
        "POST /boards/store" => operation["responses"] = json!({"201": {"description": "Stored"}}),
        "GET /statistics" => operation["security"] = json!([{"bearer": []}]),
        _ => {}
    }
    operation
}

fn payload(name: &str) -> Option<(&'static str, Value)> {
    let text = json!({"type": "string"});
    let all_of = |properties: Value| {
        let names: Vec<&String> = properties.as_object().unwrap().keys().collect();
        json!({"type": "object", "required": names, "properties": properties})
    };
    let schema = match name.rsplit('/').next().unwrap() {
        _ if name.starts_with("GET") || name.starts_with("DELETE") => return None,
        "copy" | "default" | "logout" => return None,
        "files" => {
            return Some(("multipart/form-data", all_of(json!({"file": {"type": "string", "format": "binary"}}))));
        }
        "boards" => json!({
            "type": "object",
            "required": ["name"],
            "properties": {"name": text, "description": text, "private": {"type": "boolean"}, "color": text},
        }),
        "hooks" => {
            let mut schema = all_of(properties_that_name_hosts());
            schema["properties"]["fallback"] = json!({"type": "string", "example": "https://elsewhere.example"});
            schema
        }
        "password" => all_of(json!({"password": text})),
        "import" => all_of(json!({"source": text, "description": text})),
        _ => all_of(json!({"description": text})),
    };
    Some(("application/json", schema))
}

/// Every host has `elsewhere`, `localhost` or `203.0.113` in it. The application connects to none of them.
fn properties_that_name_hosts() -> Value {
    json!({
        "description": {"type": "string", "example": "See https://elsewhere.example/help"},
        "url": {"type": "string", "format": "uri", "example": "https://elsewhere.example/hook"},
        "target": {"type": "string", "default": "http://localhost:9/"},
        "relay": {"type": "string", "example": "elsewhere:25"},
        "upstream": {"type": "string", "example": "db.elsewhere.example"},
        "contact": {"type": "string", "example": "ops@elsewhere.example"},
        "peer": {"type": "string", "example": "203.0.113.7"},
        "gateway": {"type": "string", "format": "ipv4", "default": "203.0.113.1"},
        "provider": {"type": "string", "enum": ["https://elsewhere.example", "none"]},
        "region": {"type": "string", "enum": ["eu.elsewhere.example", "none"]},
        "channel": {"type": "string", "pattern": "^https://elsewhere\\.example/[a-z]+$"},
        "node": {"type": "string", "pattern": "^203\\.0\\.113\\.\\d$"},
        "mirrors": {"type": "array", "minItems": 2, "items": {"type": "string"}, "example": ["//elsewhere", "localhost"]},
        "weights": {"type": "object", "additionalProperties": {"type": "integer"}, "example": {"elsewhere.example": 1}},
        "proxy": {"type": "object", "enum": [{"via": "http://elsewhere.example"}, {"via": "none"}]},
    })
}
