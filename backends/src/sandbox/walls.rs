//! What a command can see, as arguments for bubblewrap.

use std::{
    path::{Path, PathBuf},
    process,
};

use super::masks::Masks;
use crate::Command;

const WORKSPACE: &str = "/workspace";

/// What programs need to run. The rest of `/etc` can hold secrets.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
];
const FOR_THE_NETWORK: &[&str] = &[
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];
const ENVIRONMENT: [(&str, &str); 4] = [
    ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("HOME", "/tmp"),
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
];

/// Bubblewrap passes on every descriptor that this process inherited, and one on a directory would
/// lead through the walls. Once they are closed, a first byte says that the walls stand. From then
/// on, standard error is the command's.
const LAUNCHER: &str = concat!(
    r#"for _fd in /proc/self/fd/*; do case ${_fd##*/} in [012]) ;; *) eval "exec ${_fd##*/}>&-" ;; esac; done; "#,
    // One shell starts sooner than two. It is all one line, so that errors give the command's own line numbers.
    r#"echo; exec 2>&1; _line=$1; set --; eval " $_line""#,
);

pub(super) fn around(
    program: &Path,
    folder: &Path,
    command: &Command,
    masks: &Masks,
) -> process::Command {
    let mut bwrap = process::Command::new(program);
    // A command can read the environment of bubblewrap itself, so that must be clean too.
    bwrap.env_clear().envs(ENVIRONMENT).current_dir("/");
    bwrap.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    bwrap.args(command.network.then_some("--share-net"));
    for path in system(command) {
        bwrap.args(["--ro-bind-try", path, path]);
    }
    bwrap.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
    bwrap
        .arg(if command.changes_files() { "--bind" } else { "--ro-bind" })
        .arg(folder)
        .arg(WORKSPACE);
    bwrap.args(masks.arguments());
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    bwrap.args(["--remount-ro", "/", "--chdir", WORKSPACE, "--"]);
    bwrap.args([shell, "-c", LAUNCHER, shell, &command.line]);
    bwrap
}

fn system(command: &Command) -> impl Iterator<Item = &'static str> {
    SYSTEM.iter().chain(FOR_THE_NETWORK.iter().filter(|_| command.network)).copied()
}

/// Where the command finds a path of the folder.
pub(super) fn in_workspace(folder: &Path, host: &Path) -> Option<PathBuf> {
    Some(Path::new(WORKSPACE).join(host.strip_prefix(folder).ok()?))
}

/// Where else the command finds a host path whose links are resolved. Most are nowhere.
pub(super) fn in_system(command: &Command, host: &Path) -> Vec<PathBuf> {
    let shown = |place: &str| {
        let real = Path::new(place).canonicalize().ok()?;
        let inside =
            host.strip_prefix(&real).ok().or(real.starts_with(host).then_some("".as_ref()))?;
        Some(Path::new(place).components().chain(inside.components()).collect())
    };
    system(command).filter_map(shown).collect()
}
