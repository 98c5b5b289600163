//! Brace expansion, done before parsing so that `/a/{**,x}` means what it says.

use crate::limits;

const STRAY_SPACE: &str = "has a space at its edge or beside a brace or comma; drop it, or write `\\ ` if the name has it";

/// `{a, b}` would guard ` b`, and leave `b` open.
fn has_stray_space(text: &str) -> bool {
    text.starts_with(' ') || (text.ends_with(' ') && !text.ends_with("\\ "))
}

/// Expands `{a,b}`. Braces with no comma of their own are plain text, as in `{{name}}`.
pub(super) fn expand(text: &str) -> Result<Vec<String>, String> {
    let (mut done, mut pending) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = pending.pop() {
        let Some(cuts) = first_group(&text)? else {
            if has_stray_space(&text) {
                return Err(STRAY_SPACE.into());
            }
            done.push(text);
            continue;
        };
        if cuts.windows(2).any(|cut| has_stray_space(&text[cut[0] + 1..cut[1]])) {
            return Err(STRAY_SPACE.into());
        }
        let (before, after) = (&text[..cuts[0]], &text[cuts[cuts.len() - 1] + 1..]);
        pending.extend(
            cuts.windows(2).rev().map(|cut| [before, &text[cut[0] + 1..cut[1]], after].concat()),
        );
        if done.len() + pending.len() > limits::BRACE_ALTERNATIVES {
            return Err(format!(
                "expands to more than the limit of {} alternatives",
                limits::BRACE_ALTERNATIVES
            ));
        }
    }
    Ok(done)
}

/// Where the braces and commas of the leftmost group stand.
fn first_group(text: &str) -> Result<Option<Vec<usize>>, &'static str> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'\\' => at += 1,
            b'[' => at += super::parse::class_length(&text[at..])? - 1,
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            b'}' => {
                let mut cuts = open
                    .pop()
                    .ok_or("has a `}` with no `{`; write `\\}` for the character itself")?;
                cuts.push(at);
                if cuts.len() == 2 && text[cuts[0]..at].contains("..") {
                    return Err(
                        "has a range in braces; list the values, as in {1,2,3}, or use [1-3]",
                    );
                }
                if cuts.len() > 2 && first.as_ref().is_none_or(|first| cuts[0] < first[0]) {
                    first = Some(cuts);
                }
            }
            _ => {}
        }
        at += 1;
    }
    if open.is_empty() {
        Ok(first)
    } else {
        Err("has a `{` with no `}`; write `\\{` for the character itself")
    }
}
