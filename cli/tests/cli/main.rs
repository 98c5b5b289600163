//! The built command, run as people run it.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod approvals;
mod check;
mod commands;
mod configuration;
mod mcp;
mod overlays;
mod scopes;
mod stores;
mod terminal;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use tempfile::TempDir;

const MOUNT: &str = "[[mount]]\npath = \"/\"\ntype = \"disk\"\nroot = \".\"\n";

fn rule(mode: &str, operation: &str, path: &str) -> String {
    format!("[[rule]]\noperations = [\"{operation}\"]\npaths = [\"{path}\"]\nmode = \"{mode}\"\n")
}

/// A folder to run in, and a home beside it.
struct Project(TempDir);

#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(path, content)| project.put(path, content));
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("project").join(path)
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn get(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_leashfs"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"))
            .env("HOME", self.0.path().join("home"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.feed(arguments, b"")
    }

    fn feed(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }
}

impl Ran {
    #[track_caller]
    fn expect(self, status: i32, text: &str) -> Self {
        assert!(
            self.status == status && (self.out.contains(text) || self.err.contains(text)),
            "{self:#?}"
        );
        self
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
