//! Printing: results on standard output, and notices and errors on standard error.

use std::{
    borrow::Cow,
    fmt::{self, Display},
    io::{self, BufWriter, IsTerminal, StdoutLock, Write},
};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use leashfs::{
    Error, ErrorKind, Kind,
    ops::Line,
    printable,
    tools::{Interrupt, Outcome, Row, ToolResult},
};
use serde::Serialize;
use serde_json::json;

use crate::{Status, prompt};

const PATH: Style = AnsiColor::Magenta.on_default();
const DIRECTORY: Style = AnsiColor::Blue.on_default().bold();
const NUMBER: Style = AnsiColor::Green.on_default();
const NOTICE: Style = Style::new().dimmed();
const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Whom a result is printed for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Model,
}

pub struct Console {
    out: BufWriter<StdoutLock<'static>>,
    /// The first failure to write. Nothing is written after it.
    written: io::Result<()>,
    wants_json: bool,
    is_terminal: bool,
    has_colour: bool,
}

impl Console {
    pub fn new(wants_json: bool) -> Self {
        let out = io::stdout();
        Self {
            is_terminal: out.is_terminal(),
            has_colour: AutoStream::choice(&out) != ColorChoice::Never,
            out: BufWriter::with_capacity(64 << 10, out.lock()),
            written: Ok(()),
            wants_json,
        }
    }

    /// Whether a person is watching, and could answer a question.
    pub fn can_ask(&self) -> bool {
        self.is_terminal && io::stderr().is_terminal() && !self.wants_json
    }

    pub fn results(&mut self, results: &[ToolResult], audience: Audience) -> Status {
        for result in results {
            match (&result.error, &result.outcome, audience) {
                (Some(error), ..) if self.wants_json || audience == Audience::Person => {
                    self.error(error)
                }
                (_, Some(outcome), Audience::Person) => self.outcome(outcome),
                (_, outcome, _) => self
                    .report(&json!({"text": result.content, "result": outcome}), &result.content),
            };
        }
        let has_failed = |result: &ToolResult| match &result.outcome {
            Some(Outcome::Executed(it)) if audience == Audience::Person => it.exit_code != Some(0),
            _ => result.error.is_some(),
        };
        if results.iter().any(has_failed) { Status::Failed } else { Status::Done }
    }

    /// The guarded paths go to standard error, because standard output may go to a model.
    pub fn paused(&mut self, json: &impl Serialize, interrupt: &Interrupt, thread: &str) -> Status {
        self.report(
            json,
            "Paused: a person must approve this call before it runs. Nothing was changed.",
        );
        if !self.wants_json {
            for request in &interrupt.action_requests {
                self.aside(NOTICE, &request.description);
                for path in prompt::touched(request) {
                    self.aside(NOTICE, &format!("  touches {path}"));
                }
                if let Some(notice) = prompt::about_always(request) {
                    self.aside(NOTICE, &notice);
                }
            }
            self.aside(
                NOTICE,
                &format!(
                    "It waits on the thread `{}`: see `leashfs pending` and `leashfs resume`.",
                    printable(thread)
                ),
            );
        }
        Status::Paused
    }

    fn outcome(&mut self, outcome: &Outcome) -> Status {
        if self.wants_json {
            return self.json(outcome);
        }
        outcome.rows().for_each(|row| self.row(row));
        let is_the_result = !matches!(
            outcome,
            Outcome::Listed(_)
                | Outcome::Read(_)
                | Outcome::Found(_)
                | Outcome::Matched(_)
                | Outcome::Executed(_)
        );
        for notice in outcome.notices() {
            if is_the_result { self.text(&notice) } else { self.aside(NOTICE, &notice) }
        }
        Status::Done
    }

    /// Prints one of two forms of the same thing.
    pub fn report(&mut self, json: &impl Serialize, text: &str) -> Status {
        if self.wants_json {
            return self.json(json);
        }
        self.text(text);
        Status::Done
    }

    /// Like [`report`](Self::report), for any number of lines.
    pub fn lines(&mut self, json: &impl Serialize, lines: impl Iterator<Item = String>) -> Status {
        if self.wants_json {
            return self.json(json);
        }
        lines.for_each(|line| self.text(&line));
        Status::Done
    }

