//! The public suite on every kind of stack, and on backends that are broken on purpose.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

use std::{path::Path, sync::Arc};

use futures_lite::future::yield_now;
use leashfs::{
    Call, Change, Check, Composite, Disk, File, Filesystem, Guard, Metadata,
    Operation::{Read, Write},
    Operations, Overlay, Policy, Put, Result, Rule, State, Store, VPath, Visitor, async_trait,
    block_on,
    conformance::{self, Report},
};

fn folder(within: &Path) -> std::path::PathBuf {
    tempfile::tempdir_in(within).unwrap().keep()
}

fn sqlite(within: &Path) -> Result<Store> {
    Store::open_in("sqlite:files.db", &folder(within))
}

/// A folder with the directories in which the suite makes links.
fn below(within: &Path) -> Result<Disk> {
    let root = folder(within);
    std::fs::create_dir_all(root.join("a/b"))?;
    Disk::new(root)
}

/// Rules that make the guard work at every entry, and that match none of the suite's.
fn guarded(fs: impl Filesystem + 'static) -> Result<Guard> {
    let rules = [Rule::deny([Read, Write], ["/**/.env"])?, Rule::interrupt([Read], ["/**/*.key"])?];
    Guard::new(fs, Policy::new(rules))
}

fn run<F: Filesystem + 'static>(empty: impl Fn(&Path) -> Result<F>) -> Report {
    let folders = tempfile::tempdir().unwrap();
    block_on(conformance::run(|| async { empty(folders.path()) }))
}

fn assert_passes(report: &Report, has_links: bool) {
    assert!(report.passed(), "{report}");
    assert!(report.skipped().all(|case| case.name.starts_with("links::")), "{report}");
    assert_eq!(report.skipped().count() == 0, has_links, "{report}");
}

macro_rules! stacks {
    ($($name:ident, links: $has_links:literal, $empty:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn obeys_the_law_of_one_meaning() {
                assert_passes(&run($empty), $has_links);
            }

            #[test]
            fn obeys_the_law_of_one_meaning_behind_a_guard() {
                assert_passes(&run(|tmp| guarded($empty(tmp)?)), $has_links);
            }
        }
    )*};
}

stacks! {
    state, links: false, |_| Ok::<_, leashfs::Error>(State::new());
    disk, links: true, |tmp| Disk::new(folder(tmp));
    portable_disk, links: true, |tmp| Disk::portable(folder(tmp));
    store, links: false, sqlite;
    overlay, links: false, |_| Ok::<_, leashfs::Error>(Overlay::new(State::new()));
    overlay_in_a_store, links: true, |tmp| Ok::<_, leashfs::Error>(Overlay::in_store(below(tmp)?, &sqlite(tmp)?));
    composite_in_a_route, links: true, |tmp| {
        let inner = Composite::new().mount("/", State::new())?.mount("/b", Disk::new(folder(tmp))?)?;
        Composite::new().mount("/", State::new())?.mount("/a", inner)
    };
    composite_as_the_default, links: false, |tmp| {
        let inner = Composite::new().mount("/", Disk::new(folder(tmp))?)?;
        Composite::new().mount("/", inner)?.mount("/a/b", guarded(State::new())?)
    };
}

#[derive(Clone, Copy)]
enum Flaw {
    SkipsTheCheck,
    TakesNoTurns,
    NeverCancels,
    Panics,
}

struct Broken(State, Flaw);

#[async_trait]
impl Filesystem for Broken {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        assert!(!matches!(self.1, Flaw::Panics), "no stat yet");
        self.0.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.0.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        let call = if matches!(self.1, Flaw::NeverCancels) { &Call::new() } else { call };
        self.0.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let change = match (self.1, change) {
            (Flaw::SkipsTheCheck, Change::Remove(_)) => Change::Remove(Check::new(|_| Ok(()))),
            (Flaw::TakesNoTurns, Change::Put(put)) => {
                let old = self.0.read_bytes(path.as_str()).await.ok();
                yield_now().await;
                Change::Put(Put::new(false, move |_| put.content(old.as_deref())))
            }
            (_, change) => change,
        };
        self.0.apply(call, path, change).await
    }
}

#[test]
fn a_broken_backend_fails_and_the_report_says_why() {
    for (flaw, line) in [
        (
            Flaw::SkipsTheCheck,
            "FAILED changes::a_refused_check_removes_nothing: a refused removal: expected Denied, found success",
        ),
        (Flaw::TakesNoTurns, "FAILED changes::one_of_several_creations_wins"),
        (Flaw::TakesNoTurns, "FAILED changes::concurrent_edits_all_land: /a/b/f: expected"),
        (Flaw::NeverCancels, "FAILED visitor::stops_when_cancelled"),
        (
            Flaw::Panics,
            "FAILED primitives::stat_gives_a_size_only_for_files: panicked: no stat yet",
        ),
    ] {
        let report = run(|_| Ok(Broken(State::new(), flaw)));
        assert!(!report.passed() && report.to_string().contains(line), "{report}");
        assert!(report.to_string().contains("skipped links::"), "{report}");
    }
}

#[test]
fn a_factory_that_fails_passes_nothing() {
    let report = run(|tmp| Disk::new(tmp.join("missing")));
    assert_eq!(report.failed().count(), report.cases.len());
}

#[test]
fn the_suite_can_be_spawned_on_a_threaded_runtime() {
    let suite = conformance::run(|| async { Ok(State::new()) });
    assert!(std::thread::spawn(|| block_on(suite)).join().unwrap().passed());
}
