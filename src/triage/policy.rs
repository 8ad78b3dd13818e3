//! The recipe's `policy`: what a report must hold, and which reproduced flaws are out of scope.

use std::path::Path;

use globset::Glob;
use serde::{Deserialize, Serialize};

use super::claim::{Oracle, cwe};
use super::report_block::Block;
use crate::syntax::{ConfigError, ConfigResult, Spanned};
use crate::text::listed;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    supported_versions: Vec<Versions>,
    required_evidence: Vec<Evidence>,
    exclusions: Vec<Spanned<Exclusion>>,
}

#[derive(Deserialize)]
struct Versions {
    refs: Vec<Spanned<String>>,
    clause: Option<String>,
}

#[derive(Deserialize)]
struct Evidence {
    fields: Vec<String>,
    clause: Option<String>,
}

/// An exclusion applies only if all of its conditions hold.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Exclusion {
    class: Vec<String>,
    component: Vec<Spanned<String>>,
    oracle: Vec<Spanned<String>>,
    non_default_config: bool,
    clause: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct PolicyMatch {
    pub rule: &'static str,
    pub reason: String,
    pub clause: Option<String>,
}

impl std::fmt::Display for PolicyMatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.reason)?;
        self.clause.iter().try_for_each(|clause| write!(f, " (the policy says: \"{}\")", clause.trim()))
    }
}

/// What the policy's exclusions are matched against.
pub struct DemonstratedFlaw<'s> {
    pub block: &'s Block,
    pub oracle: Option<Oracle>,
    /// The claimed file, and the file of the stack's top frame.
    pub files: Vec<&'s str>,
    /// The tags and branches at the commit.
    pub ref_names: &'s [String],
}

fn fits(pattern: &str, text: &str) -> bool {
    Path::new(text).starts_with(pattern.trim())
        || Glob::new(pattern.trim()).is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

impl Policy {
    pub fn validate(&self) -> ConfigResult<()> {
        let components = self.exclusions.iter().flat_map(|exclusion| &exclusion.component);
        for pattern in self.supported_versions.iter().flat_map(|versions| &versions.refs).chain(components) {
            Glob::new(pattern).map_err(|error| {
                ConfigError::new(pattern.at, error.kind(), "write a pattern such as `v2.*` or `examples/**`")
            })?;
        }
        for exclusion in &self.exclusions {
            if let Some(oracle) = exclusion.oracle.iter().find(|oracle| oracle.trim().parse::<Oracle>().is_err()) {
                return Err(ConfigError::unknown(oracle.at, "oracle", oracle, Oracle::names()));
            }
            if exclusion.class.is_empty()
                && exclusion.component.is_empty()
                && exclusion.oracle.is_empty()
                && !exclusion.non_default_config
            {
                return Err(ConfigError::new(
                    exclusion.at,
                    "this exclusion has no condition, so it would exclude everything",
                    "add `class`, `component`, `oracle` or `non_default_config`",
                ));
            }
        }
        Ok(())
    }

    pub fn missing_evidence(&self, block: &Block) -> Vec<PolicyMatch> {
        let fields = self
            .required_evidence
            .iter()
            .flat_map(|evidence| evidence.fields.iter().map(|field| (field.trim(), &evidence.clause)));
        let missing = fields.filter(|(field, _)| !block.has(field));
        missing
            .map(|(field, clause)| PolicyMatch {
                rule: "required_evidence",
                reason: format!("`{field}`"),
                clause: clause.clone(),
            })
            .collect()
    }

    pub fn restricts_versions(&self) -> bool {
        !self.supported_versions.is_empty()
    }

    pub fn exclusions_for(&self, flaw: &DemonstratedFlaw<'_>) -> Vec<PolicyMatch> {
        self.unsupported(flaw.ref_names)
            .into_iter()
            .chain(self.exclusions.iter().filter_map(|exclusion| exclusion.matching(flaw)))
            .collect()
    }

    /// A commit without any tag or branch is not excluded, since its version is unknown.
    fn unsupported(&self, ref_names: &[String]) -> Option<PolicyMatch> {
        let patterns =
            || self.supported_versions.iter().flat_map(|versions| &versions.refs).map(|pattern| pattern.as_str());
        let is_supported = ref_names.iter().any(|name| patterns().any(|pattern| fits(pattern, name)));
        (self.restricts_versions() && !ref_names.is_empty() && !is_supported).then(|| PolicyMatch {
            rule: "supported_versions",
            reason: format!("{} is not among the supported versions, {}", listed(ref_names), listed(patterns())),
            clause: self.supported_versions.iter().find_map(|versions| versions.clause.clone()),
        })
    }
}

impl Exclusion {
    fn matching(&self, flaw: &DemonstratedFlaw<'_>) -> Option<PolicyMatch> {
        let mut reasons = Vec::new();
        if !self.class.is_empty() {
            let claimed = flaw.block.claim.class.get()?;
            let is_claimed = |class: &&String| {
                class.trim().eq_ignore_ascii_case(claimed)
                    || cwe(class).is_some_and(|number| Some(number) == cwe(claimed))
            };
            reasons.push(format!("the class {}", self.class.iter().find(is_claimed)?));
        }
        if !self.component.is_empty() {
            let is_excluded = |file: &&str| self.component.iter().any(|pattern| fits(pattern, file));
            reasons
                .push(format!("the component {}", flaw.files.first().filter(|_| flaw.files.iter().all(is_excluded))?));
        }
        if !self.oracle.is_empty() {
            let oracle = flaw.oracle.filter(|own| self.oracle.iter().any(|name| name.trim().parse() == Ok(*own)))?;
            reasons.push(format!("what only the oracle `{oracle}` shows"));
        }
        if self.non_default_config {
            reasons.push((!flaw.block.config.default).then(|| "a configuration that is not the default".to_owned())?);
        }
        Some(PolicyMatch {
            rule: "exclusions",
            reason: format!("the policy excludes {}", reasons.join(" with ")),
            clause: self.clause.clone(),
        })
    }
}
