//! Telling the caller what nearly matched, so that the next try lands.

use memchr::memmem;

use crate::{Error, ErrorKind, name::appearance};

/// The characters shown of a line.
const SHOWN_CHARS: usize = 200;

pub(super) fn line_number(text: &[u8], at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..at]).count() + 1
}

pub(super) fn explain(file: &[u8], old: &[u8]) -> Error {
    let (text, old) = (String::from_utf8_lossy(file), String::from_utf8_lossy(old));
    let hint = missing_newline(&text, &old)
        .or_else(|| undecodable(file, &old))
        .or_else(|| alike(&text, &old, "tabs and spaces", without_blanks))
        .or_else(|| {
            alike(&text, &old, "letter case or look-alike characters", |text| {
                without_blanks(&appearance(text))
            })
        })
        .or_else(|| diverging(&text, &old))
        .unwrap_or_else(|| "read the file again, and copy the text without line numbers".into());
    Error::new(ErrorKind::NoMatch, format!("old_string is not in the file; {hint}"))
}

fn missing_newline(text: &str, old: &str) -> Option<String> {
    let bare = old.strip_suffix('\n').filter(|bare| !bare.is_empty())?;
    text.ends_with(bare)
        .then(|| "it ends in a newline, and the file has no final newline; leave that out".into())
}

fn undecodable(file: &[u8], old: &str) -> Option<String> {
    (!old.is_ascii() && str::from_utf8(file).is_err())
        .then(|| "the file is not UTF-8; give its `encoding`".into())
}

fn without_blanks(text: &str) -> String {
    text.replace([' ', '\t'], "")
}

/// Finds `old` with both texts simplified in a way that keeps their lines.
fn alike(text: &str, old: &str, difference: &str, simplify: fn(&str) -> String) -> Option<String> {
    let (simple_text, simple_old) = (simplify(text), simplify(old));
    let at = memmem::find(simple_text.as_bytes(), simple_old.as_bytes())
        .filter(|_| !simple_old.trim().is_empty())?;
    let mut lines = numbered(text)
        .skip(line_number(simple_text.as_bytes(), at) - 1)
        .zip(old.split('\n'))
        .peekable();
    let first = *lines.peek()?;
    let last = old.matches('\n').count() + first.0.0;
    let differs = |((number, line), wanted): &((usize, &str), &str)| match *number {
        number if number == first.0.0 && number == last => true,
        number if number == first.0.0 => !line.ends_with(wanted),
        number if number == last => !line.starts_with(wanted),
        _ => line != wanted,
    };
    let ((number, line), _) = lines.find(differs).unwrap_or(first);
    Some(format!("it differs only in {difference} from line {number}: {}", shown(line)))
}

/// Finds where the text stops following `old`, from the first of its lines that is not blank.
fn diverging(text: &str, old: &str) -> Option<String> {
    let mut wanted = old.split('\n').map(str::trim).skip_while(|line| line.is_empty());
    let (first, mut lines) = (wanted.next()?, numbered(text));
    let (start, _) = lines.find(|(_, line)| line.contains(first))?;
    let ((number, line), _) =
        lines.zip(wanted).find(|((_, line), wanted)| line.trim() != *wanted)?;
    Some(format!("it starts like line {start}, but line {number} is: {}", shown(line)))
}

fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.split('\n'))
}

fn shown(line: &str) -> String {
    match line.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{:?}…", &line[..end]),
        None => format!("{line:?}"),
    }
}
