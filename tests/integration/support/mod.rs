//! A scratch project, a scriptable server, and a small application that most tests share.

#[path = "../../bench/advisories/mod.rs"]
pub mod advisories;
pub mod app;
#[path = "../../bench/app_process.rs"]
mod app_process;
pub mod boards;
pub mod browser;
pub mod flawed;
pub mod flows;
#[path = "../../bench/forge.rs"]
pub mod forge;
pub mod fuzzer;
#[path = "../../bench/http.rs"]
pub mod http;
pub mod invoices;
pub mod learned;
#[path = "../../bench/machine.rs"]
mod machine;
#[cfg(target_os = "linux")]
pub mod maintainer;
#[path = "../../bench/nginx.rs"]
pub mod nginx;
pub mod past;
pub mod pinned;
mod project;
mod server;
#[path = "../../bench/shop.rs"]
pub mod shop;
pub mod store;
pub mod table;

pub use machine::{free_port, in_repository};
pub use project::{Outcome, Project, Running, files_under};
pub use server::{Reply, Request, Server};

/// In every body that a test server sends, so that finding it anywhere else is a leak.
pub const BODY_TEXT: &str = "confidential-body-text";

pub const ANN_TOKEN: &str = "ann-3f9c1b7e52d84a60";
pub const BOB_TOKEN: &str = "bob-8e2a6d4c90b1f735";
pub const MARKER: &str = "vdr-Qw3Er5Ty7Ui9Op1As2Df4Gh6";
pub const BOB_MARKER: &str = "vdr-Zx8Cv6Bn4Mk2Jh0Gf1Ds3Ap5";

/// Other people's descriptions and schemas, which are not part of the project. A test that reads them belongs in a
/// module named `outside_data`, so that `.ci/run` can leave it out where they are absent.
#[track_caller]
pub fn shared(path: &str) -> std::path::PathBuf {
    let path = in_repository("../shared").join(path);
    assert!(path.exists(), "this test needs outside data, and {} is absent", path.display());
    path
}

/// The same text, as various editors and checkouts save it.
pub fn saved_in_other_ways(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r").into(),
        format!("\n\n{}\n", text.replace('\n', "  \n")).into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..3_000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("gave up waiting until {what}");
}
