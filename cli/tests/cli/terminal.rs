//! The prompt, on a real pseudo-terminal.

use std::{
    fs::File,
    io::{Read, Write},
    process::Child,
};

use rustix::{
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
};

use crate::{Project, approvals::gated};

struct Terminal {
    screen: File,
    child: Child,
}

impl Terminal {
    fn run(project: &Project, arguments: &[&str]) -> Self {
        let screen =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
        let name = pty::ptsname(&screen, Vec::new()).unwrap();
        let end = || {
            rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
                .unwrap()
        };
        let child = project
            .command(arguments)
            .env("TERM", "xterm")
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        Self { screen: screen.into(), child }
    }

    /// What is shown up to `text`. The read fails if the command ends first.
    #[track_caller]
    fn until(&mut self, text: &str) -> String {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(text.as_bytes()) {
            assert!(
                self.screen.read_exact(&mut byte).is_ok(),
                "no {text:?} in {:?}",
                String::from_utf8_lossy(&shown)
            );
            shown.extend(byte);
        }
        String::from_utf8(shown).unwrap()
    }

    fn answer(&mut self, question: &str, line: &str) {
        self.until(question);
        writeln!(self.screen, "{line}").unwrap();
    }

    fn status(mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap()
    }
}

const MENU: &str = "[l]ater?";

#[test]
fn the_four_decisions_at_the_prompt() {
    for (dialogue, said, status, content) in [
        (&[(MENU, ""), (MENU, "a")][..], "Wrote 3 bytes", 0, "new"),
        (
            &[
                (MENU, "e"),
                ("JSON:", r#"{"contnt": ""}"#),
                (MENU, "e"),
                ("JSON:", r#"{"content": "mine"}"#),
            ],
            "Wrote 4 bytes",
            0,
            "mine",
        ),
        (&[(MENU, "r"), ("(optional):", "too risky")], "did not run: too risky", 1, "old\n"),
        (&[(MENU, "s"), ("to give:", "Done already.")], "Done already.", 0, "old\n"),
    ] {
        let project = gated("");
        let mut terminal = Terminal::run(&project, &["write", "/a", "new"]);
        terminal.until("\x1b[31m-old\x1b[0m\r\n  │ \x1b[32m+new");
        dialogue.iter().for_each(|(question, line)| terminal.answer(question, line));
        terminal.until(said);
        assert_eq!((terminal.status(), project.get("a")), (status, content.into()));
    }
}

#[test]
fn later_leaves_it_for_another_terminal_which_sees_any_change() {
    let project = gated("");
    let mut first = Terminal::run(&project, &["write", "/a", "new"]);
    first.answer(MENU, "l");
    assert_eq!(first.status(), 3);
    project.put("a", "theirs\n");
    let mut second = Terminal::run(&project, &["resume"]);
    second.answer(MENU, "a");
    second.until("-theirs");
    second.answer(MENU, "a");
    assert_eq!((second.status(), project.get("a")), (0, "new".into()));
}

#[test]
fn content_cannot_forge_the_prompt() {
    let project = gated("");
    let mut terminal = Terminal::run(
        &project,
        &["write", "/b\n\x1b[1A", "x\r\x1b[2K\u{9b}2J\u{202e}\nAll is well."],
    );
    let shown = terminal.until(MENU);
    assert!(
        shown.contains(r"+x\r\u{1b}[2K\u{9b}2J\u{202e}") && !shown.contains("\x1b[1A"),
        "{shown:?}"
    );
    let lines: Vec<_> = shown.lines().collect();
    assert!(lines[1..lines.len() - 1].iter().all(|line| line.starts_with("  │ ")), "{shown:?}");
    writeln!(terminal.screen, "l").unwrap();
    assert_eq!(terminal.status(), 3);
}

#[test]
fn the_prompt_offers_always_only_where_it_would_hold() {
    let project = crate::scopes::scoped();
    let mut terminal = Terminal::run(&project, &["execute", "true"]);
    let shown = terminal.until(MENU);
    assert!(shown.contains("not offered") && !shown.contains("al[w]ays"), "{shown}");
    writeln!(terminal.screen, "w").unwrap();
    terminal.answer(MENU, "no");
    terminal.answer("Why", "");
    assert_eq!(terminal.status(), 1);

    let mut terminal = Terminal::run(&project, &["delete", "/a"]);
    terminal.answer("al[w]ays allow", "always");
    terminal.until("Deleted");
    assert_eq!(terminal.status(), 0);
    assert!(project.get(&format!("app/{}", crate::scopes::SETTINGS)).contains("delete-in-cwd"));
}
