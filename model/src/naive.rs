//! Pattern matching by backtracking over the pattern's text. It expects well-formed patterns.

use unicode_normalization::UnicodeNormalization;

/// One spelling for all letter cases and Unicode forms.
pub fn fold(text: &str) -> String {
    caseless::default_case_fold_str(&text.nfd().collect::<String>()).nfc().collect()
}

/// A pattern, as the segments of each way to choose within its braces.
#[derive(Debug, Clone)]
pub struct Pattern {
    choices: Vec<Vec<String>>,
    brackets_match_themselves: bool,
}

impl Pattern {
    /// The pattern of an allow rule.
    pub fn exact(text: &str) -> Self {
        Self::of(expand(text))
    }

    /// The pattern of a deny or interrupt rule.
    pub fn covering(text: &str) -> Self {
        let widen = |text: String| match names(&text).last() {
            Some(&"*") => vec![text],
            _ => vec![format!("{text}/**"), text],
        };
        Self {
            brackets_match_themselves: true,
            ..Self::of(expand(text).into_iter().flat_map(widen))
        }
    }

    /// The pattern of a search.
    pub fn glob(text: &str) -> Self {
        let anchor = |text: String| if text.contains('/') { text } else { format!("**/{text}") };
        Self { brackets_match_themselves: true, ..Self::of(expand(text).into_iter().map(anchor)) }
    }

    fn of(texts: impl IntoIterator<Item = String>) -> Self {
        let split = |text: String| names(&text).into_iter().map(String::from).collect();
        Self { choices: texts.into_iter().map(split).collect(), brackets_match_themselves: false }
    }

    /// Whether it matches `path`.
    pub fn matches(&self, path: &str, is_directory: bool) -> bool {
        self.choices.iter().any(|segments| self.fits(segments, &names(path), is_directory))
    }

    /// Whether it could match something below `dir`.
    pub fn matches_some_below(&self, dir: &str) -> bool {
        self.choices.iter().any(|segments| {
            (0..segments.len()).any(|next| {
                let reached = next + usize::from(segments[next] == "**");
                self.fits(&segments[..reached], &names(dir), true)
            })
        })
    }

    /// Whether it matches all below `dir`, by ending in `**` or `**/*`.
    pub fn matches_all_below(&self, dir: &str) -> bool {
        self.choices.iter().any(|segments| {
            let head = segments.strip_suffix(&["*".into()]).unwrap_or(segments);
            head.ends_with(&["**".into()]) && self.fits(head, &names(dir), true)
        })
    }

    /// Whether it starts by spelling out `path`, with no wildcard.
    pub fn spells(&self, path: &str) -> bool {
        let is_plain =
            |segment: &&String| !tokens(segment).any(|it| it.starts_with(['*', '?', '[']));
        self.choices.iter().any(|segments| {
            let mut plain = segments.iter().take_while(is_plain);
            names(path).iter().all(|name| plain.next().is_some_and(|it| self.fits_name(it, name)))
        })
    }

    fn fits(&self, segments: &[String], names: &[&str], is_directory: bool) -> bool {
        match (segments, names) {
            ([], _) => names.is_empty(),
            ([last], _) if last == "**" => is_directory || !names.is_empty(),
            ([first, rest @ ..], _) if first == "**" => {
                (0..=names.len()).any(|skip| self.fits(rest, &names[skip..], is_directory))
            }
            ([first, rest @ ..], [name, below @ ..]) => {
                self.fits_name(first, name) && self.fits(rest, below, is_directory)
            }
            (_, []) => false,
        }
    }

    fn fits_name(&self, pattern: &str, name: &str) -> bool {
        let Some(token) = tokens(pattern).next() else { return name.is_empty() };
        let rest = &pattern[token.len()..];
        let one = |accepts: &dyn Fn(char) -> bool, rest| {
            name.strip_prefix(accepts).is_some_and(|name| self.fits_name(rest, name))
        };
        match token {
            "*" => self.fits_name(rest, name) || one(&|_| true, pattern),
            "?" => one(&|_| true, rest),
            _ if token.starts_with('[') => {
                one(&|c| is_in_class(&token[1..token.len() - 1], c), rest)
                    || self.brackets_match_themselves
                        && name.strip_prefix(token).is_some_and(|name| self.fits_name(rest, name))
            }
            _ => one(&|c| token.ends_with(c), rest),
        }
    }
}

fn is_in_class(class: &str, c: char) -> bool {
    fn lists(members: &[char], c: char) -> bool {
        match members {
            [] => false,
            [first, '-', last, rest @ ..] => (*first..=*last).contains(&c) || lists(rest, c),
            [member, rest @ ..] => *member == c || lists(rest, c),
        }
    }
    match &Vec::from_iter(class.nfc())[..] {
        ['!' | '^', members @ ..] => !lists(members, c),
        members => lists(members, c),
    }
}

/// Expands the first braces to close that have a comma. Other braces are plain text.
fn expand(text: &str) -> Vec<String> {
    let tokens = Vec::from_iter(tokens(text));
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        match (token, open.last_mut()) {
            ("{", _) => open.push(vec![at]),
            (",", Some(cuts)) => cuts.push(at),
            ("}", Some(cuts)) if cuts.len() > 1 => {
                cuts.push(at);
                let (before, after) = (&tokens[..cuts[0]], &tokens[at + 1..]);
                let choose = |cut: &[usize]| [before, &tokens[cut[0] + 1..cut[1]], after].concat();
                return cuts.windows(2).flat_map(|cut| expand(&choose(cut).concat())).collect();
            }
            ("}", _) => _ = open.pop(),
            _ => {}
        }
    }
    vec![text.into()]
}

/// Each is a character, an escape or a class. A class ends at the first `]` after its first member.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut chars = text.char_indices();
        let (at, last) = match chars.next()? {
            (_, '\\') => chars.next()?,
            (_, '[') => {
                let first_member = 1 + usize::from(text[1..].starts_with(['!', '^']));
                chars.skip(first_member).find(|&(_, c)| c == ']')?
            }
            first => first,
        };
        let token;
        (token, text) = text.split_at(at + last.len_utf8());
        Some(token)
    })
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !["", "."].contains(name)).collect()
}
