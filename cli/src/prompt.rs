//! Showing requests to a person, and asking for decisions.
//!
//! Every line that comes from a file or a model is escaped and stands behind a gutter, so it
//! can't pass for a part of the prompt.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use anstyle::{AnsiColor, Style};
use leashfs::{
    VPath, printable,
    tools::{
        ActionRequest, Always, Answer, Checkpoint, Decision, DecisionKind, Interrupt, Status,
        ToolCall,
    },
};

use crate::{approval::extend, console::Painted};

const HEADING: Style = AnsiColor::Yellow.on_default().bold();
/// The preview shows these arguments better.
const PREVIEWED: [&str; 3] = ["content", "old_string", "new_string"];

/// Where a person types: standard input, or the terminal if that is taken.
pub struct Keyboard(Box<dyn BufRead>);

impl Keyboard {
    pub fn open() -> Option<Self> {
        match io::stdin() {
            input if input.is_terminal() => Some(Self(Box::new(input.lock()))),
            _ => Some(Self(Box::new(BufReader::new(File::open("/dev/tty").ok()?)))),
        }
    }

    /// `None` leaves the batch pending.
    pub fn ask(&mut self, interrupt: &Interrupt) -> io::Result<Option<Answer>> {
        let mut decisions = Vec::new();
        for (request, config) in interrupt.action_requests.iter().zip(&interrupt.review_configs) {
            write!(anstream::stderr(), "{}", draw(request, true))?;
            let Some(decision) = self.decide(request, &config.allowed_decisions)? else {
                return Ok(None);
            };
            decisions.push(decision);
        }
        Ok(Some(Answer { decisions, id: Some(interrupt.id.clone()) }))
    }

    fn decide(
        &mut self,
        request: &ActionRequest,
        allowed: &[DecisionKind],
    ) -> io::Result<Option<Decision>> {
        let mut menu: Vec<_> = allowed.iter().map(|&kind| choice(kind).0).collect();
        let offers_always = request.always == Some(Always::Offered);
        if offers_always {
            menu.insert(1, "approve and al[w]ays allow");
        }
        loop {
            let Some(typed) = self.line(&format!("{}, or [l]ater?", menu.join(", ")))? else {
                return Ok(None);
            };
            let typed = typed.to_lowercase();
            let chosen = allowed.iter().find(|&&kind| choice(kind).1.contains(&&*typed));
            return Ok(match chosen {
                None if matches!(&*typed, "l" | "later") => None,
                None if offers_always && matches!(&*typed, "w" | "always") => {
                    Some(Decision::ApproveAlways)
                }
                None => continue,
                Some(DecisionKind::Approve) => Some(Decision::Approve),
                Some(DecisionKind::Reject) => self.line("Why (optional):")?.map(|why| {
                    Decision::Reject { message: Some(why).filter(|why| !why.is_empty()) }
                }),
                Some(DecisionKind::Respond) => {
                    self.line("The result to give:")?.map(|message| Decision::Respond { message })
                }
                Some(DecisionKind::Edit) => {
                    let json = self.line("The arguments to change, as JSON:")?;
                    match json.map(|json| edited(request, &json)).transpose() {
                        Ok(decision) => decision,
                        Err(error) => {
                            writeln!(io::stderr(), "That is not a JSON object: {error}")?;
                            continue;
                        }
                    }
                }
            });
        }
    }

    fn line(&mut self, question: &str) -> io::Result<Option<String>> {
        write!(anstream::stderr(), "{} ", Painted(HEADING, question))?;
        let mut typed = String::new();
        Ok((self.0.read_line(&mut typed)? > 0).then(|| typed.trim().into()))
    }
}

fn edited(request: &ActionRequest, changes: &str) -> serde_json::Result<Decision> {
    let mut edited_action = ToolCall::new(&request.name, request.args.clone());
    extend(&mut edited_action.args, serde_json::Value::Object(serde_json::from_str(changes)?));
    Ok(Decision::Edit { edited_action })
}

