//! A commit that fails, is killed or is raced, at each of its steps.

use std::{
    os::unix::process::ExitStatusExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use leashfs::{
    Call, Change, Disk, Error, ErrorKind, File, Filesystem, Guard, Metadata, Mount, Operation,
    Operations, Overlay, Policy, Result, Rule, Store, VPath, Visitor, async_trait, ops::Move,
};
use rustix::process::{Signal, getpid, kill_process};

use crate::{
    change_everything, project,
    support::{child::Child, *},
    tree,
};

/// A disk that calls `fault` at one moment. The moments before and after each change are numbered from 0.
struct Faulty<F> {
    disk: Disk,
    moments: AtomicUsize,
    at: usize,
    fault: F,
}

impl<F: Fn() -> Result<()>> Faulty<F> {
    fn new(disk: Disk, at: usize, fault: F) -> Arc<Self> {
        Arc::new(Self { disk, moments: 0.into(), at, fault })
    }

    fn pass(&self) -> Result<()> {
        if self.moments.fetch_add(1, Relaxed) == self.at { (self.fault)() } else { Ok(()) }
    }
}

#[async_trait]
impl<F: Fn() -> Result<()> + Send + Sync> Filesystem for Faulty<F> {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.disk.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.disk.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.disk.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        self.pass()?;
        let applied = self.disk.apply(call, path, change).await;
        self.pass().and(applied)
    }

    fn mounts(&self) -> Vec<Mount> {
        self.disk.mounts()
    }
}

/// Of [`change_everything`]: six steps that can be undone, five removals asked for, and then eight steps.
const MOMENTS: usize = 2 * (6 + 5 + 8);
const DECIDED: usize = 2 * (6 + 5);

fn store(folder: &Path) -> Store {
    Store::open_in("sqlite:changes.db", folder).unwrap().namespace("shared").unwrap()
}

fn commit_until_killed(order: &str) {
    let (at, folder) = order.split_once(' ').unwrap();
    let die = || Ok(kill_process(getpid(), Signal::KILL).map_err(std::io::Error::from)?);
    let disk = Faulty::new(Disk::new(format!("{folder}/real")).unwrap(), at.parse().unwrap(), die);
    Overlay::in_store(disk, &store(folder.as_ref())).on_branch("work").unwrap().commit().done();
}

/// A project whose branch `work` was killed in its commit, and that branch's tree.
fn killed(committer: &Child, at: usize) -> (Host, crate::Tree) {
    let host = project();
    let overlay = Overlay::in_store(host.disk("real"), &store(&host.at("")));
    overlay.snapshot("start").done();
    let work = overlay.branch("start", "work").done();
    change_everything(&work);
    let seen = tree(&work);
    let output = committer.command(&format!("{at} {}", host.at("").display())).output().unwrap();
    assert_eq!(output.status.signal(), (at < MOMENTS).then_some(9), "at {at}: {output:?}");
    (host, seen)
}

#[test]
fn all_or_nothing_the_next_call_finishes_a_killed_commit() {
    let committer = Child::new(|order| commit_until_killed(order));
    for at in (0..=MOMENTS).filter(|at| at % 2 == 1 || at % MOMENTS == 0) {
        let (host, seen) = killed(&committer, at);
        let overlay = Overlay::in_store(host.disk("real"), &store(&host.at("")));
        overlay.read("/kept").done();
        assert_eq!(tree(&host.disk("real")), seen, "at {at}");
        assert_eq!(overlay.on_branch("work").unwrap().changes().done(), [], "at {at}");
    }
}

#[test]
fn all_or_nothing_a_killed_commit_is_undone_if_it_now_conflicts() {
    let committer = Child::new(|order| commit_until_killed(order));
    let (host, seen) = killed(&committer, DECIDED - 1);
    let untouched = project();
    for host in [&host, &untouched] {
        host.write("real/gone", "wanted after all");
    }
    assert_eq!(host.read("real/edited"), "better\n");
    let overlay = Overlay::in_store(host.disk("real"), &store(&host.at("")));
    assert_eq!(tree(&overlay.on_branch("work").unwrap()), seen);
    assert_eq!(host.snapshot("real"), untouched.snapshot("real"));
}

#[test]
fn confinement_a_killed_commit_is_never_finished_in_another_folder() {
    let committer = Child::new(|order| commit_until_killed(order));
    let ((host, seen), other) = (killed(&committer, 3), project());
    let before = other.snapshot("real");
    let elsewhere = Overlay::in_store(other.disk("real"), &store(&host.at("")));
    assert_says(elsewhere.ls("/").fails(ErrorKind::Io), "another folder");
    elsewhere.ls("/").done();
    assert_eq!(other.snapshot("real"), before);

    let overlay = Overlay::in_store(host.disk("real"), &store(&host.at("")));
    overlay.on_branch("work").unwrap().commit().done();
    assert_eq!(tree(&host.disk("real")), seen);
}

