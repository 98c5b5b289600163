use super::*;

fn hits(pattern: &Pattern, path: &str) -> bool {
    pattern.matches(&VPath::parse(path).unwrap(), path.ends_with('/'))
}

#[test]
fn exact_patterns_match_what_they_say() {
    for (pattern, path, expected) in [
        ("/*", "/.env", true),
        ("/*", "/a/b", false),
        ("/?", "/é", true),
        ("/[!a]", "/é", true),
        ("/[]a]", "/]", true),
        ("/a/**", "/a/", true),
        ("/a/**", "/a", false),
        ("/a/**", "/a/new\nline", true),
        ("/a/**/b", "/a/b", true),
        ("/a/{**,x}", "/a/b/c", true),
        ("/a{,.{c,h}}", "/a", true),
        ("/a{,.{c,h}}", "/a.h", true),
        ("/{{name}}", "/{{name}}", true),
        ("//a/./b/", "/a/b", true),
        ("/a", "/a/b", false),
        ("/[id]", "/[id]", false),
        (r"/\[id\]", "/[id]", true),
    ] {
        assert_eq!(hits(&Pattern::exact(pattern).unwrap(), path), expected, "{pattern} on {path}");
    }
}

#[test]
fn covering_patterns_match_subtrees_and_their_own_brackets() {
    for (pattern, path, expected) in [
        ("/secrets", "/secrets/a/b", true),
        ("/secrets/*", "/secrets/a/b", false),
        ("/[id]/*.[ch]", "/[id]/a.c", true),
        ("/[user-id]", "/[user-id]", true),
        ("/[[...slug]]", "/[[...slug]]", true),
    ] {
        assert_eq!(
            hits(&Pattern::covering(pattern).unwrap(), path),
            expected,
            "{pattern} on {path}"
        );
    }
}

#[test]
fn folded_patterns_match_folded_paths() {
    for (pattern, path) in
        [("/CAFE\u{301}*", "/Café.txt"), ("/[A-C]", "/b"), ("/[ß]", "/SS"), ("/[ID]", "/[Id]")]
    {
        assert!(
            hits(&Pattern::covering(pattern).unwrap().folded(), &fold(path)),
            "{pattern} on {path}"
        );
    }
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    for (pattern, cause) in [
        ("./.env", "must start with `/`"),
        ("{/a,b}", "must start with `/`"),
        ("/~/k", "`~`"),
        ("/a/../b", "`..`"),
        ("/a/**.key", "stand alone"),
        ("/{a, b}", "a space"),
        ("/a ", "a space"),
        ("/[a", "no `]`"),
        ("/{a,b", "no `}`"),
        ("/{1..3}", "range"),
        ("/[[:alpha:]]", "named class"),
        ("/[z-a]", "backwards"),
        (r"/secrets\key", "escapes nothing"),
        (&format!("/{}", "{a,b}".repeat(40)), "1024"),
    ] {
        let error = Pattern::exact(pattern).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn an_escaped_path_matches_itself() {
    let path = VPath::parse(r"/a*/[b]/{c,d}\!? ").unwrap();
    let pattern = Pattern::exact(&Pattern::escape(&path)).unwrap();
    assert_eq!(pattern.bases().collect::<Vec<_>>(), [path]);
}