/// How the menu shows a decision, and what selects it.
fn choice(kind: DecisionKind) -> (&'static str, &'static [&'static str]) {
    match kind {
        DecisionKind::Approve => ("[a]pprove", &["a", "approve", "y", "yes"]),
        DecisionKind::Edit => ("[e]dit", &["e", "edit"]),
        DecisionKind::Reject => ("[r]eject", &["r", "reject", "n", "no"]),
        DecisionKind::Respond => ("re[s]pond", &["s", "respond"]),
    }
}

pub fn draw_all(checkpoints: &[leashfs::Result<Checkpoint>], in_colour: bool) -> String {
    let drawn = checkpoints.iter().map(|stored| match stored {
        Ok(checkpoint) => draw_thread(checkpoint, in_colour),
        Err(error) => format!("error: {}\n", printable(&error.to_string())),
    });
    let text = drawn.collect::<Vec<_>>().join("\n");
    if text.is_empty() { "Nothing is pending.".into() } else { text.trim_end().into() }
}

fn draw_thread(Checkpoint { plan, thread, status, since }: &Checkpoint, in_colour: bool) -> String {
    let agent =
        plan.agent().map_or(String::new(), |it| format!(" of the agent `{}`", printable(it)));
    let mut text = format!("Thread `{}`{agent}, since {since:.0}\n", printable(thread));
    if *status == Status::Pending {
        text.extend(plan.interrupt().action_requests.iter().map(|it| draw(it, in_colour)));
    } else {
        text += "A resume is running, or was killed:\n";
        text.extend(plan.outcomes().map(|(tool, it)| format!("  {}: {it}\n", printable(tool))));
    }
    text
}

pub fn draw(request: &ActionRequest, in_colour: bool) -> String {
    let paint = |style: Style, text: &str| {
        Painted(if in_colour { style } else { Style::new() }, printable(text)).to_string()
    };
    let row = |style: Style, text: &str| format!("  │ {}\n", paint(style, text));
    let mut text = paint(HEADING, &request.description) + "\n";
    let has_diff = request.preview.as_ref().is_some_and(|preview| preview.starts_with("--- "));
    match request.args.as_object() {
        Some(arguments) => {
            let shown = arguments
                .iter()
                .filter(|(name, _)| !(has_diff && PREVIEWED.contains(&name.as_str())));
            text.extend(shown.map(|(name, value)| row(Style::new(), &format!("{name}: {value}"))));
        }
        None => text += &row(Style::new(), &request.args.to_string()),
    }
    match &request.preview {
        None => text.extend(
            touched(request).iter().map(|path| row(Style::new(), &format!("touches {path}"))),
        ),
        Some(preview) => {
            text.extend(preview.split_terminator('\n').map(|line| row(style_of(line), line)))
        }
    }
    text + &about_always(request).map_or(String::new(), |notice| notice + "\n")
}

/// A command's approval is of its scopes, and names no path.
pub fn touched(request: &ActionRequest) -> &[VPath] {
    if request.name == "execute" { &[] } else { &request.guarded }
}

pub fn about_always(request: &ActionRequest) -> Option<String> {
    let scopes = Vec::from_iter(request.scopes.iter().map(ToString::to_string)).join(", ");
    request.always.as_ref().map(|always| match always {
        Always::Offered => format!("\"Always\" would allow {scopes} in this project from now on."),
        Always::NotOffered(why) => format!("\"Always\" is not offered: {}.", printable(why)),
    })
}

/// The colour of one line of a diff.
pub fn style_of(line: &str) -> Style {
    let colour = match line.chars().next() {
        Some('+') => Some(AnsiColor::Green),
        Some('-') => Some(AnsiColor::Red),
        Some('@') => Some(AnsiColor::Cyan),
        _ => None,
    };
    Style::new().fg_color(colour.map(Into::into))
}
