/// Adds the nearest valid word to a serde message about an unknown field or variant.
///
/// ```
/// let message = leashfs_backends::with_nearest_word("unknown variant `dney`, expected `allow` or `deny`");
/// assert!(message.ends_with("did you mean `deny`?"));
/// ```
pub fn with_nearest_word(message: &str) -> String {
    let Some((unknown, valid)) =
        message.strip_prefix("unknown ").and_then(|rest| rest.rsplit_once("`, expected "))
    else {
        return message.into();
    };
    let typed: String = unknown
        .chars()
        .skip_while(|&c| c != '`')
        .skip(1)
        .take(64)
        .flat_map(char::to_lowercase)
        .collect();
    let likeness = |word: &str| {
        f64::from(word.contains(&typed) || typed.contains(word))
            + strsim::jaro_winkler(word, &typed)
    };
    match valid.split('`').skip(1).step_by(2).max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        // A far guess could steer someone who wrote `ask` to `allow`.
        Some(nearest) if typed.is_empty() || likeness(nearest) < 0.7 => message.into(),
        Some(nearest) => format!("{message}; did you mean `{nearest}`?"),
        None => message.into(),
    }
}
