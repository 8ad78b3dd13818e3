//! Tracks where opaque values come from: the caller's input, the session, or the rows of a read.

use std::rc::Rc;

use super::Interpreter;
use crate::scan::js::value::{Opaque, Shape, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::{OwnershipChecks, each_bit};
use crate::text::Name;

/// Reading one of these members of an input gives the same input.
const SAME_INPUT_MEMBERS: &str = "searchParams nextUrl value length size data href search";
const COUNT_MEMBERS: &str = "length size count rowCount changes affectedRows rowsAffected numUpdatedRows";
const MAX_TAINT_DEPTH: usize = 8;

impl Interpreter<'_> {
    /// The value of a part of the request, such as `body`, or of a field in one, such as `body.id`.
    pub fn input(&mut self, name: &str) -> Opaque {
        let key = self.trace.key(name);
        let is_a_credential = ["headers", "cookies"].contains(&name);
        Opaque {
            keys: 1 << key,
            input: Some(key),
            if_false: OwnershipChecks::vacuous(1 << key),
            is_a_credential,
            ..Opaque::named(name)
        }
    }

    pub fn field_of(&mut self, opaque: &Rc<Opaque>, name: &Name) -> Value {
        if let Some(key) = opaque.input {
            return self.field_of_input(opaque, key, name);
        }
        if opaque.is_trusted() && is_one_of(name, "headers cookies") {
            return self.input(name).into();
        }
        let mut field = Opaque {
            name: name.clone(),
            object_name: opaque.name.clone(),
            is_truthy: false,
            is_a_call_result: false,
            ..(**opaque).clone()
        };
        if opaque.if_any.is_some() && is_one_of(name, COUNT_MEMBERS) {
            field = Opaque { rows: 0, ..field.item() };
        }
        field.is_truthy |= opaque.is_truthy && opaque.is_trusted() && &**name == "id";
        if opaque.keys == 0 && name_heuristics::holds_settings(&opaque.name) {
            field.trust = if name_heuristics::is_a_secret(name) { Trust::Secret } else { Trust::None };
        } else if field.trust == Trust::Session && name_heuristics::is_of_a_tenant(name) {
            field.trust = Trust::Owned;
        } else if field.trust == Trust::Session && name_heuristics::is_privileged(name) {
            field.if_true = OwnershipChecks::PRIVILEGED;
        }
        field.if_false = OwnershipChecks::NONE;
        if opaque.tied_relations.contains(name) {
            (field.if_any, field.if_true) = (Some(OwnershipChecks::checked(opaque.keys)), OwnershipChecks::NONE);
        } else if opaque.rows != 0 && name_heuristics::says_public(name) {
            field.if_true = field.if_true.and(OwnershipChecks::public(opaque.keys));
        } else if opaque.rows != 0
            && (name_heuristics::is_an_id(name) || is_one_of(name, "private isPrivate is_private"))
        {
            field.if_false = OwnershipChecks::public(opaque.keys);
        }
        field.into()
    }

    fn field_of_input(&mut self, input: &Rc<Opaque>, key: usize, name: &Name) -> Value {
        if is_one_of(name, SAME_INPUT_MEMBERS) || name.parse::<u32>().is_ok() {
            return Shape::Opaque(input.clone()).into();
        }
        let parent = self.trace.keys[key].clone();
        if parent == "headers" && self.trace.trusted_headers.contains(&name.to_lowercase()) {
            return Opaque::session(name).into();
        }
        if (parent == "headers" && name_heuristics::is_about_transport(name))
            || is_one_of(name, "success error issues pathname origin")
        {
            return Value::unknown();
        }
        let is_a_credential = ["headers", "cookies"].contains(&&*parent) && name_heuristics::is_a_credential(name);
        self.trace.takes_input |= !is_a_credential;
        let path = if parent.is_empty() { name.to_string() } else { format!("{parent}.{name}") };
        let path = if path.matches('.').count() > 4 { &parent } else { &path };
        Opaque { name: name.clone(), is_a_credential, ..self.input(path) }.into()
    }

    /// Merges the origins of everything inside a value. A row that has been tied since it was read no longer counts.
    pub fn taint(&self, value: &Value) -> Opaque {
        let mut all = Opaque { is_a_credential: true, ..Opaque::default() };
        self.merge_taint(value, self.checks, &mut all, &mut Default::default(), 0);
        all.is_a_credential &= all.keys != 0;
        all
    }

    pub fn taint_of_all(&self, values: &[Value]) -> Opaque {
        self.taint(&Shape::Template(values.into()).into())
    }

    fn merge_taint(
        &self,
        value: &Value,
        around: OwnershipChecks,
        all: &mut Opaque,
        seen: &mut foldhash::HashSet<*const ()>,
        depth: usize,
    ) {
        for case in value.cases() {
            let checks = around.and(case.checks);
            let mut is_new = |address: *const ()| depth < MAX_TAINT_DEPTH && seen.insert(address);
            let parts = match &case.shape {
                Shape::Opaque(opaque) => {
                    let is_untied = |read: &usize| self.trace.read_keys(*read) & checks.tied_for_reading() == 0;
                    all.rows = each_bit(opaque.rows).filter(is_untied).fold(all.rows, |rows, read| rows | 1 << read);
                    // A value that is tied by this case's checks alone counts as the caller's own from here on.
                    let was_tied = opaque.is_owned(checks) && !opaque.is_owned(self.checks);
                    all.keys |= if was_tied { 0 } else { opaque.keys };
                    all.trust = all.trust.max(if was_tied { Trust::Owned } else { opaque.trust });
                    all.is_a_credential &= opaque.keys == 0 || opaque.is_a_credential;
                    continue;
                }
                Shape::Promise(inner) => vec![inner.clone()],
                Shape::Template(parts) if is_new(parts.as_ptr().cast()) => parts.to_vec(),
                Shape::List(list) if is_new(Rc::as_ptr(list).cast()) => list.items(),
                Shape::Object(object) if !object.is_a_request && is_new(Rc::as_ptr(object).cast()) => object.values(),
                _ => continue,
            };
            parts.iter().for_each(|part| self.merge_taint(part, checks, all, seen, depth + 1));
        }
    }
}