#[test]
fn all_or_nothing_a_failure_is_undone_or_leaves_the_rest_to_commit() {
    for at in 0..MOMENTS - 1 {
        let host = project();
        let before = host.snapshot("real");
        let full = || Err(Error::new(ErrorKind::TooLarge, "the disk is full"));
        let overlay = Overlay::new(Faulty::new(host.disk("real"), at, full));
        change_everything(&overlay);
        let seen = tree(&overlay);
        let error = overlay.commit().fails(ErrorKind::TooLarge);
        match at {
            ..DECIDED => assert_eq!(host.snapshot("real"), before, "at {at}"),
            _ => assert_says(error, "still in the overlay"),
        }
        assert_eq!(tree(&overlay), seen, "at {at}");
        overlay.commit().done();
        assert_eq!(tree(&host.disk("real")), seen, "at {at}");
    }
}

#[test]
fn all_or_nothing_a_file_that_is_replaced_by_a_move_or_written_anew_is_never_missing() {
    for at in 0..4 {
        let host = project();
        let full = || Err(Error::new(ErrorKind::TooLarge, "the disk is full"));
        let (before, overlay) =
            (host.snapshot("real"), Overlay::new(Faulty::new(host.disk("real"), at, full)));
        overlay.delete("/edited").done();
        overlay.write("/edited", "anew").done();
        overlay.write("/draft", "moved").done();
        let replace = Move { overwrite: true, ..Move::new(path("/draft"), path("/kept")) };
        replace.run(&overlay, &Call::new()).done();
        overlay.commit().fails(ErrorKind::TooLarge);
        assert_eq!(host.snapshot("real"), before, "at {at}");
        overlay.commit().done();
        assert_eq!([host.read("real/edited"), host.read("real/kept")], ["anew", "moved"]);
    }
}

#[test]
fn all_or_nothing_a_deletion_that_the_system_would_refuse_undoes_the_commit() {
    child::unprivileged(|| {
        for doomed in ["/old/deep/b", "/old"] {
            let host = project();
            host.set_mode("real/old/deep", 0o555);
            let (before, overlay) = (host.snapshot("real"), Overlay::new(host.disk("real")));
            overlay.write("/edited", "better").done();
            overlay.delete("/gone").done();
            overlay.delete(doomed).done();
            assert_says(overlay.commit().fails(ErrorKind::Io), "nothing was deleted");
            assert_eq!(host.snapshot("real"), before);
            host.set_mode("real/old/deep", 0o755);
        }
    });
}

#[test]
fn a_commit_that_rules_below_let_neither_finish_nor_be_undone_stops() {
    let host = project();
    let rules = Policy::new([Rule::deny([Operation::Delete], ["/**"]).unwrap()]);
    let overlay = Overlay::new(Guard::new(host.disk("real"), rules).unwrap());
    overlay.write("/edited", "better").done();
    overlay.rename("/gone", "/moved").done();
    let seen = tree(&overlay);
    assert_says(overlay.commit().fails(ErrorKind::Denied), "still in the overlay");
    assert_eq!((tree(&overlay), host.read("real/edited")), (seen, "edited\n".into()));
    assert_eq!(crate::listed(overlay.discard().done()), ["/edited", "/gone"]);
}

#[test]
fn all_or_nothing_a_write_below_during_a_commit_is_never_lost() {
    for file in ["real/edited", "real/old/deep/added", "real/to-file/c"] {
        for at in (0..MOMENTS).step_by(2) {
            let host = Arc::new(project());
            let (theirs, written) = (host.clone(), Arc::new(AtomicUsize::new(0)));
            let count = written.clone();
            let write = move || {
                count.fetch_add(std::fs::write(theirs.at(file), "theirs").is_ok().into(), Relaxed);
                Ok(())
            };
            let overlay = Overlay::new(Faulty::new(host.disk("real"), at, write));
            change_everything(&overlay);
            let committed = overlay.commit().outcome();
            match written.load(Relaxed) {
                0 => assert!(at > DECIDED && committed.is_ok(), "{file} at {at}"),
                _ => assert_eq!(host.read(file), "theirs", "at {at}"),
            }
        }
    }
}

#[test]
fn all_or_nothing_processes_that_share_an_overlay_lose_no_edit() {
    let editor = Child::new(|folder| {
        let disk = Disk::new(format!("{folder}/real")).unwrap();
        let overlay = Overlay::in_store(disk, &store(folder.as_ref()));
        for round in 0..50 {
            overlay.edit("/kept", "kept", "+kept").done();
            assert_eq!(paths(&overlay.grep("+kept", "/").done()), ["/kept"]);
            assert!(overlay.read_bytes("/kept").done().len() > round + "kept\n".len());
            if round % 10 == 0 {
                overlay.commit().done();
            }
        }
    });
    let host = project();
    let editors = [(); 4].map(|()| editor.command(host.at("").to_str().unwrap()).spawn().unwrap());
    editors.into_iter().for_each(child::finish);
    Overlay::in_store(host.disk("real"), &store(&host.at(""))).commit().done();
    assert_eq!(host.read("real/kept"), "+".repeat(200) + "kept\n");
}
