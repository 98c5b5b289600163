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
        let is_plain = |segment: &&String| !segment.replace(r"\[", "").contains(['*', '?', '[']);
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
        let Some((token, rest)) = split_first(pattern) else { return name.is_empty() };
        let one = |accepts: &dyn Fn(char) -> bool, rest| {
            split_first(name).is_some_and(|(c, name)| accepts(c) && self.fits_name(rest, name))
        };
        match token {
            '*' => self.fits_name(rest, name) || one(&|_| true, pattern),
            '?' => one(&|_| true, rest),
            '\\' => one(&|c| rest.starts_with(c), &rest[1..]),
            '[' => {
                let (class, rest) = rest.split_once(']').unwrap();
                let after_itself = name.strip_prefix(&format!("[{class}]"));
                one(&|c| is_in_class(class, c), rest)
                    || self.brackets_match_themselves
                        && after_itself.is_some_and(|name| self.fits_name(rest, name))
            }
            _ => one(&|c| c == token, rest),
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
    match &Vec::from_iter(class.chars())[..] {
        ['!' | '^', members @ ..] => !lists(members, c),
        members => lists(members, c),
    }
}

/// Expands the innermost braces first.
fn expand(text: &str) -> Vec<String> {
    let Some((before, rest)) = text.rsplit_once('{') else { return vec![text.into()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty()).collect()
}

fn split_first(text: &str) -> Option<(char, &str)> {
    text.chars().next().map(|c| (c, &text[c.len_utf8()..]))
}
