use leashfs_backends::{ErrorKind, State};

use crate::{Guard, Mode, Operation, Policy, Rule};

/// Rules such as `allow rw /a /b; deny d /c`.
fn policy(text: &str) -> Policy {
    Policy::new(text.split(';').map(|rule| {
        let words = Vec::from_iter(rule.split_whitespace());
        let mode: Mode = serde_json::from_value(words[0].into()).unwrap();
        let operations = words[1].chars().map(|it| Operation::ALL["rwd".find(it).unwrap()]);
        Rule::new(mode, operations, &words[2..]).unwrap()
    }))
}

#[track_caller]
fn assert_finds(cases: &[(&str, &str)]) {
    for (rules, expected) in cases {
        let found = policy(rules).check().into_iter().map(|it| {
            let example = it.example.map(|it| format!(" {} {}", it.operation, it.path));
            format!("{} in {}{}", it.code, it.labels[0].owner, example.unwrap_or_default())
        });
        assert_eq!(Vec::from_iter(found).join("; "), *expected, "{rules}");
        let builds = Guard::new(State::new(), policy(rules)).is_ok();
        assert_eq!(builds, !expected.contains("hole"), "{rules}");
    }
}

#[test]
fn sound_policies_get_no_finding() {
    let sound = [
        "deny rw /workspace/.env /workspace/secrets/**; allow rw /workspace/**; deny rw /**",
        "deny w /memories/** /policies/**; allow r /memories/** /policies/**;
         interrupt w /secrets/**; allow rw /workspace/**; deny rw /**",
        "allow rw /workspace/**; deny rw /**",
        "deny w /**; allow r /workspace/**; deny r /**",
        "deny w /memories/**; allow rw /repo/**; deny rw /**",
        "allow r /docs/**; deny rw /docs/**",
        "allow d /tmp/**; deny w /tmp/**",
        "allow rw /out/**; deny w /**",
        "allow r /secrets/README; deny r /secrets",
        "allow r /w/.git/**; deny r /**/.git",
        "allow r /w; deny r /w/**; deny r /**",
        "allow r /{a,b}/public/**; deny r /a/**; deny r /b/**; deny r /**",
        "allow r /**/*.md; deny r /**/.env; deny r /**",
        "interrupt w /**/*.lock; deny w /**/.env; deny w /**",
        "deny r /.env; allow r /**",
        "deny r /secrets/** /secrets",
        // The first rule matters only in the folded pass, and the second only in the exact one.
        "deny r /w/KEY; allow r /w/key /w/a; deny r /w/**",
        "allow r /a; allow r /A; deny r /**",
    ];
    assert_finds(&sound.map(|rules| (rules, "")));
}

#[test]
fn holes() {
    assert_finds(&[
        ("allow rw /w/**; deny rw /w/.env", "hole in rule 2 read /w/.env"),
        ("allow rw /w/**; deny rw /**/.env; deny rw /**", "hole in rule 2 read /w/.env"),
        ("allow r /w/*; deny r /w/*.pem", "hole in rule 2 read /w/a.pem"),
        ("allow r /**; deny rw /secrets/**", "hole in rule 2 read /secrets/a"),
        ("allow d /w/**; deny w /w/keep", "hole in rule 2 delete /w/keep"),
        ("allow r /a /b; deny r /{a,b}", "hole in rule 2 read /a"),
        ("allow r /**/a*; deny r /**/a", "hole in rule 2 read /a"),
        ("allow r /[xy]; deny r /[xy]", "hole in rule 2 read /x"),
        ("allow w /w/**; interrupt w /w/É*", "hole in rule 2 write /w/É"),
        ("interrupt r /w.d; deny r /w.d/key", "hole in rule 2 read /w.d/key"),
        ("allow r /w/**; deny r /etc /w/.env", "hole in rule 2 read /w/.env"),
        // The highest rule is named, because a move above any other would leave a hole.
        ("allow w /w/**; allow r /w/**; deny rw /w/.env", "hole in rule 3 write /w/.env"),
        ("allow r /**; deny r /e\u{301}", "hole in rule 2 read /e\u{301}"),
    ]);
}