    /// A program gets the exact bytes, and a person lines that are safe and in colour.
    pub fn patch(&mut self, json: &impl Serialize, patch: &[u8]) {
        if self.wants_json {
            self.json(json);
        } else if !self.is_terminal {
            self.written = self.out.write_all(patch);
        } else {
            for line in String::from_utf8_lossy(patch).split_terminator('\n') {
                let style = if self.has_colour { prompt::style_of(line) } else { Style::new() };
                self.line(format_args!("{}", Painted(style, printable(line))));
            }
        }
    }

    pub fn notice(&mut self, text: &str) {
        if !self.wants_json {
            self.aside(NOTICE, text);
        }
    }

    /// Like [`report`](Self::report), for text that comes safe and, if asked, in colour.
    pub fn drawing(&mut self, json: &impl Serialize, draw: impl FnOnce(bool) -> String) -> Status {
        if self.wants_json {
            return self.json(json);
        }
        self.line(format_args!("{}", draw(self.has_colour)));
        Status::Done
    }

    pub fn json(&mut self, value: &impl Serialize) -> Status {
        match serde_json::to_string(value) {
            Ok(text) if self.is_terminal => {
                self.line(format_args!("{}", text.chars().map(json_escaped).collect::<String>()))
            }
            Ok(text) => self.line(format_args!("{text}")),
            Err(error) => self.written = Err(error.into()),
        }
        Status::Done
    }

    pub fn error(&mut self, error: &Error) -> Status {
        if self.wants_json {
            self.json(&json!({"error": {"kind": error.kind(), "path": error.path(), "message": error.to_string()}}));
        } else {
            self.aside(ERROR, &format!("error: {error}"));
        }
        if error.kind() == ErrorKind::InvalidConfig { Status::BadUsage } else { Status::Failed }
    }

    /// A reader that has closed the pipe has had enough, which is no failure.
    pub fn finish(mut self, status: Status) -> Status {
        match std::mem::replace(&mut self.written, Ok(())).and_then(|()| self.out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.aside(ERROR, &format!("error: can't write the output: {error}"));
                Status::Failed
            }
            _ => status,
        }
    }

    fn row(&mut self, row: Row<'_>) {
        match row {
            _ if !self.has_colour && !self.is_terminal => self.line(format_args!("{row}")),
            _ if !self.has_colour => self.text(&row.to_string()),
            Row::Entry(entry) if entry.metadata.kind == Kind::Directory => {
                self.line(format_args!("{}", Painted(DIRECTORY, row)))
            }
            Row::Text(line) => self.text(line),
            Row::Entry(_) => self.line(format_args!("{row}")),
            Row::Path(path) => self.line(format_args!("{}", Painted(PATH, path))),
            Row::Count(path, count) => {
                self.line(format_args!("{}:{}", Painted(PATH, path), Painted(NUMBER, count)))
            }
            Row::Match(path, Line { number, text, is_match }) => {
                let mark = if *is_match { ':' } else { '-' };
                self.line(format_args!(
                    "{}{mark}{}{mark}{}",
                    Painted(PATH, path),
                    Painted(NUMBER, number),
                    printable(text)
                ));
            }
            Row::Line(number, text) => {
                self.line(format_args!("{NUMBER}{number:>6}{NUMBER:#}\t{}", printable(text)))
            }
        }
    }

    /// Prints lines that may come from a file, and so must not steer a terminal.
    fn text(&mut self, text: &str) {
        for line in text.split('\n') {
            let line = if self.is_terminal { printable(line) } else { Cow::from(line) };
            self.line(format_args!("{line}"));
        }
    }

    fn line(&mut self, line: fmt::Arguments<'_>) {
        if self.written.is_ok() {
            self.written = writeln!(self.out, "{line}");
        }
    }

    fn aside(&mut self, style: Style, text: &str) {
        if self.written.is_ok() {
            self.written = self.out.flush();
        }
        for line in text.lines().filter(|_| self.written.is_ok() || style == ERROR) {
            // There is nowhere left to report a failure of standard error.
            _ = writeln!(anstream::stderr(), "{}", Painted(style, printable(line)));
        }
    }
}

/// JSON may hold some characters as they are that would steer a terminal.
fn json_escaped(c: char) -> String {
    let text = c.to_string();
    if printable(&text) == text { text } else { format!("\\u{:04x}", u32::from(c)) }
}

pub struct Painted<T>(pub Style, pub T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{0}{1}{0:#}", self.0, self.1)
    }
}
