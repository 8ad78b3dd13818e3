//! Marks an untied read as exposed once its rows reach the caller, in the response or by another way.

use super::Interpreter;
use super::auth_calls::has_a_request;
use crate::scan::js::known_names;
use crate::scan::js::value::{Opaque, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::{Bits, each_bit};
use crate::scan::trace::Exposure;

impl Interpreter<'_> {
    fn read_columns(&self, read: usize) -> impl Iterator<Item = &str> {
        self.trace.accesses[self.trace.reads[read]].columns.iter().map(|column| &**column)
    }

    /// The untied reads of which the value holds more than ids.
    pub fn rows_with_content_in(&self, value: &Value) -> Bits {
        self.taint_of_some(value, &|opaque| !name_heuristics::is_an_id(&opaque.name)).rows
    }

    /// Handles a value that is sent to the caller.
    pub fn disclose(&mut self, value: &Value) {
        if !self.is_live() {
            return;
        }
        self.trace.reach(self.checks);
        // The id by which the caller asked for a row tells them nothing new.
        let is_asked_by_id = |read: usize| self.read_columns(read).any(|column| column == "id");
        let is_news = |opaque: &Opaque| &*opaque.name != "id" || !each_bit(opaque.rows).all(is_asked_by_id);
        let (rows, deployment) = (self.taint_of_some(value, &is_news).rows, self.checks.deployment);
        for (read, index) in self.trace.reads.iter().enumerate() {
            let access = &mut self.trace.accesses[*index];
            if rows & 1 << read != 0 {
                access.expose(Exposure { deployment, passed_on: None });
            } else if access.keys & self.checks.really_tied() != 0 {
                access.tied_under = Some(self.checks);
            }
        }
    }

    /// A workbook, an archive or a file is filled by one call and read or piped to the response by another. So the
    /// rows that a package was given may be in whatever it returns later, and those are returned here.
    pub(super) fn rows_held_by_package(&mut self, callee: &Opaque, arguments: &[Value]) -> Bits {
        let package = callee.package_name().trim_start_matches("node:").split('/').next().unwrap_or_default();
        let is_sent = is_one_of(&callee.name, "sendFile download")
            || (is_one_of(&callee.name, "pipe write pipeline") && has_a_request(arguments));
        let given = self.rows_with_content_in(&Value::of_list([arguments, &[callee.derived().into()]].concat()));
        let (rows, is_piped) = if package.is_empty() || known_names::reaches_no_store(package) {
            (given, is_sent)
        } else {
            let held = self.trace.held_by_packages.entry(package.to_owned()).or_default();
            *held = (held.0 | given, held.1 || is_sent);
            *held
        };
        if is_piped {
            self.disclose(&Opaque { rows, ..Opaque::default() }.into());
        }
        rows
    }

    /// Handles a value that is stored or sent elsewhere. Its rows are exposed if it also holds something of the
    /// caller's, such as their team or an address that they gave, because that is taken to say where it goes.
    pub fn pass_on(&mut self, value: &Value, how: impl Fn() -> String) {
        let rows = self.rows_with_content_in(value);
        // A message to the address by which a row was found goes to that row's owner.
        let is_by_address = |read: &usize| self.read_columns(*read).any(name_heuristics::is_an_address);
        let rows = each_bit(rows).filter(is_by_address).fold(rows, |rows, read| rows & !(1 << read));
        if rows == 0 || !self.is_live() {
            return;
        }
        let is_a_destination = |opaque: &Opaque| {
            opaque.trust >= Trust::Owned
                || opaque.is_owned(self.checks)
                || (opaque.input.is_some() && name_heuristics::is_an_address(&opaque.name))
        };
        let destination = self.taint_of_some(value, &is_a_destination);
        if destination.trust >= Trust::Owned || destination.keys != 0 {
            let exposure = Exposure { deployment: self.checks.deployment, passed_on: Some((self.site, how())) };
            each_bit(rows).for_each(|read| self.trace.accesses[self.trace.reads[read]].expose(exposure.clone()));
        }
    }
}
