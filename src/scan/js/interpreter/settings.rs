//! Recognizes tests of the environment and the configuration, whose outcome no caller can change.

use super::Interpreter;
use crate::scan::deployment::Deployment;
use crate::scan::js::value::{Opaque, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::OwnershipChecks;
use crate::text::Name;

impl Interpreter<'_> {
    /// A member of `process.env` or of a configuration object.
    pub fn setting(&mut self, holder: &Opaque, name: &Name) -> Option<Opaque> {
        let is_a_holder = name_heuristics::holds_settings(&holder.name) || holder.is_a_setting();
        if holder.keys != 0 || !is_a_holder {
            return None;
        }
        let trust = if name_heuristics::is_a_secret(name) { Trust::Secret } else { Trust::None };
        let member = Opaque { name: name.clone(), object_name: holder.name.clone(), trust, ..holder.clone() };
        // The `config` of a tenant's row is the tenant's to change.
        let [if_true, if_false] = if holder.is_trusted() {
            [OwnershipChecks::NONE; 2]
        } else if is_one_of(name, "DEV isDev isDevelopment isTest") {
            [false, true].map(in_production)
        } else if is_one_of(name, "PROD isProd isProduction") {
            [true, false].map(in_production)
        } else {
            self.outcomes_of(name, "")
        };
        Some(Opaque { if_true, if_false, is_truthy: false, is_a_call_result: false, ..member })
    }

    pub(super) fn compare_setting(&mut self, setting: &Opaque, text: &str) -> Value {
        let [if_true, if_false] = if is_one_of(text, "production prod") {
            [true, false].map(in_production)
        } else if is_one_of(text, "development dev test local") && name_heuristics::names_the_stage(&setting.name) {
            [false, true].map(in_production)
        } else if is_one_of(text, "false 0 off no") {
            let [if_on, if_off] = self.outcomes_of(&setting.name, text);
            [if_off, if_on]
        } else {
            self.outcomes_of(&setting.name, text)
        };
        Value::test(Some(if_true), Some(if_false))
    }

    /// The checks that hold if the setting is on, and if it is off.
    fn outcomes_of(&mut self, setting: &str, compared_with: &str) -> [OwnershipChecks; 2] {
        if name_heuristics::is_a_feature_flag(setting) {
            return [OwnershipChecks::NONE; 2];
        }
        let index = self.settings.insert_full(format!("{setting}={compared_with}")).0;
        let [on, off] = [true, false].map(|is_on| Deployment::setting(index, is_on));
        [if name_heuristics::is_usually_on(setting) { on } else { on.as_unusual() }, off].map(OwnershipChecks::only_in)
    }
}

fn in_production(is_on: bool) -> OwnershipChecks {
    OwnershipChecks::only_in(Deployment::production(is_on))
}
