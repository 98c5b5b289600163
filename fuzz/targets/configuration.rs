//! Any configuration is refused with its line, or fences any tool call as it says.
//! A line of the input such as `>ls {"path": "/"}` is a call. The rest is `leashfs.toml`.
#![no_main]

use std::{fs, os::unix::fs::symlink, path::Path};

use leashfs::{
    Config, ErrorKind, Filesystem, Guard, Mode, Operation, Severity, block_on,
    tools::{Outcome, Toolbox},
};
use leashfs_fuzz::{Outside, snapshot};
use leashfs_model::temporary_folder;
use toml::{Table, Value};

const BUDGET: usize = 4000;
const MOST_CALLS: usize = 8;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (calls, lines): (Vec<_>, Vec<_>) = input.split('\n').partition(|it| it.starts_with('>'));
    let text = lines.join("\n");
    if !is_harmless(&text) {
        return;
    }
    let folder = temporary_folder();
    let project = folder.path().join("a/b/project");
    let key = String::from_iter(folder.path().to_str().unwrap().chars().rev());
    plant(&project, &text, &key);
    let outside = Outside::plant(folder.path(), &project);
    let Some((config, guard)) = load(&project) else { return };

    let is_key_hidden = guard.mounts().iter().all(|mount| {
        let shows_it = mount.host.as_ref() == Some(&project);
        let path = mount.path.child(".env");
        !shows_it || config.policy().verdict(Operation::Read, &path, false).mode != Mode::Allow
    });
    let tools = Toolbox::new(guard).with_budget(BUDGET);
    for (name, json) in calls.iter().take(MOST_CALLS).filter_map(|call| call[1..].split_once(' ')) {
        let Ok(arguments) = serde_json::from_str(json) else { continue };
        let before = snapshot(&project, None);
        let reply = block_on(tools.call(name, &arguments));
        let shown = reply.as_ref().map_or_else(ToString::to_string, ToString::to_string);
        assert!((1..=BUDGET).contains(&shown.len()), "{} bytes: {shown}", shown.len());
        assert!(!(is_key_hidden && shown.contains(&key)), "{shown}");
        outside.assert_unreached(&shown);
        match reply.map(|reply| reply.outcome) {
            Ok(Outcome::Written(_) | Outcome::Edited(_) | Outcome::Deleted(_)) => {}
            _ => assert_eq!(snapshot(&project, None), before, "after {shown}"),
        }
        assert_eq!(fs::read_to_string(project.join(Config::FILE_NAME)).unwrap(), text);
    }
});

/// The check and the build must agree, and each example must have the verdict that it claims.
fn load(project: &Path) -> Option<(Config, Guard)> {
    let config = Config::discover(project).inspect_err(|error| {
        assert_eq!(error.kind(), ErrorKind::InvalidConfig);
        assert!(error.to_string().contains("leashfs.toml, line "), "{error}");
    });
    let config = config.ok()?.unwrap();
    for example in config.policy().check().into_iter().filter_map(|found| found.example) {
        let real = config.policy().verdict(example.operation, &example.path, example.is_directory);
        assert_eq!(real.mode, example.mode, "{example}");
    }
    let (findings, guard) = (block_on(config.check()), config.guard());
    let drawn = findings.draw(false);
    assert!(!drawn.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{drawn:?}");
    assert_eq!(guard.is_ok(), findings.count(Severity::Error) == 0, "{drawn}");
    let guard = guard.ok()?;
    assert!(guard.mounts().iter().flat_map(|it| &it.host).all(|host| host.starts_with(project)));
    Some((config, guard))
}

fn plant(project: &Path, configuration: &str, key: &str) {
    fs::create_dir_all(project.join("src")).unwrap();
    for (name, content) in [
        (Config::FILE_NAME, configuration),
        (".env", &format!("hit {key}\n")),
        ("src/app.py", "hit\r\ncafé\r\n\tlast hit"),
        ("src/long", &"é hit".repeat(BUDGET / 4)),
    ] {
        fs::write(project.join(name), content).unwrap();
    }
    symlink("../project.old", project.join("out")).unwrap();
    symlink(".env", project.join("link")).unwrap();
}

/// Whether the text names nothing beyond the temporary folder, so that a run is safe even if the
/// confinement under test is broken. Keys and backends that could name more are left out.
fn is_harmless(text: &str) -> bool {
    let Ok(table) = text.trim_start_matches('\u{feff}').parse::<Table>() else { return true };
    let is_local = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
        ("root", Some(root)) => !root.starts_with(['/', '~']) && root.matches("..").count() <= 2,
        ("type", Some(backend)) => ["disk", "state"].contains(&backend),
        (key, _) => ["path", "quota", "root", "type"].contains(&key),
    };
    table.iter().all(|(key, value)| match (key.as_str(), value) {
        ("mount", Value::Array(mounts)) => {
            mounts.iter().all(|it| it.as_table().is_some_and(|it| it.iter().all(is_local)))
        }
        (key, _) => ["allow_holes", "rule"].contains(&key),
    })
}