#[test]
fn warnings() {
    assert_finds(&[
        ("allow r /w/**; deny r /**/.env", "overlap in rule 2 read /w/.env"),
        ("allow r /**/*.md; deny r /secrets", "overlap in rule 2 read /secrets/a.md"),
        ("allow r /s/**; deny r /s", "overlap in rule 2 read /s"),
        // The second rule is not useless: a letter can be two characters until it is folded.
        (
            "allow d /?/?; deny d /A; deny w /a",
            "overlap in rule 2 delete /A/a; overlap in rule 3 delete /a/a",
        ),
        ("deny r /a; deny r /a", "useless in rule 2 read /a"),
        ("deny r /a; deny r /A", "useless in rule 2 read /A"),
        ("deny r /a/x; deny r /a/**", "useless in rule 1 read /a/x"),
        ("deny r /**; allow r /w/**", "useless in rule 2 read /w/a"),
        ("deny w /a; deny d /a", "useless in rule 2 delete /a"),
        ("allow r /w/a; allow r /w/**; deny r /**", "useless in rule 1 read /w/a"),
        ("deny r /w/k; allow r /w/**; deny r /w/k; deny r /**", "useless in rule 3 read /w/k"),
        ("deny r /w/k; allow r /w/**; allow r /x/**", "no-closing-deny in rule 2 read /a"),
        ("allow rw /w/**; deny r /**", "no-closing-deny in rule 1 write /a"),
        ("allow r /w/**; allow w /w/**; deny r /**", "no-closing-deny in rule 2 write /a"),
        ("allow r /a.md; deny r /*", "no-closing-deny in rule 1 read /a/a"),
    ]);
}

#[test]
fn a_name_with_a_dot_is_checked_as_a_folder_once_it_is_known_to_be_one() {
    let policy = policy("allow r /**/*.json; deny r /**/{.env,.aws,*.d}; deny r /**");
    let examples = |folder: &str| {
        let found = policy.check_with_folders(&[folder.parse().unwrap()]);
        Vec::from_iter(
            found.iter().map(|it| format!("{} {}", it.code, it.example.as_ref().unwrap().path)),
        )
    };
    assert_eq!(examples("/w/.aws"), ["overlap /.aws/a.json"]);
    assert_eq!(examples("/keys.d"), ["overlap /a.d/a.json"]);
    assert_eq!(examples("/w"), [""; 0]);
}

#[test]
fn a_guard_is_built_on_a_hole_only_on_request() {
    let holed = || policy("allow rw /w/**; deny rw /**/.env; deny rw /**");
    let error = Guard::new(State::new(), holed()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::InvalidConfig);
    assert_eq!(
        error.to_string(),
        "the rules have a hole: `/**/.env` of rule 2 has no effect on read, because rule 1 comes \
         first (rule 2 has `/**/.env`, rule 1 has `/w/**`): reading /w/.env is allowed; move rule 2 \
         above rule 1"
    );
    assert!(Guard::builder(State::new()).policy(holed()).allow_holes().build().is_ok());
}

#[test]
fn the_fix_for_one_pattern_of_several_need_not_move_the_others() {
    let hole = policy("allow r /w/**; deny r /w/.env /**").hole().unwrap();
    assert_eq!(hole.help, "move rule 2 above rule 1, or only `/w/.env` as a rule of its own");
}

#[test]
fn a_tangle_is_reported_and_builds_but_hides_no_hole() {
    let name = format!("*a{}", "?".repeat(24));
    let tangle = |n| format!("allow r /{n}/{name}; deny r /{n}/{name}");
    let found = policy(&tangle(0)).check();
    assert_eq!(found[0].message, format!("`/0/{name}` of rule 2 is too tangled to check"));
    assert!(Guard::new(State::new(), policy(&tangle(0))).is_ok());

    let tangles = Vec::from_iter((0..10).map(tangle)).join(";");
    let hole = policy(&format!("{tangles}; allow r /w/**; deny r /w/k")).hole().unwrap();
    assert_eq!(hole.help, "move rule 22 above rule 21");
}

#[test]
fn a_comparison_has_an_example_for_each_gain() {
    let gains = |first: &str, second: &str| {
        let found = policy(first).compare(&policy(second)).diagnostics("A", "B");
        Vec::from_iter(found.into_iter().map(|it| it.message))
    };
    let parent = "deny rw /w/.env; allow rw /w/**; deny rw /**";
    assert_eq!(
        gains(parent, "allow r /w/** /docs/**; interrupt w /out/*; deny rw /**"),
        [
            "B permits read on /w/.env, and A does not",
            "B permits read on /docs/a, and A does not",
            "B permits write, delete on /out/a with an approval, and A does not",
        ]
    );
    let limited = policy("deny r /a /b")
        .compare_within(&Policy::default(), &policy("deny r /A; interrupt r /b"));
    assert_eq!(
        Vec::from_iter(limited.gains.iter().map(|it| it.after.to_string())),
        ["reading /b needs an approval"]
    );
    assert_eq!(gains("interrupt d /a", "deny r /a"), ["B permits delete on /a, and A does not"]);
    assert_eq!(gains(parent, "deny w /**; deny r /**/.env; allow r /w/**; deny r /**"), [""; 0]);
}
