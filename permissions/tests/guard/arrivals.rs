//! What a guard refuses, pauses and keeps quiet about when a tree comes to a path.

use crate::support::check;

#[test]
fn each_entry_is_a_write_where_it_lands() {
    for operation in ["copy", "move"] {
        let [whole, approved] = ["", " /e/b"].map(|more| format!("{operation} /d>/e{more}"));
        check(
            "d/a d/b",
            &[
                ("deny w /e/missing", &whole, "arrived"),
                ("deny w /e", &whole, "/e: writing is denied by rule 1"),
                ("deny w /e/b", &whole, "/e/b: writing is denied by rule 1"),
                ("deny r /e/b", &whole, "arrived"),
                ("interrupt w /e/b", &whole, "paused /e/b"),
                ("interrupt w /e/b", &approved, "arrived"),
                ("interrupt w /e/a | interrupt w /e/b", &whole, "paused /e/a /e/b"),
                ("interrupt w /e/a | deny w /e/b", &whole, "/e/b: writing is denied by rule 1"),
            ],
        );
    }
}

#[test]
fn each_entry_of_a_move_is_read_and_deleted_where_it_is() {
    check(
        "d/a d/b",
        &[
            ("deny d /d/b", "move /d>/e", "/d/b: moving is denied by rule 1"),
            ("deny d /d/b", "copy /d>/e", "arrived"),
            ("deny r /d/b", "move /d>/e", "blocked /d"),
            ("interrupt r /d/a; interrupt w /e/b", "move /d>/e", "paused /d/a /e/b"),
            ("interrupt r /d/a; interrupt w /e/b", "move /d>/e /d/a /e/b", "arrived"),
        ],
    );
}

#[test]
fn a_rename_is_judged_at_both_ends_and_its_refusals_are_alike() {
    check(
        "d/a d/b f g",
        &[
            ("deny w /other", "rename /d>/e", "arrived"),
            ("deny w /other", "rename /f>/g", "arrived"),
            ("deny d /d/b", "rename /d>/e", "blocked /d"),
            ("deny r /d/b", "rename /d>/e", "blocked /d"),
            ("deny w /e/b", "rename /d>/e", "blocked /d"),
            ("deny r /g", "rename /f>/g", "blocked /f"),
            ("deny w /other", "rename /missing>/e", "blocked /missing"),
            ("deny w /other", "rename /f>/d", "blocked /f"),
            ("deny w /other", "rename /d>/d/e", "InvalidArgument /d"),
            ("interrupt r /d/a; interrupt w /e/b", "rename /d>/e", "paused /d/a /e/b"),
        ],
    );
}

#[test]
fn the_view_does_not_say_what_is_in_the_way() {
    check(
        "d/a f g links/l->../d",
        &[
            ("deny r /other", "copy /f>/g", "arrived"),
            ("deny r /g", "copy /f>/g", "blocked /g"),
            ("deny r /other", "mkdir /d", "created false"),
            ("deny r /d/**", "mkdir /d", "blocked /d"),
            ("deny r /other", "mkdir /f", "AlreadyExists /f"),
            ("deny r /f", "mkdir /f", "blocked /f"),
            // That pattern would hide a directory there, and a file is in view.
            ("deny r /f/**", "mkdir /f", "AlreadyExists /f"),
            ("deny r /f", "mkdir /f/e", "NotADirectory /f/e"),
            ("deny r /other", "mkdir /links/l/e", "created true"),
            ("deny r /links/*", "mkdir /links/l/e", "blocked /links/l/e"),
        ],
    );
}

#[test]
fn a_link_answers_for_the_paths_that_rules_spell_behind_it() {
    check(
        "d/a f l->d",
        &[
            ("deny w /e/a", "move /l>/e", "/e: writing is denied by rule 1"),
            ("deny w /E/a", "move /l>/e", "/e: writing is denied by rule 1"),
            ("deny w /e/**", "move /l>/e", "/e: writing is denied by rule 1"),
            ("interrupt w /e/a", "move /l>/e", "paused /e"),
            ("deny w /e/a", "move /f>/e", "arrived"),
            ("deny w /other/a", "move /l>/e", "arrived"),
            ("deny r /e/a", "move /l>/e", "arrived"),
        ],
    );
}
