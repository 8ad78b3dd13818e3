//! The applications and their advisories. Each operation is written as `operation_shape` gives it.

pub struct Application {
    /// That of its scripts in `tests/apps/` and `tests/apps/usage/`.
    pub name: &'static str,
    /// An account's identity, with `NAME` where its variables have `ALICE` or `BOB`.
    pub identity: &'static str,
    /// The operations of its usage script that are open to others by design.
    pub public: &'static [&'static str],
}

pub struct Advisory {
    pub id: &'static str,
    pub application: &'static Application,
    pub flawed: &'static str,
    pub fixed: &'static str,
    pub operations: &'static [&'static str],
}

pub const GITEA: Application = Application {
    name: "gitea",
    identity: r#"{headers: {Authorization: "token ${NAME_TOKEN}"}}"#,
    public: &["GET /api/v1/repos/*", "POST /api/v1/repos/*/issues", "GET /api/v1/repos/*/issues/*"],
};

pub const IHATEMONEY: Application = Application {
    name: "ihatemoney",
    identity: r#"{basic: {username: "${NAME_USER}", password: "${NAME_PASSWORD}"}}"#,
    public: &[],
};

pub const BEARER: &str = r#"{headers: {Authorization: "Bearer ${NAME_TOKEN}"}}"#;

pub const LANGFLOW: Application = Application { name: "langflow", identity: BEARER, public: &[] };

pub static ADVISORIES: [Advisory; 7] = [
    Advisory {
        id: "CVE-2026-27660",
        application: &GITEA,
        flawed: "1.25.4",
        fixed: "1.25.5",
        operations: &["GET /api/v1/repos/*/releases/*"],
    },
    Advisory {
        id: "CVE-2026-25712",
        application: &GITEA,
        flawed: "1.25.4",
        fixed: "1.25.5",
        operations: &["GET /api/v1/users/*/orgs/*/permissions"],
    },
    Advisory {
        id: "CVE-2020-15120",
        application: &IHATEMONEY,
        flawed: "4.1.4",
        fixed: "4.1.5",
        operations: &["PUT /api/projects/*/members/*", "DELETE /api/projects/*/members/*"],
    },
    Advisory {
        id: "CVE-2026-34046",
        application: &LANGFLOW,
        flawed: "0.5.0",
        fixed: "0.5.1",
        operations: &["GET /api/v1/flows/*", "PATCH /api/v1/flows/*", "DELETE /api/v1/flows/*"],
    },
    Advisory {
        id: "CVE-2026-21445",
        application: &LANGFLOW,
        flawed: "0.5.1",
        fixed: "0.8.4",
        operations: &["GET /api/v1/monitor/messages"],
    },
    Advisory {
        id: "CVE-2026-33053",
        application: &LANGFLOW,
        flawed: "0.5.1",
        fixed: "0.8.4",
        operations: &["DELETE /api/v1/api_key/*"],
    },
    Advisory {
        id: "CVE-2026-33760",
        application: &LANGFLOW,
        flawed: "0.8.4",
        fixed: "0.9.0",
        operations: &["GET /api/v1/monitor/builds", "PUT /api/v1/monitor/messages/*"],
    },
];
