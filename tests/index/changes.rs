//! Changes that are easy to miss.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::FileExt,
    process::Command,
    thread,
    time::Duration,
};

use leashfs::{Disk, Operations};

use crate::{indexed, meanwhile::Meanwhile, support::*, warm};

#[test]
fn no_silent_gaps_a_burst_past_the_kernels_queue_hides_no_change() {
    let host = Host::with(&["busy/a", "busy/b", "quiet/edited", "old/moved"]);
    let disk = host.disk("");
    warm(&disk, &disk, 4);
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    let busy =
        ["busy/a", "busy/b"].map(|name| File::options().write(true).open(host.at(name)).unwrap());
    busy.iter().cycle().take(queue + 100).for_each(|file| file.write_all_at(b"x", 0).unwrap());
    host.write("quiet/edited", "needle");
    fs::rename(host.at("old"), host.at("new")).unwrap();
    host.write("old/moved", "needle");
    assert_eq!(paths(&disk.grep("needle", "/").done()), ["/old/moved", "/quiet/edited"]);
    assert_eq!(paths(&disk.glob("moved", "/").done()), ["/new/moved", "/old/moved"]);
}

#[test]
fn a_write_through_a_link_from_outside_shows_after_the_next_sweep() {
    let host = Host::with(&["root/file"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    fs::hard_link(host.at("root/file"), host.at("outside")).unwrap();
    host.write("outside", "needle");
    let is_found = |_| {
        thread::sleep(Duration::from_millis(50));
        !disk.grep("needle", "/").done().items.is_empty()
    };
    assert!((0..1000).any(is_found));
}

#[test]
fn a_write_through_a_name_that_is_gone_shows_at_once() {
    let host = Host::with(&["first"]);
    let mut file = File::options().append(true).open(host.at("first")).unwrap();
    fs::hard_link(host.at("first"), host.at("second")).unwrap();
    fs::remove_file(host.at("first")).unwrap();
    let disk = host.disk("");
    warm(&disk, &disk, 1);
    file.write_all(b"needle").unwrap();
    assert_eq!(paths(&disk.grep("needle", "/").done()), ["/second"]);
}

#[test]
fn a_directory_that_is_replaced_during_a_search_keeps_its_own_entries() {
    let host = Host::with(&["root/d/sub/old", "spare/sub/new"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    host.write("root/d/sub/also-old", "");
    let [d, moved, spare] = ["root/d", "root/moved", "spare"].map(|name| host.at(name));
    let fs = Meanwhile::new(&disk, move || {
        fs::rename(&d, moved).and_then(|()| fs::rename(spare, &d)).unwrap();
    });
    fs.glob("*", "/").done();
    fs::rename(host.at("root/d"), host.at("spare")).unwrap();
    fs::rename(host.at("root/moved"), host.at("root/d")).unwrap();
    assert_eq!(paths(&disk.glob("*", "/").done()), ["/d/sub/also-old", "/d/sub/old"]);
}

#[test]
fn a_directory_that_is_made_during_a_search_shows_nothing_of_the_one_whose_inode_it_got() {
    let host = Host::with(&["root/gone/secret"]);
    let disk = host.disk("root");
    warm(&disk, &disk, 1);
    let [gone, made] = ["root/gone", "root/made"].map(|name| host.at(name));
    fs::create_dir(&made).unwrap();
    let fs = Meanwhile::new(&disk, move || {
        fs::rename(&made, made.with_file_name("aside")).unwrap();
        fs::remove_dir_all(gone).and_then(|()| fs::create_dir(made)).unwrap();
    });
    assert!(fs.glob("made/*", "/").done().items.is_empty());
}

#[test]
fn no_silent_gaps_what_can_no_longer_be_read_is_a_gap() {
    child::unprivileged(|| {
        let host = Host::with(&["file", "shut/file", "listed/file"]);
        let disks = indexed(&host);
        disks.iter().for_each(|disk| warm(disk, disk, 3));
        let modes = [("file", 0), ("shut", 0), ("listed", 0o400)];
        modes.iter().for_each(|&(name, mode)| host.set_mode(name, mode));
        let results = disks.map(|disk| disk.grep("nowhere", "/").done());
        modes.iter().for_each(|&(name, _)| host.set_mode(name, 0o700));
        results.iter().for_each(|it| assert_eq!(gaps(it), ["/file", "/listed/file", "/shut"]));
    });
}

#[test]
fn searches_at_the_same_time_each_see_the_change_before_them() {
    let host = Host::with(&["0/d/file", "1/d/file", "2/d/file"]);
    let work = |disk: &Disk, own: u64| {
        for round in 0..40 {
            let (text, file) = (format!("text {own} {round};"), format!("{own}/d/file"));
            if round % 5 == 0 {
                fs::remove_dir_all(host.at(&own.to_string())).unwrap();
            }
            host.write(&file, &text);
            // Some rounds leave the index time to take the file in.
            for rest in [0, (round + own) % 3 * 15] {
                thread::sleep(Duration::from_millis(rest));
                assert_eq!(paths(&disk.grep(&text, "/").done()), [format!("/{file}")]);
            }
        }
    };
    for disk in &indexed(&host) {
        thread::scope(|scope| (0..3).for_each(|own| _ = scope.spawn(move || work(disk, own))));
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_mount_shows_at_once_and_only_where_it_is() {
    let host = Host::with(&["root/d/e/m/under", "root/twin/under", "over/over"]);
    let disk = host.disk("root");
    let run = |program: &str, options: &[&str], places: &[&str]| {
        let places = places.iter().map(|place| host.at(place));
        assert!(Command::new(program).args(options).args(places).status().unwrap().success());
        paths(&disk.grep("hit", "/").done()).join(" ")
    };
    warm(&disk, &disk, 2);
    let seen = [
        run("mount", &["--bind", "--make-private"], &["over", "root/d/e/m"]),
        run("mount", &["--bind", "--make-private"], &["root/d", "root/twin"]),
        run("true", &[], &[]),
        run("umount", &["--lazy"], &["root/twin", "root/d/e/m"]),
    ];
    let twice = "/d/e/m/over /twin/e/m/under";
    assert_eq!(seen, ["/d/e/m/over /twin/under", twice, twice, "/d/e/m/under /twin/under"]);
}
