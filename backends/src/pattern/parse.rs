//! From the text of one alternative to its segments.

use unicode_normalization::UnicodeNormalization;

use super::{Class, Segment, Token};

pub(super) fn is_special(c: char) -> bool {
    r"*?[]{},! \".contains(c)
}

pub(super) fn segments(text: &str, literal_brackets: bool) -> Result<Vec<Segment>, String> {
    let mut segments = Vec::new();
    for name in text.split('/') {
        match name {
            "" | "." => {}
            ".." => return Err("has a `..` segment; spell the path from the root".into()),
            "**" if segments.last() == Some(&Segment::Deep) => {}
            "**" => segments.push(Segment::Deep),
            _ => segments.push(Segment::Name(tokens(name, literal_brackets)?)),
        }
    }
    Ok(segments)
}

fn tokens(mut rest: &str, literal_brackets: bool) -> Result<Vec<Token>, &'static str> {
    let mut tokens = Vec::new();
    while let Some(c) = rest.chars().next() {
        let (token, length) = match c {
            '\0' => return Err("holds a NUL character"),
            '*' if rest.starts_with("**") => {
                return Err(
                    "has `**` inside a name; it must stand alone between slashes, as in **/*.rs",
                );
            }
            '*' => (Token::Star, 1),
            '?' => (
                Token::Class(Class { negated: true, ranges: Vec::new(), spellings: Vec::new() }),
                1,
            ),
            '[' => {
                let length = class_length(rest)?;
                (Token::Class(class(&rest[..length], literal_brackets)?), length)
            }
            '\\' => match rest[1..].chars().next() {
                Some(escaped) if is_special(escaped) => (Token::Char(escaped), 2),
                _ => return Err("has a `\\` that escapes nothing; separate names with `/`"),
            },
            _ => (Token::Char(c), c.len_utf8()),
        };
        tokens.push(token);
        rest = &rest[length..];
    }
    Ok(tokens)
}

/// The bytes from the `[` that starts `text` through its `]`. A `]` in first place is a member.
pub(super) fn class_length(text: &str) -> Result<usize, &'static str> {
    let first = if text[1..].starts_with(['!', '^']) { 2 } else { 1 };
    let in_name = text.char_indices().take_while(|&(_, c)| c != '/');
    let end = in_name.skip(first + 1).find(|&(_, c)| c == ']');
    end.map(|(at, _)| at + 1)
        .ok_or("has a `[` with no `]` in the same name; write `\\[` for the character itself")
}

fn class(text: &str, literal_brackets: bool) -> Result<Class, &'static str> {
    let body = &text[1..text.len() - 1];
    if body.contains("[:") || body.contains('\\') {
        return Err("has a named class or a `\\` in brackets; list the characters, as in [a-z0-9]");
    }
    let negated = body.starts_with(['!', '^']);
    let members: Vec<char> = body.nfc().skip(negated.into()).collect();
    let (mut ranges, mut rest) = (Vec::new(), members.as_slice());
    while let [first, '-', last, after @ ..] | [first @ last, after @ ..] = rest {
        if first <= last {
            ranges.push((*first, *last));
        } else if !literal_brackets {
            return Err(
                "has a range that runs backwards; for a name such as [user-id], write \\[user-id\\]",
            );
        }
        rest = after;
    }
    Ok(Class {
        negated,
        ranges,
        spellings: literal_brackets.then(|| text.to_owned()).into_iter().collect(),
    })
}
