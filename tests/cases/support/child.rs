//! Running part of a test in a process of its own: the test binary again, with that test alone.

use std::{
    env,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Command, Stdio},
    sync::Arc,
};

use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};

const ORDER: &str = "LEASHFS_TEST_ORDER";
pub const NOBODY: u32 = 65534;

/// Work for child processes.
pub struct Child {
    test: &'static str,
}

impl Child {
    /// In a child, does `work` with the order that it was given, and exits. `work` must be a
    /// closure written in the test itself, because the name of its type gives the test's.
    pub fn new<F: FnOnce(&str)>(work: F) -> Self {
        Self::of::<F>(work)
    }

    fn of<InTest>(work: impl FnOnce(&str)) -> Self {
        if let Ok(order) = env::var(ORDER) {
            work(&order);
            println!("\n{ORDER} done");
            std::process::exit(0);
        }
        let (_crate, test) = std::any::type_name::<InTest>().split_once("::").unwrap();
        Self { test: test.trim_end_matches("::{{closure}}") }
    }

    pub fn command(&self, order: &str) -> Command {
        // Another user can run this even if the binary is in a folder that only we may enter.
        let own = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
        let mut command = Command::new(own.unwrap_or_else(|| env::current_exe().unwrap()));
        command.args([self.test, "--exact", "--include-ignored", "--nocapture", "--quiet"]);
        command.env(ORDER, order).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// Waits for a child, which must have done its work.
pub fn finish(child: std::process::Child) {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && out.contains(ORDER), "{}\n{out}\n{err}", output.status);
}

/// Runs `body` in a child that is not root. It may lower its limits.
pub fn unprivileged<F: FnOnce()>(body: F) {
    let (mut command, tmp) = (Child::of::<F>(|_| body()).command(""), tempfile::tempdir().unwrap());
    if geteuid().is_root() {
        chown(&tmp, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    finish(command.env("TMPDIR", tmp.path()).spawn().unwrap());
}

/// Runs `body` under a lower limit. That holds for the whole process, so it is for a child.
pub fn limited<T>(resource: Resource, most: u64, body: impl FnOnce() -> T) -> T {
    // With a handler, a write past the size limit fails and does not kill.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).unwrap();
    let before = getrlimit(resource);
    setrlimit(resource, Rlimit { current: Some(most), ..before }).unwrap();
    let result = body();
    setrlimit(resource, before).unwrap();
    result
}
