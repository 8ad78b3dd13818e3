//! Published authorization flaws in real applications, and whether a run found them.

pub mod applications;
mod cells;

pub use applications::{ADVISORIES, Advisory, Application};
pub use cells::{Cell, boundaries, cells, operation_shape};

use super::machine::in_repository;

/// The file that `learn` writes by default.
pub const LEARNED: &str = "veridor.learned.yaml";
/// The arguments of `learn` that come before those of its source.
pub const LEARN: [&str; 6] = ["learn", "--config", "veridor.yaml", "--as", "alice", "--acknowledge-mutating"];

/// The arguments that make `learn` record this script of `tests/apps/usage/`.
pub fn usage_source(name: &str) -> [String; 4] {
    let script = in_repository(&format!("tests/apps/usage/{name}.py"));
    ["--", "python3", "-B", script.to_str().unwrap()].map(str::to_owned)
}

/// What a run showed about one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Showing {
    #[strum(to_string = "vulnerable")]
    Vulnerable,
    #[strum(to_string = "not vulnerable")]
    NotVulnerable,
    #[strum(to_string = "not sent")]
    NotSent,
}

pub fn showing(operation: &str, run: &[Cell]) -> Showing {
    let cells: Vec<&Cell> = run.iter().filter(|cell| cell.shape() == operation).collect();
    if cells.iter().any(|cell| cell.is_vulnerable()) {
        Showing::Vulnerable
    } else if cells.iter().any(|cell| cell.outsider_was_answered) {
        Showing::NotVulnerable
    } else {
        Showing::NotSent
    }
}

impl Advisory {
    /// A suite that leaves the operation out has no finding on the fixed release either, so that does not count.
    pub fn is_told_apart(&self, flawed: &[Cell], fixed: &[Cell]) -> bool {
        let showings: Vec<_> =
            self.operations.iter().map(|operation| (showing(operation, flawed), showing(operation, fixed))).collect();
        showings.contains(&(Showing::Vulnerable, Showing::NotVulnerable))
            && showings.iter().all(|(_, on_fixed)| *on_fixed != Showing::Vulnerable)
    }

    pub fn concerns(&self, cell: &Cell) -> bool {
        self.operations.contains(&cell.shape().as_str())
    }
}

impl Application {
    /// Only the target, two accounts' credentials and an anonymous caller.
    pub fn configuration(&self) -> String {
        let [alice, bob] = ["ALICE", "BOB"].map(|user| self.identity.replace("NAME", user));
        let identities = format!("identities:\n  alice: {alice}\n  bob: {bob}\n  anonymous: {{headers: {{}}}}\n");
        format!("target: {{base_url: \"${{BASE_URL}}\"}}\n{identities}")
    }

    pub fn advisories(&self) -> impl Iterator<Item = &'static Advisory> {
        ADVISORIES.iter().filter(|advisory| advisory.application.name == self.name)
    }

    pub fn is_public(&self, operation: &str) -> bool {
        self.public.contains(&operation_shape(operation).as_str())
    }
}
