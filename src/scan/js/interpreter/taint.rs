//! Tracks where opaque values come from: the caller's input, the session, or the rows of a read.

use std::rc::Rc;

use super::Interpreter;
use super::schemas::fields_of_schema;
use crate::scan::js::value::{Cell, Opaque, Shape, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::{Bits, OwnershipChecks, each_bit};
use crate::text::Name;

/// Reading one of these members of an input gives the same input.
const SAME_INPUT_MEMBERS: &str = "searchParams nextUrl value values length byteLength size data href search";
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
        if let Some(setting) = self.setting(opaque, name) {
            return setting.into();
        }
        if let Some(fields) = opaque.declared_fields.as_ref().filter(|_| &**name == "shape") {
            return Shape::Object(fields.clone()).into();
        }
        self.trace.knows_the_caller |= opaque.is_trusted();
        let mut field = Opaque {
            name: name.clone(),
            object_name: opaque.name.clone(),
            is_truthy: false,
            is_a_call_result: false,
            declared_fields: None,
            ..(**opaque).clone()
        };
        if opaque.if_any.is_some() && is_one_of(name, COUNT_MEMBERS) {
            field = Opaque { rows: 0, ..field.item() };
        }
        field.is_truthy |= opaque.is_truthy && (opaque.is_trusted() || opaque.rows != 0) && &**name == "id";
        field.is_truthy |= opaque.is_truthy && &**name == "message";
        if field.trust == Trust::Session && name_heuristics::is_of_a_tenant(name) {
            field.trust = Trust::Owned;
        } else if field.trust == Trust::Session && name_heuristics::is_privileged(name) {
            field.if_true = OwnershipChecks::PRIVILEGED;
        }
        field.if_false = OwnershipChecks::NONE;
        if let Some((_, if_any)) = opaque.filtered_relations.iter().find(|(relation, _)| relation == name) {
            let is_a_count = &*opaque.name == "_count";
            (field.if_any, field.if_true) = (Some(*if_any), if is_a_count { *if_any } else { OwnershipChecks::NONE });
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
        let is_declared = input.declared_fields.as_ref().is_some_and(|fields| fields.own(name).is_some());
        if (is_one_of(name, SAME_INPUT_MEMBERS) && !is_declared) || name.parse::<u32>().is_ok() {
            return Shape::Opaque(input.clone()).into();
        }
        match self.assigned_inputs.get(&(key, name.clone())) {
            Some(assigned) => assigned.get(),
            None => self.sent_field(input, key, name),
        }
    }

    /// Handles `body.ownerId = user.id`, after which the field is no longer the caller's.
    pub(super) fn assign_to_input(&mut self, input: &Rc<Opaque>, key: usize, name: &Name, value: &Value) {
        let sent = self.sent_field(input, key, name);
        let cell = self.assigned_inputs.entry((key, name.clone())).or_insert_with(|| Cell::field(sent, 0)).clone();
        self.write(&cell, value.clone());
    }

    fn sent_field(&mut self, input: &Rc<Opaque>, key: usize, name: &Name) -> Value {
        let declared_fields = match input.declared_fields.as_ref().map(|fields| fields.own(name)) {
            Some(None) => {
                self.trace.takes_input = true;
                return Value::undefined();
            }
            declared => declared.flatten().and_then(|schema| fields_of_schema(&schema)),
        };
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
        let field = Opaque { name: name.clone(), is_a_credential, declared_fields, ..self.input(path) };
        field.input.into_iter().filter(|_| !is_a_credential).for_each(|key| self.guards.note_read(key));
        field.into()
    }

    /// Merges the origins of everything inside a value. A row that has been tied since it was read no longer counts.
    pub fn taint(&self, value: &Value) -> Opaque {
        self.taint_of_some(value, &|_| true)
    }

    /// As `taint`, but leaves out the opaque values that do not count.
    pub fn taint_of_some(&self, value: &Value, counts: &dyn Fn(&Opaque) -> bool) -> Opaque {
        let mut all = Opaque { is_a_credential: true, ..Opaque::default() };
        let mut merge = |opaque: &Opaque, checks: OwnershipChecks| {
            if !counts(opaque) {
                return;
            }
            let is_untied = |read: &usize| !checks.allow_reading(self.trace.read_keys(*read));
            all.rows = each_bit(opaque.rows).filter(is_untied).fold(all.rows, |rows, read| rows | 1 << read);
            // A value that is tied by this case's checks alone counts as the caller's own from here on.
            let was_tied = opaque.is_owned(checks) && !opaque.is_owned(self.checks);
            let is_absent = opaque.keys & !checks.absent() == 0 && !opaque.is_a_credential;
            all.keys |= if was_tied || is_absent { 0 } else { opaque.keys };
            all.trust = all.trust.max(if was_tied { Trust::Owned } else { opaque.trust });
            all.is_a_credential &= opaque.keys == 0 || opaque.is_a_credential;
        };
        visit_opaques(value, self.checks, &mut merge, &mut Default::default(), 0);
        all.is_a_credential &= all.keys != 0;
        all
    }

    /// Every key inside a value, whether or not it is tied.
    pub fn keys_in(&self, value: &Value) -> Bits {
        let mut keys = 0;
        visit_opaques(value, self.checks, &mut |opaque, _| keys |= opaque.keys, &mut Default::default(), 0);
        keys
    }

    pub fn taint_of_all(&self, values: &[Value]) -> Opaque {
        self.taint(&Shape::Template(values.into()).into())
    }
}

/// Visits each opaque value inside a value, with the checks that hold where it is.
fn visit_opaques(
    value: &Value,
    around: OwnershipChecks,
    visit: &mut impl FnMut(&Opaque, OwnershipChecks),
    seen: &mut foldhash::HashSet<*const ()>,
    depth: usize,
) {
    for case in value.cases() {
        let checks = around.and(case.checks);
        let mut is_new = |address: *const ()| depth < MAX_TAINT_DEPTH && seen.insert(address);
        let parts = match &case.shape {
            Shape::Opaque(opaque) => {
                visit(opaque, checks);
                continue;
            }
            Shape::Promise(inner) => vec![inner.clone()],
            Shape::Template(parts) if is_new(parts.as_ptr().cast()) => parts.to_vec(),
            Shape::List(list) if is_new(Rc::as_ptr(list).cast()) => list.items(),
            Shape::Object(object) if !object.is_a_request && is_new(Rc::as_ptr(object).cast()) => object.values(),
            _ => continue,
        };
        parts.iter().for_each(|part| visit_opaques(part, checks, visit, seen, depth + 1));
    }
}
