//! What a tool returns: a typed outcome, and its text for the model.

use std::fmt::{self, Write};

use leashfs_backends::{
    Executed, Kind, Metadata, VPath,
    ops::{
        Content, Copied, Deleted, Edited, Entry, Excerpt, FileMatches, Line, Made, Moved, Position,
        Results, Written,
    },
    printable,
};
use serde::Serialize;

use crate::Image;

/// The part of a budget that is kept for notices.
pub(crate) const NOTICE_BYTES: usize = 2000;
/// How many unreadable places a reply names, and the bytes that it gives to each.
const NAMED_GAPS: usize = 4;
const GAP_BYTES: usize = 350;
const MORE: &str = "There are more results; narrow the search, or raise max_count if it has one.";

/// The typed result of a tool call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    /// Of `ls`.
    Listed(Results<Entry>),
    /// Of `read_file`.
    Read(Content),
    /// Of `read_file`, where images are shown.
    Image(Image),
    /// Of `write_file`.
    Written(Written),
    /// Of `edit_file` and `multi_edit`.
    Edited(Edited),
    /// Of `delete`.
    Deleted(Deleted),
    /// Of `mkdir`.
    Made(Made),
    /// Of `copy`.
    Copied(Copied),
    /// Of `move`.
    Moved(Moved),
    /// Of `execute`.
    Executed(Executed),
    /// Of `glob`.
    Found(Results<VPath>),
    /// Of `grep`.
    Matched(Results<FileMatches>),
    /// Of a framework's own tool, or of a person who answered in a tool's place.
    Text {
        /// What the model gets.
        text: String,
    },
}

/// A call that succeeded. Its `Display` is the text for the model, within the toolbox's budget.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// The typed result.
    pub outcome: Outcome,
    pub(crate) budget: usize,
}

