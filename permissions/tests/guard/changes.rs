//! What a guard refuses, pauses and keeps quiet about in a change.

use crate::support::check;

#[test]
fn a_write_needs_the_write_verdict_alone() {
    check(
        "d/a f l->d",
        &[
            ("deny w /f", "write /f", "/f: writing is denied by rule 1"),
            ("deny w /f", "write /l/a", "written"),
            ("deny w /f", "write /d", "IsADirectory /d"),
            ("deny w /d", "create /f", "AlreadyExists /f"),
            ("deny r /f", "write /f", "written"),
            ("deny d /f", "write /f", "written"),
            ("interrupt w /f", "write /f", "paused /f"),
            ("interrupt w /f", "write /f /f", "written"),
        ],
    );
}

#[test]
fn an_edit_needs_the_read_verdict_too_unless_a_person_decides() {
    check(
        "f other=miss",
        &[
            ("deny r /other", "edit /f", "edited 1"),
            ("deny r /f", "edit /f", "/f: editing is denied by rule 1"),
            ("interrupt r /f", "edit /f", "paused /f"),
            ("interrupt w /*", "edit /other", "NoMatch /other"),
            ("interrupt w /*; deny r /*", "edit /other", "paused /other"),
            ("interrupt w /*; deny r /*", "edit /other /other", "blocked /other"),
            ("interrupt w /*; deny r /*", "edit /f /f", "edited"),
            ("interrupt w /f; deny r /f | deny r /other", "edit /f /f", "edited"),
        ],
    );
}

#[test]
fn the_view_does_not_say_what_is_in_the_way_of_a_write() {
    check(
        "d/a f links/l->../d",
        &[
            ("deny r /f", "create /f", "blocked /f"),
            ("deny r /d/**", "write /d", "blocked /d"),
            ("deny r /links/*", "write /links/l/a", "blocked /links/l/a"),
            ("deny r /f/a", "write /f/a", "NotADirectory /f/a"),
        ],
    );
}

#[test]
fn a_delete_needs_every_entry_that_is_really_there() {
    check(
        "d/a d/b",
        &[
            ("deny rw /d/missing", "delete /d", "deleted 3"),
            ("deny d /d/b", "delete /d", "/d/b: deleting is denied by rule 1"),
            ("deny d /missing", "delete /missing", "/missing: deleting is denied by rule 1"),
            ("deny r /d/b", "delete /d", "blocked /d"),
            ("deny r /d/**", "delete /d", "/d: reading is denied by rule 1"),
            ("deny r /missing/**", "delete /missing", "/missing: reading is denied by rule 1"),
            ("interrupt r /d/b", "delete /d", "deleted 3"),
            ("interrupt d /d/b", "delete /d", "paused /d/b"),
            ("interrupt d /d/b", "delete /d /d/b", "deleted 3"),
        ],
    );
}

#[test]
fn nested_guards_name_only_what_neither_hides() {
    check(
        "d/a d/b",
        &[
            ("deny d /d/a | deny d /d/b", "delete /d", "/d/b: deleting is denied by rule 1"),
            ("deny d /d/a | deny r /d/b", "delete /d", "/d/a: deleting is denied by rule 1"),
            ("deny d /d/a | deny r /d/a", "delete /d", "blocked /d"),
            ("deny r /d/a | deny d /d/a", "delete /d", "blocked /d"),
            ("deny d /d/a | interrupt d /d/b", "delete /d", "/d/a: deleting is denied by rule 1"),
            ("deny r /d/a | interrupt d /d/b", "delete /d", "blocked /d"),
            ("interrupt d /d/a | deny r /d/b", "delete /d", "blocked /d"),
            ("interrupt d /d/a | interrupt d /d/b", "delete /d", "paused /d/a /d/b"),
        ],
    );
}
