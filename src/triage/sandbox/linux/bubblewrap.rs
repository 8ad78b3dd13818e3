//! Builds the bubblewrap command line that isolates a job.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::error::{Error, Result};
use crate::triage::sandbox::workspace::Workspace;

const SYSTEM_DIRECTORIES: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// A job sees the entries of /etc whose names start like this. The rest may hold secrets, which root could read.
const FROM_ETC: [&str; 7] = ["ld.so.", "alternatives", "java-", "python3", "os-release", "protocols", "services"];
const CERTIFICATES: [&str; 5] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust/extracted",
    "/etc/ca-certificates/extracted",
];
const WRITTEN_TO_ETC: [(&str, &str); 3] = [
    ("passwd", "triage:x:1000:1000::/tmp:/bin/sh\n"),
    ("group", "triage:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost triage\n::1 localhost\n"),
];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

pub struct Bubblewrap {
    program: PathBuf,
    pub version: String,
    /// Bubblewrap has `--disable-userns` from version 0.8 on.
    can_forbid_namespaces: bool,
}

impl Bubblewrap {
    pub fn find() -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&path)
            .filter(|directory| directory.is_absolute())
            .map(|directory| directory.join("bwrap"));
        let found = candidates.find_map(|program| {
            let says = |flag| {
                Some(String::from_utf8_lossy(&Command::new(&program).arg(flag).output().ok()?.stdout).into_owned())
            };
            let (version, help) = (says("--version")?, says("--help")?);
            Some(Self {
                program,
                version: version.trim().to_owned(),
                can_forbid_namespaces: help.contains("--disable-userns"),
            })
        });
        found.ok_or_else(|| {
            Error::new(
                "bubblewrap (`bwrap`) is not on the PATH, and nothing is run without it",
                "install the package `bubblewrap`; `--sandbox local` runs the steps with no boundary at all",
            )
        })
    }

    /// The command runs Veridor as process 1. No step can signal that process, and all others end when it does.
    pub fn command(&self, workspace: &Workspace, toolchains: &[PathBuf], has_network: bool) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(["--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "triage"]);
        command.args(["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"]);
        command
            .args(self.can_forbid_namespaces.then_some("--disable-userns"))
            .args(has_network.then_some("--share-net"));
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        let mut mount = |how: &str, source: &Path, place: &Path| _ = command.arg(how).arg(source).arg(place);

        for directory in SYSTEM_DIRECTORIES.map(Path::new) {
            match fs::read_link(directory) {
                Ok(target) => mount("--symlink", &target, directory),
                Err(_) => mount("--ro-bind-try", directory, directory),
            }
        }
        for file in shared_from_etc(has_network)? {
            mount("--ro-bind-try", &file, &file);
        }
        for (name, content) in WRITTEN_TO_ETC.into_iter().filter(|(name, _)| !(has_network && *name == "hosts")) {
            fs::write(workspace.host_only(name), content)?;
            mount("--ro-bind", &workspace.host_only(name), &Path::new("/etc").join(name));
        }
        for name in DEVICES.into_iter().filter(|name| has_own_device(workspace, name)) {
            mount("--dev-bind", &workspace.host_only(name), &Path::new("/dev").join(name));
        }
        let (inside, scratch) = (&workspace.inside, workspace.writable().join(Workspace::SCRATCH));
        mount("--bind", &workspace.writable().join(Workspace::WORK), inside.work.as_ref());
        mount("--bind", &scratch, inside.scratch.as_ref());
        mount("--bind", &scratch, inside.home.as_ref());
        mount("--bind", &scratch, "/dev/shm".as_ref());
        toolchains.iter().for_each(|prefix| mount("--ro-bind", prefix, prefix));
        mount("--ro-bind", &workspace.given(), inside.given.as_ref());
        mount("--ro-bind", &std::env::current_exe()?, inside.veridor.as_ref());

        command.args(["/proc", "/dev", "/"].into_iter().flat_map(|place| ["--remount-ro", place]));
        command.args(["--chdir", "/", "--", &inside.veridor]);
        Ok(command)
    }
}

fn shared_from_etc(has_network: bool) -> io::Result<Vec<PathBuf>> {
    let is_shared =
        |entry: &fs::DirEntry| FROM_ETC.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start));
    let listed = fs::read_dir("/etc")?.flatten().filter(is_shared).map(|entry| entry.path());
    let for_names = ["/etc/resolv.conf", "/etc/hosts"].into_iter().filter(|_| has_network);
    Ok(listed.chain(CERTIFICATES.into_iter().chain(for_names).map(PathBuf::from)).collect())
}

/// When Veridor runs as root, this gives the job a copy of a device and says whether the copy works. Root owns the
/// host's devices, and an owner needs no capability to change their modes.
fn has_own_device(workspace: &Workspace, name: &str) -> bool {
    let (own, anyone) = (workspace.host_only(name), Mode::from_raw_mode(0o666));
    if !rustix::process::geteuid().is_root() {
        return false;
    }
    if let Ok(original) = fs::metadata(Path::new("/dev").join(name)) {
        let _ = mknodat(CWD, &own, FileType::CharacterDevice, anyone, original.rdev());
    }
    // No copy can be opened on a file system that is mounted with `nodev`.
    own.exists() && fs::File::open(workspace.host_only(DEVICES[0])).is_ok()
}
