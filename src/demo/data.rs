//! The demo's two tenants, their users and what they own.

use serde::Serialize;

pub struct User {
    pub name: &'static str,
    pub tenant: &'static str,
    pub initial_role: &'static str,
    pub token: &'static str,
}

#[derive(Serialize)]
pub struct Invoice {
    pub id: String,
    pub tenant: &'static str,
    pub owner: &'static str,
    pub total_cents: u32,
    pub note: String,
}

#[derive(Clone, Copy, Serialize)]
pub struct Project {
    pub id: &'static str,
    pub tenant: &'static str,
    pub note: &'static str,
    pub budget: Option<u32>,
}

const ANNS_MARKER: &str = "vdr-Xk7Qm2Ls9Rt4Vb8Nc3Zp6Wf1";
const BOBS_MARKER: &str = "vdr-Hd5Tg1Jw8Yc3Mn6Bq9Fs2Ka7";

pub const ANN: User = User { name: "ann", tenant: "acme", initial_role: "member", token: "demo-owner-7c41f09be2d6" };
pub const BOB: User = User { name: "bob", tenant: "globex", initial_role: "admin", token: "demo-other-52a8d3e96b1f" };

pub const USERS: [User; 4] = [
    ANN,
    User { name: "ada", tenant: "acme", initial_role: "admin", token: "demo-admin-e93b6a07c5d4" },
    User { name: "vic", tenant: "acme", initial_role: "viewer", token: "demo-viewer-1b8d47f0a3c9" },
    BOB,
];

pub struct Invoices {
    pub all: Vec<Invoice>,
    added: u64,
}

impl Default for Invoices {
    /// Ann has inv-100, and bob has inv-200.
    fn default() -> Self {
        let mut invoices = Self { all: Vec::new(), added: 0 };
        invoices.add(&ANN, 125_000, ANNS_MARKER.to_owned());
        invoices.add(&BOB, 48_000, BOBS_MARKER.to_owned());
        invoices
    }
}

impl Invoices {
    pub fn add(&mut self, owner: &User, total_cents: u32, note: String) -> &Invoice {
        self.added += 1;
        let id = format!("inv-{}", self.added * 100);
        self.all.push(Invoice { id, tenant: owner.tenant, owner: owner.name, total_cents, note });
        &self.all[self.all.len() - 1]
    }
}

pub const PROJECTS: [Project; 2] = [
    Project { id: "7", tenant: "acme", note: ANNS_MARKER, budget: Some(90_000) },
    Project { id: "8", tenant: "globex", note: BOBS_MARKER, budget: Some(35_000) },
];
