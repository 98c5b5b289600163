//! The process dies during a change.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::Command,
    thread,
    time::Duration,
};

use leashfs::{Disk, Filesystem, Kind, Operations, State, VPath};
use rustix::process::{Signal, getpid, kill_process};

use crate::{
    hook::{self, SECOND},
    rounds,
    support::{
        child::{Child, NOBODY},
        *,
    },
};

/// Starts a child, kills it `delay` after it prints `ack` for the `nth` time, and counts the acks.
pub fn kill_after(mut command: Command, nth: usize, delay: Duration) -> usize {
    let mut child = command.spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut acks = lines.filter(|line| line.as_ref().unwrap() == "ack");
    acks.nth(nth - 1);
    thread::sleep(delay);
    child.kill().unwrap();
    let (count, output) = (acks.count() + nth, child.wait_with_output().unwrap());
    assert_eq!(output.status.signal(), Some(9), "{}", String::from_utf8_lossy(&output.stderr));
    count
}

/// Delays on every scale up to 65 ms, to suit fast disks and slow ones.
pub fn delay(round: usize) -> Duration {
    Duration::from_micros(round as u64 * 7919 % (64 << (round % 11)))
}

pub fn has_leftovers(host: &Host, dir: &str) -> bool {
    host.snapshot(dir).keys().any(|path| path.contains(".leashfs-tmp-"))
}

const STEPS: [&str; 8] = ["write", "edit", "create", "create", "replace", "copy", "move", "delete"];

fn step(fs: &impl Filesystem, n: usize) {
    let content = format!("{n} ").repeat(20_000) + "$";
    match STEPS[n % STEPS.len()] {
        "write" => _ = fs.write("/f", content).done(),
        "edit" => _ = fs.edit("/f", "$", &content).done(),
        "create" => _ = fs.write(&format!("/d/{n}/new/f"), content).done(),
        "replace" => _ = fs.write(&format!("/d/{}/new/f", n - 1), content).done(),
        "copy" => _ = fs.copy("/d", "/d/copy").done(),
        "move" => _ = fs.rename("/d/copy", "/d/moved").done(),
        _ => _ = fs.delete("/d").done(),
    }
}

fn tree(fs: &impl Filesystem, dir: &str) -> BTreeMap<VPath, Option<Vec<u8>>> {
    let mut all = BTreeMap::new();
    for entry in fs.ls(dir).done().items {
        let (path, is_file) = (entry.path.as_str(), entry.metadata.kind == Kind::File);
        if !is_file {
            all.extend(tree(fs, path));
        }
        all.insert(entry.path.clone(), is_file.then(|| fs.read_bytes(path).done()));
    }
    all
}

fn work_until_killed(root: &str) {
    let disk = Disk::new(root).unwrap();
    for n in 0..100_000 {
        step(&disk, n);
        println!("\nack");
    }
}

fn kill(worker: &Child, kills: usize) {
    let (mut midway, mut landed) = (BTreeMap::<_, usize>::new(), 0);
    let kills = rounds(kills, |round| {
        let host = Host::with(&[]);
        let command = worker.command(host.at("").to_str().unwrap());
        let acked = kill_after(command, round % STEPS.len() + 1, delay(round));
        if has_leftovers(&host, "") {
            *midway.entry(STEPS[acked % STEPS.len()]).or_default() += 1;
        }
        let (disk, model) = (host.disk(""), State::new());
        (0..acked).for_each(|n| step(&model, n));
        let found = tree(&disk, "/");
        if found != tree(&model, "/") {
            step(&model, acked);
            assert!(found == tree(&model, "/"), "torn in step {acked}: {:?}", found.keys());
            landed += 1;
        }
        // The next changes clear up.
        disk.write("/d/f", "").done();
        disk.delete("/d").done();
        assert_eq!(host.names(""), ["f"]);
        ["write", "edit", "delete"].iter().all(|step| midway.contains_key(step))
    });
    println!("{kills} kills; midway: {midway:?}; landed but not yet acknowledged: {landed}");
}

#[test]
fn all_or_nothing_when_killed() {
    kill(&Child::new(|root| work_until_killed(root)), 20);
}

#[test]
#[ignore = "needs a minute"]
fn all_or_nothing_through_1_000_kills() {
    kill(&Child::new(|root| work_until_killed(root)), 1000);
}

/// Dies with `/d` aside and its delete undecided.
pub fn die_in_a_delete(root: &str) {
    let die = || kill_process(getpid(), Signal::KILL).unwrap();
    _ = hook::delete(&Disk::new(root).unwrap(), "/d", hook::at(SECOND, die));
}

#[test]
fn all_or_nothing_any_next_call_undoes_an_undecided_delete() {
    let deleter = Child::new(|root| die_in_a_delete(root));
    let calls: [fn(&Disk); 5] = [
        |disk| assert_eq!(paths(&disk.ls("/p").done()), ["/p/d"]),
        |disk| assert_eq!(disk.grep("hit", "/").done().items.len(), 2),
        |disk| _ = disk.read("/p/d/sub/b").done(),
        |disk| _ = disk.write("/p/d/a", "hit").done(),
        |disk| {
            let guarded = guard(disk.clone(), [leashfs::Rule::deny(W, ["/p/d/a"])]);
            guarded.delete("/p").fails(leashfs::ErrorKind::Denied);
        },
    ];
    for call in calls {
        let host = Host::with(&["p/d/a", "p/d/sub/b"]);
        let before = host.snapshot("");
        deleter.command(host.at("p").to_str().unwrap()).output().unwrap();
        assert!(!host.at("p/d").exists() && has_leftovers(&host, ""));
        call(&host.disk(""));
        assert_eq!(host.snapshot(""), before);
    }
}

#[test]
#[ignore = "needs root, to own files as two users"]
fn a_leftover_that_another_user_planted_is_not_put_back() {
    let host = Host::with(&["ours/f", ".leashfs-tmp-0-aside/ours/planted"]);
    host.set_mode("", 0o1777);
    std::os::unix::fs::chown(host.at(".leashfs-tmp-0-aside"), Some(NOBODY), None).unwrap();
    assert_eq!(paths(&host.disk("").glob("*", "/").done()), ["/ours/f"]);
    host.disk("").delete("/ours").done();
}

#[test]
#[ignore = "needs root, to act as two users"]
fn only_the_user_who_was_killed_undoes_an_undecided_delete() {
    let worker = Child::new(|root| match Path::new(root).join("d").exists() {
        true => die_in_a_delete(root),
        false => assert_eq!(paths(&Disk::new(root).unwrap().glob("*", "/").done()), ["/d/f"]),
    });
    let host = Host::with(&["d/f"]);
    ["", "d"].iter().for_each(|dir| host.set_mode(dir, 0o777));
    let as_nobody = || worker.command(host.at("").to_str().unwrap()).uid(NOBODY).spawn().unwrap();
    assert_eq!(as_nobody().wait().unwrap().signal(), Some(9));
    assert!(host.disk("").ls("/").done().items.is_empty());
    child::finish(as_nobody());
    assert_eq!(host.names(""), ["d"]);
}
