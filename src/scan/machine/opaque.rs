//! A value whose content is not known: the caller's input, the session, a row, or anything from a package.

use std::rc::Rc;

use super::Machine;
use super::value::{Shape, Value};
use crate::scan::ties::{Bits, Ties, each_bit};
use crate::scan::words;
use crate::text::Name;

/// The package of a name that nothing declares.
pub const GLOBAL: &str = "global";
/// Wrappers of an input that are that input still.
const TRANSPARENT: &str = "searchParams nextUrl value length size data href search";
const COUNTS: &str = "length size count rowCount changes affectedRows rowsAffected numUpdatedRows";
const MAX_LOOK_DEPTH: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    #[default]
    None,
    /// From the environment: it is nobody's, but whoever knows it is privileged.
    Secret,
    /// Reached through the session, as the caller's team is. A role in it is no privilege.
    Owned,
    Session,
}

#[derive(Clone, Default)]
pub struct Opaque {
    /// The last two names by which it was reached.
    pub name: Name,
    pub owner: Name,
    pub package: Option<Name>,
    /// Its package is a file of the project that could not be found.
    pub is_unresolved: bool,
    pub is_an_object: bool,
    /// It was made while a module loaded, and so outlives a request.
    pub is_lasting: bool,

    /// The caller's values that it was derived from, and which one it is, if it is one.
    pub keys: Bits,
    pub input: Option<usize>,
    pub is_a_credential: bool,
    pub trust: Trust,
    /// The untied reads whose content it holds.
    pub rows: Bits,

    pub if_true: Ties,
    pub if_false: Ties,
    /// For a list of rows, which is true even when empty: what holds if it has one.
    pub if_any: Option<Ties>,
    /// Relations that the query narrowed to the caller's.
    pub tied_relations: Rc<[Name]>,

    /// The functions that were given to it: handlers that it wraps, or a builder's middleware.
    pub carried: Rc<[Value]>,
    pub is_a_result: bool,
}

impl Opaque {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn session(name: &str) -> Self {
        Self { trust: if words::is_of_a_tenant(name) { Trust::Owned } else { Trust::Session }, ..Self::named(name) }
    }

    /// What a `catch` is given.
    pub fn error() -> Self {
        Self { is_an_object: true, ..Self::named("Error") }
    }

    /// Empty if it has none.
    pub fn package_name(&self) -> &str {
        self.package.as_deref().unwrap_or_default()
    }

    /// What follows its name in a gap's reason.
    pub fn of_its_package(&self) -> String {
        match self.package_name() {
            "" | GLOBAL => String::new(),
            package => format!(" of {package}"),
        }
    }

    pub fn is_a_response(&self) -> bool {
        &*self.owner == "Response"
    }

    pub fn is_trusted(&self) -> bool {
        self.trust >= Trust::Owned && self.keys == 0
    }

    /// Whether it is the caller's own, or was shown to be theirs.
    pub fn is_owned(&self, ties: Ties) -> bool {
        self.is_trusted() || (self.keys != 0 && self.keys & !ties.for_a_write() == 0)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let essence = |it: &Self| {
            (
                it.keys,
                it.input,
                it.trust,
                it.rows,
                it.if_true,
                it.if_false,
                it.if_any,
                it.is_an_object,
                it.carried.len(),
            )
        };
        essence(self) == essence(other)
            && self.name == other.name
            && self.package == other.package
            && self.carried.is_empty()
    }

    /// Something computed from it.
    pub fn derived(&self) -> Self {
        Self {
            keys: self.keys,
            rows: self.rows,
            trust: self.trust,
            is_a_credential: self.is_a_credential,
            ..Self::default()
        }
    }

    pub fn item(&self) -> Self {
        Self { if_true: self.if_any.unwrap_or(self.if_true), if_any: None, is_an_object: false, ..self.clone() }
    }
}

