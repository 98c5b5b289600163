//! Other programs change the tree during a call.

use std::{
    fs,
    sync::{Arc, Barrier},
    thread,
    time::Duration,
};

use leashfs::{Disk, ErrorKind::*, Guard, Operations, Rule};
use rustix::fs::{CWD, Mode, OFlags, RenameFlags, openat, renameat_with};

use crate::{
    hook::{self, FIRST, SECOND},
    rounds,
    support::{child::Child, *},
};

/// Swaps the directory `/w/d` with a link to `target`, whose entries all say `SECRET`.
fn swap_during(calls: usize, target: &str) {
    let host = Host::with(&["root/w/d/f"]);
    for name in ["f", "SECRET", "made/f"] {
        host.write(&format!("{target}/{name}"), "hit SECRET");
    }
    host.link("root/w/e", host.at(target));
    let before = host.snapshot(target);
    let guards = host.disks("root").map(|disk| guard(disk, [Rule::deny(RW, ["/denied/**"])]));
    let (mut through_directory, mut met_link) = (0, 0);
    let mut call = |n: usize| {
        let fs = &guards[n / 7 % 2];
        let reply = match n % 7 {
            0 => fs.read("/w/d/f").outcome().map(|reply| format!("{reply:?}")),
            1 => fs.ls("/w/d").outcome().map(|reply| format!("{reply:?}")),
            2 => fs.glob("*", "/w/d").outcome().map(|reply| format!("{reply:?}")),
            3 => fs.write("/w/d/made/f", "new").outcome().map(|_| String::new()),
            4 => fs.edit("/w/d/made/f", "e", "E").outcome().map(|_| String::new()),
            5 => fs.delete("/w/d/made").outcome().map(|_| String::new()),
            _ => {
                assert_eq!(fs.grep("SECRET", "/").done().items, []);
                return false;
            }
        };
        assert!(!format!("{reply:?}").contains("SECRET"), "{reply:?}");
        match reply.map_err(|error| (error.kind(), error)) {
            Ok(_) => through_directory += 1,
            Err((Denied | Link, _)) => met_link += 1,
            Err((NotFound | NoMatch, _)) => {}
            Err((_, error)) => panic!("{error}"),
        }
        through_directory > 20 && met_link > 20
    };
    let (calls, swaps) = thread::scope(|scope| {
        let caller = scope.spawn(|| rounds(calls, &mut call));
        let (directory, link, mut swaps) = (host.at("root/w/d"), host.at("root/w/e"), 0);
        while !caller.is_finished() {
            renameat_with(CWD, &directory, CWD, &link, RenameFlags::EXCHANGE).unwrap();
            swaps += 1;
        }
        (caller.join().unwrap(), swaps)
    });
    assert_eq!(host.snapshot(target), before);
    println!(
        "{target}: {calls} calls, {swaps} swaps; {through_directory} worked, {met_link} met the link"
    );
}

#[test]
fn confinement_holds_while_a_directory_is_swapped_for_a_link() {
    swap_during(700, "outside");
}

#[test]
fn the_view_holds_while_a_directory_is_swapped_for_a_link() {
    swap_during(700, "root/denied");
}

#[test]
#[ignore = "needs a few minutes"]
fn confinement_and_the_view_hold_through_100_000_calls_each() {
    swap_during(100_000, "outside");
    swap_during(100_000, "root/denied");
}

fn tree_with_a_protected_name() -> (Arc<Host>, Guard) {
    let host = Host::with(&["d/a", "d/sub/b"]);
    let fs = guard(host.disk(""), [Rule::deny(W, ["/**/keep"])]);
    (Arc::new(host), fs)
}