/// One line of a reply.
#[derive(Debug, Clone, Copy)]
pub enum Row<'a> {
    /// An entry of a directory.
    Entry(&'a Entry),
    /// A file that was found.
    Path(&'a VPath),
    /// A file, and how many of its lines match.
    Count(&'a VPath, u64),
    /// A line that grep found.
    Match(&'a VPath, &'a Line),
    /// A line of the file that was read, and its number.
    Line(u64, &'a str),
    /// A line of a diff, or of a command's output.
    Text(&'a str),
}

impl Outcome {
    /// What was listed, read or found.
    pub fn rows(&self) -> Box<dyn Iterator<Item = Row<'_>> + '_> {
        match self {
            Self::Listed(listed) => Box::new(listed.items.iter().map(Row::Entry)),
            Self::Found(found) => Box::new(found.items.iter().map(Row::Path)),
            Self::Matched(matched) => Box::new(matched.items.iter().flat_map(|file| {
                let summary =
                    file.count.map_or(Row::Path(&file.path), |count| Row::Count(&file.path, count));
                file.lines
                    .iter()
                    .map(|line| Row::Match(&file.path, line))
                    .chain(file.lines.is_empty().then_some(summary))
            })),
            Self::Read(Content::Text(text)) => Box::new(
                (text.start.offset + 1..)
                    .zip(text.lines.iter())
                    .map(|(number, line)| Row::Line(number, line)),
            ),
            Self::Edited(Edited { diff: Some(diff), .. }) => Box::new(diff.lines().map(Row::Text)),
            Self::Executed(executed) => Box::new(executed.output.lines().map(Row::Text)),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// The sentences that go with the rows: what was done, what is missing, and how to go on.
    pub fn notices(&self) -> Vec<String> {
        match self {
            Self::Listed(listed) => shortfalls(listed, "The directory is empty."),
            Self::Found(found) => shortfalls(found, "No files match."),
            Self::Matched(matched) => shortfalls(matched, "No matches."),
            Self::Text { text } => vec![text.clone()],
            Self::Executed(executed) => ending(executed),
            Self::Read(Content::Text(text)) => extent(text),
            Self::Read(Content::Binary { media_type: "application/octet-stream", size }) => {
                vec![format!(
                    "A binary file of {}. If it is UTF-16 without a BOM, give `encoding`.",
                    count(*size, "byte")
                )]
            }
            Self::Read(Content::Binary { media_type, size }) => {
                vec![format!("A binary file ({media_type}) of {}.", count(*size, "byte"))]
            }
            Self::Image(Image { media_type, size, .. }) => {
                vec![format!("An image ({media_type}) of {}.", count(*size, "byte"))]
            }
            Self::Written(Written { path, size }) => {
                vec![format!("Wrote {} to {path}.", count(*size, "byte"))]
            }
            Self::Edited(Edited { path, diff: Some(_), .. }) => {
                vec![format!("A dry run: {path} was not changed.")]
            }
            Self::Made(Made { path, created: true }) => vec![format!("Created {path}.")],
            Self::Made(Made { path, created: false }) => vec![format!("{path} exists already.")],
            Self::Moved(Moved { source, destination, entries }) => {
                vec![carried("Moved", source, destination, *entries)]
            }
            Self::Copied(Copied { source, destination, entries, left_out }) => {
                [carried("Copied", source, destination, *entries)]
                    .into_iter()
                    .chain(omission(left_out))
                    .collect()
            }
            Self::Edited(Edited { path, replacements: None, .. }) => {
                vec![format!("Edited {path}.")]
            }
            Self::Edited(Edited { path, replacements: Some(made), .. }) => {
                vec![format!("Replaced {} in {path}.", count(*made as u64, "occurrence"))]
            }
            Self::Deleted(Deleted { path, entries: 1 }) => vec![format!("Deleted {path}.")],
            Self::Deleted(Deleted { path, entries }) => {
                vec![format!("Deleted {path} with all in it: {entries} entries.")]
            }
        }
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn ending(executed: &Executed) -> Vec<String> {
    let ending = executed.exit_code.map_or(
        "Time ran out, so the command and all that it started were ended.".into(),
        |code| format!("Exit status {code}."),
    );
    let limits = [(executed.read_only, "write-in-cwd"), (executed.offline, "network")];
    let lacked =
        Vec::from_iter(limits.into_iter().filter_map(|(holds, scope)| holds.then_some(scope)));
    let hint = (executed.exit_code != Some(0) && !lacked.is_empty()).then(|| {
        format!(
            "It ran without {}; if that is why it failed, declare what it needs in side_effects.",
            lacked.join(" and ")
        )
    });
    [ending].into_iter().chain(hint).collect()
}

fn carried(verb: &str, source: &VPath, destination: &VPath, entries: usize) -> String {
    let extent = if entries == 1 { String::new() } else { format!(": {entries} entries") };
    format!("{verb} {source} to {destination}{extent}.")
}

fn omission(left_out: &[VPath]) -> Option<String> {
    let (first, others) = left_out.split_first()?;
    let others =
        if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    Some(format!("Links, pipes, sockets and devices were left out: {first}{others}."))
}

fn shortfalls<T>(results: &Results<T>, when_empty: &str) -> Vec<String> {
    let mut notices = Vec::new();
    let mut note = |applies: bool, notice: &str| notices.extend(applies.then(|| notice.into()));
    note(results.items.is_empty() && results.is_complete(), when_empty);
    note(
        results.skipped_ignored,
        "Entries that .gitignore names were skipped; set include_ignored to search them too.",
    );
    note(results.truncated, MORE);
    note(results.timed_out, "Time ran out, so results may be missing anywhere; narrow the search.");
    for gap in results.gaps.iter().take(NAMED_GAPS) {
        note(true, &clip(format!("Could not read {}: {}.", gap.path, gap.reason), GAP_BYTES));
    }
    let unnamed = results.gaps.len().saturating_sub(NAMED_GAPS);
    note(unnamed > 0, &format!("Could not read {} either.", count(unnamed as u64, "other place")));
    notices
}

fn extent(text: &Excerpt) -> Vec<String> {
    let (first, last) = (text.start.offset + 1, text.start.offset + text.lines.len() as u64);
    let extent = match text.next {
        None if text.lines.is_empty() && text.start == Position::default() => {
            "The file is empty.".into()
        }
        None if text.lines.is_empty() => "The file ends here.".into(),
        None => format!("Lines {first}-{last} of {last}."),
        Some(Position { offset, column: 0 }) => {
            format!("Lines {first}-{last}; more follow. Continue with offset={offset}.")
        }
        Some(Position { offset, column }) => {
            format!("Part of line {last}. Continue with offset={offset} and column={column}.")
        }
    };
    let undecodable =
        "Some bytes did not decode and show as \u{fffd}; give the file's `encoding` to see them.";
    [extent].into_iter().chain(text.undecodable.then(|| undecodable.into())).collect()
}

/// Cuts the middle out of a text that is too long.
pub(crate) fn clip(text: String, bytes: usize) -> String {
    if text.len() <= bytes {
        return text;
    }
    let half = (bytes - '…'.len_utf8()) / 2;
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(half)],
        &text[text.ceil_char_boundary(text.len() - half)..]
    )
}

impl Row<'_> {
    /// Entries and lines come by the hundred, so they go without `write!` where they can.
    fn write(&self, f: &mut impl Write) -> fmt::Result {
        let mut digits = itoa::Buffer::new();
        match self {
            Self::Entry(Entry {
                path,
                metadata: Metadata { kind, size, modified, .. },
                skipped,
            }) => {
                let mark = match kind {
                    Kind::File => "",
                    Kind::Directory if *skipped => "/\tignored; name it as the path to list it",
                    Kind::Directory => "/",
                    Kind::Link => "\tlink",
                    Kind::Special => "\tpipe, socket or device",
                };
                f.write_str(&printable(path.as_str()))?;
                f.write_str(mark)?;
                if let Some(size) = size {
                    f.write_char('\t')?;
                    f.write_str(digits.format(*size))?;
                    f.write_str(" B")?;
                }
                modified.iter().try_for_each(|time| write!(f, "\t{time:.0}"))
            }
            Self::Path(path) => write!(f, "{path}"),
            Self::Text(line) => f.write_str(line),
            Self::Count(path, count) => write!(f, "{path}:{count}"),
            Self::Match(path, Line { number, text, is_match: true }) => {
                write!(f, "{path}:{number}:{text}")
            }
            Self::Match(path, Line { number, text, is_match: false }) => {
                write!(f, "{path}-{number}-{text}")
            }
            Self::Line(number, text) => {
                let number = digits.format(*number);
                f.write_str("      ".get(number.len()..).unwrap_or_default())?;
                f.write_str(number)?;
                f.write_char('\t')?;
                f.write_str(text)
            }
        }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)
    }
}

impl Reply {
    /// As `to_string`, with one copy less.
    pub(crate) fn text(&self) -> String {
        let (mut text, mut notices) = (String::new(), self.outcome.notices());
        for row in self.outcome.rows() {
            let before = text.len();
            _ = row.write(&mut text);
            text.push('\n');
            if text.len() > self.budget - NOTICE_BYTES {
                text.truncate(before);
                notices.retain(|notice| notice != MORE);
                notices.push(
                    "The reply is full, so the rest is left out; use a narrower path or pattern."
                        .into(),
                );
                break;
            }
        }
        if text.pop().is_none() {
            return clip(notices.join("\n"), self.budget);
        }
        text.extend(notices.iter().flat_map(|notice| ["\n[", notice, "]"]));
        text
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}