impl Machine<'_> {
    /// One of the parts of a request, such as `body`.
    pub fn input(&mut self, name: &str) -> Opaque {
        let key = self.trace.key(name);
        let is_a_credential = ["headers", "cookies"].contains(&name);
        Opaque {
            keys: 1 << key,
            input: Some(key),
            if_false: Ties::vacuous(1 << key),
            is_a_credential,
            ..Opaque::named(name)
        }
    }

    pub fn field_of(&mut self, opaque: &Rc<Opaque>, name: &Name) -> Value {
        if let Some(key) = opaque.input {
            return self.field_of_input(opaque, key, name);
        }
        if opaque.is_trusted() && words::is(name, "headers cookies") {
            return self.input(name).into();
        }
        let mut field = Opaque {
            name: name.clone(),
            owner: opaque.name.clone(),
            is_an_object: false,
            is_a_result: false,
            ..(**opaque).clone()
        };
        if opaque.if_any.is_some() && words::is(name, COUNTS) {
            field = Opaque { rows: 0, ..field.item() };
        }
        field.is_an_object |= opaque.is_an_object && opaque.is_trusted() && &**name == "id";
        if opaque.keys == 0 && words::holds_settings(&opaque.name) {
            field.trust = if words::is_a_secret(name) { Trust::Secret } else { Trust::None };
        } else if field.trust == Trust::Session && words::is_of_a_tenant(name) {
            field.trust = Trust::Owned;
        } else if field.trust == Trust::Session && words::is_privileged(name) {
            field.if_true = Ties::ALL;
        }
        field.if_false = Ties::NONE;
        if opaque.tied_relations.contains(name) {
            (field.if_any, field.if_true) = (Some(Ties::checked(opaque.keys)), Ties::NONE);
        } else if opaque.rows != 0 && words::says_public(name) {
            field.if_true = field.if_true.and(Ties::public(opaque.keys));
        } else if opaque.rows != 0 && (words::is_an_id(name) || words::is(name, "private isPrivate is_private")) {
            field.if_false = Ties::public(opaque.keys);
        }
        field.into()
    }

    fn field_of_input(&mut self, input: &Rc<Opaque>, key: usize, name: &Name) -> Value {
        if words::is(name, TRANSPARENT) || name.parse::<u32>().is_ok() {
            return Shape::Opaque(input.clone()).into();
        }
        let parent = self.trace.keys[key].clone();
        if parent == "headers" && self.trace.trusted_headers.contains(&name.to_lowercase()) {
            return Opaque::session(name).into();
        }
        if (parent == "headers" && words::is_about_transport(name))
            || words::is(name, "success error issues pathname origin")
        {
            return Value::unknown();
        }
        let is_a_credential = ["headers", "cookies"].contains(&&*parent) && words::is_a_credential(name);
        self.trace.takes_input |= !is_a_credential;
        let path = if parent.is_empty() { name.to_string() } else { format!("{parent}.{name}") };
        let path = if path.matches('.').count() > 4 { &parent } else { &path };
        Opaque { name: name.clone(), is_a_credential, ..self.input(path) }.into()
    }

    /// All that a value was derived from. A row that was tied on its way here no longer counts.
    pub fn taint(&self, value: &Value) -> Opaque {
        let mut all = Opaque { is_a_credential: true, ..Opaque::default() };
        self.gather(value, self.ties, &mut all, &mut Default::default(), 0);
        all.is_a_credential &= all.keys != 0;
        all
    }

    pub fn taint_of_all(&self, values: &[Value]) -> Opaque {
        self.taint(&Shape::Template(values.into()).into())
    }

    fn gather(
        &self,
        value: &Value,
        around: Ties,
        all: &mut Opaque,
        seen: &mut foldhash::HashSet<*const ()>,
        depth: usize,
    ) {
        for case in value.cases() {
            let ties = around.and(case.ties);
            let mut is_new = |address: *const ()| depth < MAX_LOOK_DEPTH && seen.insert(address);
            let parts = match &case.shape {
                Shape::Opaque(opaque) => {
                    let is_untied = |read: &usize| self.trace.read_keys(*read) & ties.for_a_read() == 0;
                    all.rows = each_bit(opaque.rows).filter(is_untied).fold(all.rows, |rows, read| rows | 1 << read);
                    // What was tied only on the way to this case is simply the caller's own from here on.
                    let was_tied = opaque.is_owned(ties) && !opaque.is_owned(self.ties);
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
            parts.iter().for_each(|part| self.gather(part, ties, all, seen, depth + 1));
        }
    }
}
