//! Deep Code's scopes, on real folders.

use std::{fs, path::Path, thread};

use leashfs::{
    Call, Composite, Disk,
    ErrorKind::*,
    Filesystem, Guard, Mode,
    Operation::*,
    Operations, Policy, Result, Rule,
    Scope::{self, *},
    Scopes, State, async_trait,
    tools::{
        ActionRequest, Agent, AgentBuilder, Always, Checkpointer, Decision, Definition, Progress,
        Tool, ToolCall,
    },
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const SETTINGS: &str = "project/.deepcode/settings.json";
const USER: &str = "home/.deepcode/settings.json";

/// A project and a home in tmp, mounted at `/t`, and a folder outside both at `/out`.
struct Machine {
    tmp: Host,
    outside: TempDir,
}

impl Machine {
    fn with(permissions: Value) -> Self {
        let tmp = Host::within(
            "/tmp",
            &["project/app.py", "scratch/note", "lib/dep.py", "home/.profile"],
        );
        tmp.write(SETTINGS, json!({"permissions": permissions}).to_string());
        let outside = tempfile::tempdir_in("/var/tmp").unwrap();
        fs::write(outside.path().join("data"), "hit").unwrap();
        Self { tmp, outside }
    }

    fn scopes(&self) -> Result<Scopes> {
        Scopes::with_home(self.tmp.at("project"), self.tmp.at("home"))
    }

    fn guard(&self, rules: impl IntoIterator<Item = Result<Rule>>) -> Guard {
        let mounts = Composite::new()
            .mount("/", State::new())
            .and_then(|it| it.mount("/t", self.tmp.disk("")));
        let mounts = mounts.and_then(|it| it.mount("/out", Disk::new(&self.outside)?)).unwrap();
        let policy = Policy::new(rules.into_iter().map(Result::unwrap));
        Guard::builder(mounts).policy(policy).scopes(self.scopes().unwrap()).build().unwrap()
    }

    fn agent(&self, rules: impl IntoIterator<Item = Result<Rule>>) -> AgentBuilder {
        Agent::builder(self.guard(rules)).checkpointer(Checkpointer::in_memory())
    }
}

/// The scope that makes a call wait, if one does.
fn asks<T: std::fmt::Debug>(call: impl Future<Output = Result<T>>) -> Option<Scope> {
    let error = call.outcome().err()?;
    assert_eq!(error.kind(), ApprovalRequired, "{error}");
    Some(error.guarded()[0].scopes[0])
}

fn question(agent: &Agent, call: ToolCall) -> Option<ActionRequest> {
    match agent.run("t", [call]).done() {
        Progress::Paused(plan) => plan.interrupt().action_requests.pop(),
        Progress::Done(_) => None,
    }
}

fn write(path: &str) -> ToolCall {
    ToolCall::new("write_file", json!({"file_path": path, "content": "new"}))
}

#[test]
fn a_scope_comes_from_where_a_path_really_is() {
    let machine =
        Machine::with(json!({"defaultMode": "askAll", "addWorkingDirs": ["../lib", "../later/x"]}));
    machine.tmp.link("project/up", "../scratch");
    machine.tmp.link("scratch/in", "../project");
    let fs = machine.guard([]);
    let (cwd, tmp) = ([ReadInCwd, WriteInCwd, DeleteInCwd], [ReadInTmp, WriteInTmp, DeleteOutCwd]);
    for (path, scopes) in [
        ("/t/project/app.py", cwd),
        ("/t/lib/dep.py", cwd),
        ("/t/scratch/in/app.py", cwd),
        ("/t/scratch/note", tmp),
        ("/t/project/up/note", tmp),
        ("/out/data", [ReadOutCwd, WriteOutCwd, DeleteOutCwd]),
    ] {
        assert_eq!(
            [asks(fs.read(path)), asks(fs.write(path, "")), asks(fs.delete(path))],
            scopes.map(Some),
            "{path}"
        );
    }
    assert_eq!(asks(fs.write("/t/later/x/new", "")), Some(WriteInCwd));
    assert_eq!(asks(fs.write("/t/project-2/new", "")), Some(WriteInTmp));
    assert_eq!(asks(fs.write("/in-memory", "")), None);
    assert_eq!(machine.scopes().unwrap().scope_of(Write, "up/new"), Ok(WriteInTmp));
}

#[test]
fn a_link_that_the_agent_could_have_made_adds_no_working_directory() {
    let machine =
        Machine::with(json!({"addWorkingDirs": ["built", "../lib", "../lib/sub", "../alias"]}));
    machine.tmp.link("project/built", machine.outside.path());
    machine.tmp.link("lib/sub", machine.outside.path());
    machine.tmp.link("alias", "scratch");
    let scopes = machine.scopes().unwrap();
    assert_eq!(scopes.scope_of(Write, machine.outside.path()), Ok(WriteOutCwd));
    assert_eq!(scopes.scope_of(Write, "../scratch/note"), Ok(WriteInCwd));
}

#[test]
fn always_in_the_home_folder_would_hold_everywhere_and_is_refused() {
    let host = Host::with(&[]);
    let scopes = Scopes::with_home(host.at(""), host.at("")).unwrap();
    assert_says(scopes.allow_always(&[Network]).fails(InvalidArgument), "in every project");
    assert!(host.names("").is_empty());
}

#[test]
fn the_view_a_search_leaves_out_denied_scopes_and_the_settings() {
    let machine = Machine::with(json!({"deny": ["read-in-tmp"], "addWorkingDirs": ["hit"]}));
    let fs = machine.guard([]);
    assert_eq!(paths(&fs.grep("hit", "/").done()), ["/out/data", "/t/project/app.py"]);
    assert_says(fs.read("/t/scratch/note").fails(Denied), "the scope read-in-tmp");
    fs.write(&format!("/t/{SETTINGS}"), "{}").fails(Denied);
    fs.write(&format!("/t/{USER}"), "{}").fails(Denied);
}

#[test]
fn the_stricter_of_a_rule_and_a_scope_wins() {
    let machine = Machine::with(json!({"allow": ["write-in-cwd"], "deny": ["write-out-cwd"]}));
    let fs = machine.guard([Rule::deny(W, ["/t/project/app.py"]), Rule::allow(W, ["/out/**"])]);
    assert_says(fs.write("/t/project/app.py", "").fails(Denied), "rule 1");
    assert_says(fs.write("/out/data", "").fails(Denied), "write-out-cwd");
}

#[test]
fn lists_merge_and_the_projects_default_wins_only_where_it_states_one() {
    let machine = Machine::with(json!({"allow": ["mcp", "network"]}));
    machine.tmp.write(USER, r#"{"permissions": {"allow": ["mcp"], "defaultMode": "askAll"}}"#);
    let scopes = machine.scopes().unwrap();
    assert_eq!(
        (scopes.permissions().unwrap().allow, scopes.decide(&[QueryGitLog])),
        (vec![Mcp, Network], Ok(Mode::Interrupt))
    );
    machine.tmp.write(SETTINGS, r#"{"permissions": {"defaultMode": "allowAll"}}"#);
    assert_eq!(scopes.decide(&[QueryGitLog]), Ok(Mode::Allow));
}

#[test]
fn always_holds_at_once_and_covers_the_reading_in_an_edit() {
    let machine = Machine::with(json!({"ask": ["write-out-cwd"], "defaultMode": "askAll"}));
    let (agent, other) = (machine.agent([]).build().unwrap(), machine.guard([]));
    let edit = |old, new| {
        ToolCall::new(
            "edit_file",
            json!({"file_path": "/out/data", "old_string": old, "new_string": new}),
        )
    };
    let asked = question(&agent, edit("hit", "one")).unwrap();
    assert_eq!(
        (asked.scopes, asked.always),
        (vec![WriteOutCwd, ReadOutCwd], Some(Always::Offered))
    );
    agent.resume("t", [Decision::ApproveAlways]).done();
    assert_eq!(question(&agent, edit("one", "two")), None);
    assert_eq!(other.read_bytes("/out/data").done(), b"two");
}

#[test]
fn always_is_not_offered_where_it_could_not_hold() {
    let machine = Machine::with(json!({"defaultMode": "askAll"}));
    machine.tmp.write(USER, r#"{"permissions": {"ask": ["write-in-tmp"]}}"#);
    let before = machine.tmp.read(SETTINGS);
    let agent = || machine.agent([Rule::interrupt(W, ["/out"])]).tool(Declares);
    for (agent, call, why) in [
        (agent(), write("/t/scratch/note"), "~/.deepcode/settings.json asks for write-in-tmp"),
        (agent(), write("/out/data"), "rule 1 is a path rule"),
        (agent(), declaring(&[Network, Unknown]), "unknown"),
        (agent().gate("write_file", true), write("/t/project/a"), "interrupt_on"),
    ] {
        let agent = agent.build().unwrap();
        assert_says(format!("{:?}", question(&agent, call).unwrap().always), why);
        assert_says(agent.resume("t", [Decision::ApproveAlways]).fails(InvalidArgument), why);
        assert!(agent.pending("t").done().is_some());
    }
    assert_eq!(machine.tmp.read(SETTINGS), before);
}

/// A framework's tool, whose arguments are its scopes.
struct Declares;

#[async_trait]
impl Tool for Declares {
    fn definition(&self) -> Definition {
        Definition {
            name: "fetch".into(),
            description: String::new(),
            parameters: Default::default(),
        }
    }

    fn scopes(&self, arguments: &Value) -> Vec<Scope> {
        serde_json::from_value(arguments.clone()).unwrap()
    }

    async fn run(&self, _: &Value, _: &dyn Filesystem, _: &Call) -> Result<String> {
        Ok("ran".into())
    }
}

fn declaring(scopes: &[Scope]) -> ToolCall {
    ToolCall::new("fetch", json!(scopes))
}

#[test]
fn a_frameworks_own_tool_gets_the_same_decision() {
    let machine = Machine::with(json!({"ask": ["network"], "deny": ["mutate-git-log"]}));
    let agent = machine.agent([]).tool(Declares).build().unwrap();
    let content = |progress| match progress {
        Progress::Done(results) => results[0].content.clone(),
        paused => panic!("{paused:?}"),
    };
    assert_eq!(content(agent.run("t", [declaring(&[Mcp])]).done()), "ran");
    assert_says(
        content(agent.run("t", [declaring(&[Unknown, MutateGitLog])]).done()),
        "denied by the scope mutate-git-log",
    );
    assert_eq!(question(&agent, declaring(&[Mcp, Network])).unwrap().scopes, [Network]);
    assert_eq!(content(agent.resume("t", [Decision::Approve]).done()), "ran");
}

#[test]
fn always_keeps_every_other_byte_and_the_mode() {
    let machine = Machine::with(json!({}));
    let around = |permissions: &str| {
        format!("\u{feff}{{\n\t\"z\": 1.50, \"名\": \"\\u00e9\",\n\t\"permissions\": {permissions},\n\t\"env\": {{\"KEY\": 123456789012345678901234}}\n}}").replace('\n', "\r\n")
    };
    machine.tmp.write(SETTINGS, around(r#"{"deny": ["mcp"], "ask": ["mcp", "network"]}"#));
    machine.tmp.set_mode(SETTINGS, 0o640);
    for _ in 0..2 {
        machine.scopes().unwrap().allow_always(&[Mcp]).done();
    }
    let lists = "{\n\t\t\"deny\": [],\n\t\t\"ask\": [\n\t\t\t\"network\"\n\t\t],\n\t\t\"allow\": [\n\t\t\t\"mcp\"\n\t\t]\n\t}";
    assert_eq!((machine.tmp.read(SETTINGS), machine.tmp.mode(SETTINGS)), (around(lists), 0o640));
}

#[test]
fn always_starts_from_any_file_or_none_and_loses_nothing_to_a_second_writer() {
    for start in [None, Some("{}"), Some(r#"{"model": "m"}"#), Some(r#"{"permissions": null}"#)] {
        let machine = Machine::with(json!({}));
        fs::remove_dir_all(machine.tmp.at("project/.deepcode")).unwrap();
        start.inspect(|text| machine.tmp.write(SETTINGS, text));
        let scopes = machine.scopes().unwrap();
        thread::scope(|threads| {
            for one in Scope::ALL[..12].chunks(1) {
                threads.spawn(|| scopes.allow_always(one).done());
            }
        });
        let mut allowed = scopes.permissions().unwrap().allow;
        allowed.sort();
        assert_eq!(allowed, Scope::ALL[..12]);
        assert_eq!(
            machine.tmp.read(SETTINGS).contains("model"),
            start.is_some_and(|it| it.contains("model"))
        );
        assert!(start.is_some() || machine.tmp.mode(SETTINGS) == 0o600);
    }
}

#[test]
fn always_goes_through_a_link_to_the_settings() {
    let machine = Machine::with(json!({}));
    let real = machine.outside.path().join("settings.json");
    fs::copy(machine.tmp.at(SETTINGS), &real)
        .and_then(|_| fs::remove_file(machine.tmp.at(SETTINGS)))
        .unwrap();
    machine.tmp.link(SETTINGS, &real);
    machine.scopes().unwrap().allow_always(&[Mcp]).done();
    assert!(
        Path::is_symlink(&machine.tmp.at(SETTINGS))
            && fs::read_to_string(real).unwrap().contains("mcp")
    );
}

#[test]
fn no_silent_gaps_malformed_settings_are_never_ignored_or_overwritten() {
    for (text, cause) in [
        (
            "{\"permissions\": {\n\"deny\": [\"netwrok\"]}}",
            "line 2, column 18: unknown variant `netwrok`",
        ),
        ("{\"permissions\": {\"deny\": [\"write-out-cdw\"]}}", "did you mean `write-out-cwd`?"),
        ("{\"permissions\": {\"denny\": []}}", "did you mean `deny`?"),
        ("{\"permissions\": {\"defaultMode\": \"askall\"}}", "did you mean `askAll`?"),
        ("{\"permissions\": {}, \"permissions\": {}}", "duplicate"),
        ("{\"key\": \"sk-1\",}", "line 1, column 16"),
        ("\"sk-1\"", "a JSON object"),
        ("", "line 1"),
    ] {
        let machine = Machine::with(json!({}));
        let (scopes, fs) = (machine.scopes().unwrap(), machine.guard([]));
        machine.tmp.write(SETTINGS, text);
        for error in [
            machine.scopes().unwrap_err(),
            scopes.allow_always(&[Mcp]).fails(InvalidConfig),
            fs.ls("/").fails(Denied),
        ] {
            assert_says(&error, cause);
            assert!(
                !error.to_string().contains("sk-1")
                    && error.to_string().contains(".deepcode/settings.json")
            );
        }
        assert_eq!(machine.tmp.read(SETTINGS), text);
    }
}