#[test]
fn all_or_nothing_a_protected_file_that_appears_after_the_first_check_stops_a_delete() {
    let (host, fs) = tree_with_a_protected_name();
    let writer = host.clone();
    let appear = hook::at(FIRST, move || writer.write("d/sub/keep", "hit"));
    assert_eq!(hook::delete(&fs, "/d", appear).0.unwrap_err().kind(), Denied);
    assert_eq!(paths(&fs.glob("*", "/").done()), ["/d/a", "/d/sub/b", "/d/sub/keep"]);
    assert_eq!(host.names(""), ["d"]);
}

#[test]
fn a_protected_file_that_appears_after_the_last_check_stays() {
    let (host, fs) = tree_with_a_protected_name();
    // Only a program that is already inside can still reach the tree.
    let inside = fs::File::open(host.at("d/sub")).unwrap();
    let appear = move || _ = openat(&inside, "keep", OFlags::CREATE, Mode::RWXU).unwrap();
    hook::delete(&fs, "/d", hook::at(SECOND, appear)).0.unwrap();
    assert_eq!(Vec::from_iter(host.snapshot("").into_keys()), ["/d", "/d/sub", "/d/sub/keep"]);
}

fn appear_during(deletes: usize) {
    let (mut refused, mut too_late) = (0, 0);
    let deletes = rounds(deletes, |n| {
        let (host, fs) = tree_with_a_protected_name();
        let checked = Arc::new(Barrier::new(2));
        let (start, keep) = (checked.clone(), host.at("d/sub/keep"));
        let writer = thread::spawn(move || {
            start.wait();
            thread::sleep(Duration::from_micros((1 << (n % 13)) - 1));
            fs::write(keep, "").is_ok()
        });
        let (deleted, _) = hook::delete(&fs, "/d", hook::at(FIRST, move || _ = checked.wait()));
        let expected = match (deleted, writer.join().unwrap()) {
            (Err(error), appeared) => {
                assert!(appeared && error.kind() == Denied, "{error}");
                refused += 1;
                &["/d", "/d/a", "/d/sub", "/d/sub/b", "/d/sub/keep"][..]
            }
            (Ok(()), true) => &["/d", "/d/sub", "/d/sub/keep"],
            (Ok(()), false) => {
                too_late += 1;
                &[]
            }
        };
        assert_eq!(Vec::from_iter(host.snapshot("").into_keys()), expected);
        refused > 0 && too_late > 0
    });
    println!("{deletes} deletes: {refused} put back, {too_late} came before the file");
}

#[test]
fn all_or_nothing_a_protected_file_races_a_delete() {
    appear_during(26);
}

#[test]
#[ignore = "needs a minute"]
fn all_or_nothing_a_protected_file_races_5_000_deletes() {
    appear_during(5000);
}

#[test]
fn all_or_nothing_edits_from_several_processes_all_land() {
    const EDITS: usize = 50;
    let editor = Child::new(|order| {
        let (name, root) = order.split_at(1);
        let disk = Disk::new(root).unwrap();
        // The editors mount different folders that hold the file.
        let file = if root.ends_with("/d") { "/log" } else { "/d/log" };
        std::io::read_to_string(std::io::stdin()).unwrap();
        for _ in 0..EDITS {
            disk.edit(file, "$", &format!("{name}$")).done();
        }
    });
    let editors = [("a", ""), ("b", ""), ("c", "d"), ("d", "d")];
    rounds(1, |_| {
        let host = Host::with(&[]);
        host.write("d/log", "$");
        let mut children = editors.map(|(name, root)| {
            let mut command = editor.command(&format!("{name}{}", host.at(root).display()));
            command.stdin(std::process::Stdio::piped()).spawn().unwrap()
        });
        children.iter_mut().for_each(|child| drop(child.stdin.take()));
        children.into_iter().for_each(child::finish);
        let log = host.read("d/log");
        assert_eq!(editors.map(|(name, _)| log.matches(name).count()), [EDITS; 4]);
        let turns = log.as_bytes().chunk_by(|a, b| a == b).count() - 1;
        println!("{} edits in {turns} turns", EDITS * editors.len());
        turns > editors.len()
    });
}
