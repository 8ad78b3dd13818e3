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
    pub id: &'static str,
    pub tenant: &'static str,
    pub owner: &'static str,
    total_cents: u32,
    note: &'static str,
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

pub const USERS: [User; 4] = [
    User { name: "ann", tenant: "acme", initial_role: "member", token: "demo-owner-7c41f09be2d6" },
    User { name: "ada", tenant: "acme", initial_role: "admin", token: "demo-admin-e93b6a07c5d4" },
    User { name: "vic", tenant: "acme", initial_role: "viewer", token: "demo-viewer-1b8d47f0a3c9" },
    User { name: "bob", tenant: "globex", initial_role: "admin", token: "demo-other-52a8d3e96b1f" },
];

pub const INVOICES: [Invoice; 2] = [
    Invoice { id: "inv-100", tenant: "acme", owner: "ann", total_cents: 125_000, note: ANNS_MARKER },
    Invoice { id: "inv-200", tenant: "globex", owner: "bob", total_cents: 48_000, note: BOBS_MARKER },
];

pub const PROJECTS: [Project; 2] = [
    Project { id: "7", tenant: "acme", note: ANNS_MARKER, budget: Some(90_000) },
    Project { id: "8", tenant: "globex", note: BOBS_MARKER, budget: Some(35_000) },
];
