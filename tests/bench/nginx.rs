//! One nginx worker on loopback, from a given `http` block.

use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use super::machine::free_port;

pub struct Nginx {
    pub port: u16,
    process: Child,
    _directory: tempfile::TempDir,
}

impl Nginx {
    /// `http` gets the port to listen on.
    pub fn start(http: impl FnOnce(u16) -> String) -> Self {
        let port = free_port();
        let directory = tempfile::tempdir().unwrap();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}\nhttp {{ access_log off; {}\n{} }}",
            temporary.join(" "),
            http(port)
        );
        std::fs::write(directory.path().join("nginx.conf"), configuration).unwrap();
        let program = if std::path::Path::new("/usr/sbin/nginx").exists() { "/usr/sbin/nginx" } else { "nginx" };
        let process =
            Command::new(program).args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(directory.path()).spawn();
        let nginx =
            Self { port, process: process.expect("nginx is installed (Debian: nginx-light)"), _directory: directory };
        let is_up = || {
            TcpStream::connect(("127.0.0.1", port)).map_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok()
        };
        assert!((0..500).any(|_| is_up()), "nginx did not start");
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
