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
        ("/[!]]", "/a", true),
        ("/[!]]", "/]", false),
        ("/[!a]", "/!", true),
        ("/[a-c]", "/b", true),
        ("/[a-c]", "/-", false),
        ("/[a]", "/]", false),
        ("/*[0-9]", "/ab1", true),
        ("/*.rs", "/a.r.rs", true),
        ("/ab", "/axb", false),
        ("/**/**/a", "/a", true),
        (r"/a\ ", "/a ", true),
        ("/a {b,c}", "/a b", true),
        ("/{a}", "/{a}", true),
        ("/{a..b,c}", "/a..b", true),
        (r"/{a\,b,c}", "/a,b", true),
        (r"/a\{", "/a{", true),
        ("/{[,}],b}", "/}", true),
        ("/x{[a],b}", "/xb", true),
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
        ("/a/**", "/a", false),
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
        ("/x{a ,b}y", "a space"),
        ("/a\0", "NUL"),
        ("/[a/b]", "no `]`"),
        ("/a}", "no `{`"),
        (r"/[a\]]", "in brackets"),
        ("", "from 1 to 4096"),
        (&"/".repeat(4097), "from 1 to 4096"),
        (&format!("/{{{}}}", ",".repeat(1024)), "1024"),
        (&format!("/{{a,{{{}}}}}", ",".repeat(1023)), "1024"),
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

#[test]
fn a_pattern_may_reach_its_limits() {
    let longest = "/".repeat(limits::PATH_BYTES);
    assert_eq!(Pattern::exact(&longest).unwrap().as_str(), longest);
    let widest = Pattern::exact(&format!("/{}", "{a,b}".repeat(10))).unwrap();
    assert_eq!(widest.alternatives().len(), limits::BRACE_ALTERNATIVES);
}

#[test]
fn braces_expand_once_each_and_in_order() {
    let pattern = Pattern::exact("/{a,{b,c}}/{x,y}/*/z").unwrap();
    let bases: Vec<_> = pattern.bases().map(|base| base.to_string()).collect();
    assert_eq!(bases, ["/a/x", "/a/y", "/b/x", "/b/y", "/c/x", "/c/y"]);
}

#[test]
fn a_glob_without_a_slash_matches_at_any_depth() {
    assert!(hits(&Pattern::glob("*.rs").unwrap(), "/src/main.rs"));
    assert!(!hits(&Pattern::glob("src/*.rs").unwrap(), "/a/src/main.rs"));
}

#[test]
fn folding_keeps_what_a_class_leaves_out() {
    assert!(!hits(&Pattern::exact("/[!É]").unwrap().folded(), "/é"));
}

#[test]
fn a_set_says_what_could_match_below_a_directory() {
    for (pattern, some, all) in [
        ("/a", false, false),
        ("/b/**", false, false),
        ("/a/b", true, false),
        ("/a/*", true, false),
        ("/a/**/b", true, false),
        ("/a/**/*/*", true, false),
        ("/a/**", true, true),
        ("/a/**/**", true, true),
        ("/a/**/*", true, true),
        ("/**", true, true),
    ] {
        let set = PatternSet::from_iter([(&Pattern::exact(pattern).unwrap(), true)]);
        let cursor = set.step(&set.root(), "a");
        assert_eq!((set.some_below(&cursor), set.all_below(&cursor)), (some, all), "{pattern}");
    }
}

#[test]
fn patterns_in_one_set_do_not_disturb_each_other() {
    let texts = ["/c", "/a", "/d", "/b", "/[ab]x", "/[cd]y", "/[ab]z", "/*.c", "/**/e"];
    let patterns = texts.map(|text| Pattern::covering(text).unwrap());
    for (marked, alone) in patterns.iter().enumerate() {
        let set: PatternSet<_> = patterns.iter().zip((0..).map(|index| index == marked)).collect();
        for name in ["a", "b", "c", "d", "e", "ax", "ay", "cx", "cy", "bz", "[ab]x", "a.c"] {
            let matched = set.matched(&set.step(&set.root(), name), false);
            assert_eq!(matched, hits(alone, name), "{alone} on {name}");
        }
    }
}

/// A matcher that tried each way to split this path would never finish.
#[test]
fn stars_do_not_multiply() {
    let pattern = Pattern::exact(&format!("{}/{}", "/**/a".repeat(20), "*a".repeat(20))).unwrap();
    assert!(hits(&pattern, &format!("{}/{}", "/a".repeat(200), "a".repeat(200))));
}
