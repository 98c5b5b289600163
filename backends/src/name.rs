//! Comparing and showing the names of entries.

use std::borrow::Cow;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// How the names of leashfs's temporary entries start.
pub(crate) const TEMPORARY_PREFIX: &str = ".leashfs-tmp-";

/// The name of the configuration that the command line finds by itself.
pub const CONFIG_FILE: &str = "leashfs.toml";
/// The name of the folder that holds Deep Code's settings.
pub const SETTINGS_FOLDER: &str = ".deepcode";

/// Gives one spelling to all letter cases and Unicode forms of `text`.
///
/// ```
/// assert_eq!(leashfs_backends::fold("CAFE\u{301}"), "café");
/// ```
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        text.nfd().default_case_fold().nfc().collect::<String>().into()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

/// Like [`fold`], but also equates what only looks the same, such as the kinds of space, quote and dash.
pub(crate) fn appearance(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        fold(text)
    } else {
        let plain = |c| match c {
            '\u{2018}' | '\u{2019}' => '\'',
            '\u{201c}' | '\u{201d}' => '"',
            '\u{2010}'..='\u{2014}' => '-',
            other => other,
        };
        fold(&text.nfkc().map(plain).collect::<String>()).into_owned().into()
    }
}

pub(crate) fn is_temporary(name: &str) -> bool {
    name.starts_with('.') && fold(name).starts_with(TEMPORARY_PREFIX)
}

/// Escapes the characters with which `text` could forge a line or steer a terminal. Tabs stay.
///
/// ```
/// assert_eq!(leashfs_backends::printable("a\nb\u{1b}[2J"), r"a\nb\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    // A fold, unlike `all`, is vectorized.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if steers(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}
