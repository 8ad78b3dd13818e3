//! An application in which each user keeps objects in any collection, such as `/flows` or `/projects/ID/tasks`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::invoices::{Caller, caller};
use super::store::ID_PREFIX;
use super::{BODY_TEXT, Reply, Request};

#[derive(Clone, Default)]
pub struct Flows(Arc<Mutex<Objects>>);

#[derive(Default)]
struct Objects {
    by_path: BTreeMap<String, (Caller, Value)>,
    created: usize,
}

impl Flows {
    /// Users read their own objects and those with `public: true`. A write to another's gets 200, and does nothing.
    pub fn answer(&self, request: &Request) -> Reply {
        self.answer_as(caller(request), request)
    }

    pub fn answer_as(&self, user: Caller, request: &Request) -> Reply {
        let Objects { by_path, created } = &mut *self.0.lock().unwrap();
        let (path, parent) = (request.route(), |path: &str| path.rsplit_once('/').unwrap().0.to_owned());
        let is_visible = |(owner, object): &&(Caller, Value)| *owner == user || object["public"] == true;
        let is_a_collection = path.matches('/').count() % 2 == 1;
        match (&*request.method, by_path.get(path).map(|(owner, _)| *owner)) {
            _ if matches!(user, Caller::Anonymous | Caller::Stranger) => Reply::status(401),
            _ if path == "/me" => Reply::status(200),
            ("POST", _) => {
                *created += 1;
                let (id, mut object) = (format!("{ID_PREFIX}{created}"), request.json());
                (object["id"], object["text"]) = (json!(id), json!(BODY_TEXT));
                by_path.insert(format!("{path}/{id}"), (user, object.clone()));
                Reply::status(201).json(&object)
            }
            ("GET", _) if is_a_collection => {
                let rows = by_path.iter().filter(|(at, row)| parent(at) == path && is_visible(row));
                Reply::status(200).json(&rows.map(|(_, (_, object))| object.clone()).collect())
            }
            ("GET", _) => {
                by_path.get(path).filter(is_visible).map_or(Reply::status(404), |it| Reply::status(200).json(&it.1))
            }
            (_, None) => Reply::status(404),
            (_, Some(owner)) if owner != user => Reply::status(200),
            ("DELETE", _) => {
                by_path.retain(|at, _| at != path && !at.starts_with(&format!("{path}/")));
                Reply::status(200)
            }
            _ => {
                let fields = by_path.get_mut(path).unwrap().1.as_object_mut().unwrap();
                fields.extend(request.json().as_object().unwrap().clone());
                Reply::status(200)
            }
        }
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap().by_path.keys().cloned().collect()
    }
}
