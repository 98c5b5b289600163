//! The public suite on every kind of stack, and on backends that are broken on purpose.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "store/server.rs"]
mod server;

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use futures_lite::future::yield_now;
use leashfs::{
    Call, Change, Check, Composite, Disk, File, Filesystem, Guard, Metadata,
    Operation::{Read, Write},
    Operations, Overlay, Policy, Put, Result, Rule, State, Store, Timestamp, VPath, Visitor,
    async_trait, block_on,
    conformance::{self, Report},
};
use tempfile::TempDir;

/// Where the backends of one run keep their data.
struct Site {
    within: TempDir,
    /// What a backend calls the directory in which the suite makes links.
    linked: &'static str,
}

impl Site {
    fn folder(&self) -> PathBuf {
        tempfile::tempdir_in(&self.within).unwrap().keep()
    }

    fn sqlite(&self) -> Result<Store> {
        Store::open_in("sqlite:files.db", &self.folder())
    }

    /// A new namespace, on connections that all share.
    fn postgres(&self) -> Result<Store> {
        static STORE: LazyLock<Store> = LazyLock::new(|| Store::open(&server::url()).unwrap());
        STORE.namespace(&format!("{:?} {}", self.folder(), Timestamp::now()))
    }

    /// A disk for an overlay, which would make no directory on the host.
    fn below(&self) -> Result<Disk> {
        let root = self.folder();
        std::fs::create_dir_all(root.join(self.linked))?;
        Disk::new(root)
    }
}

/// Rules that make the guard work at every entry, and that match none of the suite's.
fn guarded(fs: impl Filesystem + 'static) -> Result<Guard> {
    let rules = [Rule::deny([Read, Write], ["/**/.env"])?, Rule::interrupt([Read], ["/**/*.key"])?];
    Guard::new(fs, Policy::new(rules))
}

fn run<F: Filesystem + 'static>(empty: impl Fn(&Site) -> Result<F>) -> Report {
    run_linked("a/b", empty)
}

fn run_mounted<F: Filesystem + 'static>(empty: impl Fn(&Site) -> Result<F>) -> Report {
    run_linked("b", |site| Composite::new().mount("/", State::new())?.mount("/a", empty(site)?))
}

fn run_guarded<F: Filesystem + 'static>(empty: impl Fn(&Site) -> Result<F>) -> Report {
    run(|site| guarded(empty(site)?))
}

fn run_linked<F: Filesystem + 'static>(
    linked: &'static str,
    empty: impl Fn(&Site) -> Result<F>,
) -> Report {
    let site = Site { within: tempfile::tempdir().unwrap(), linked };
    block_on(conformance::run(|| async { empty(&site) }))
}

fn assert_passes(report: &Report, has_links: bool) {
    assert!(report.passed(), "{report}");
    assert!(report.skipped().all(|case| case.name.starts_with("links::")), "{report}");
    assert_eq!(report.skipped().count() == 0, has_links, "{report}");
}

macro_rules! backends {
    ($($(#[$needs:meta])? $name:ident, links: $has_links:literal, $empty:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            $(#[$needs])?
            fn obeys_the_law_of_one_meaning() {
                assert_passes(&run($empty), $has_links);
            }

            #[test]
            $(#[$needs])?
            fn obeys_the_law_of_one_meaning_when_mounted() {
                assert_passes(&run_mounted($empty), $has_links);
            }

            #[test]
            $(#[$needs])?
            fn obeys_the_law_of_one_meaning_behind_a_guard() {
                assert_passes(&run_guarded($empty), $has_links);
            }
        }
    )*};
}

backends! {
    state, links: false, |_| Ok(State::new());
    disk, links: true, |site| Disk::new(site.folder());
    portable_disk, links: true, |site| Disk::portable(site.folder());
    sqlite, links: false, Site::sqlite;
    overlay_on_state, links: false, |_| Ok(Overlay::new(State::new()));
    overlay_on_disk, links: true, |site| Ok(Overlay::new(site.below()?));
    overlay_on_state_in_sqlite, links: false, |site| Ok(Overlay::in_store(State::new(), &site.sqlite()?));
    overlay_on_disk_in_sqlite, links: true, |site| Ok(Overlay::in_store(site.below()?, &site.sqlite()?));
    #[ignore = "needs PostgreSQL"]
    postgres, links: false, Site::postgres;
    #[ignore = "needs PostgreSQL"]
    overlay_on_state_in_postgres, links: false, |site| Ok(Overlay::in_store(State::new(), &site.postgres()?));
    #[ignore = "needs PostgreSQL"]
    overlay_on_disk_in_postgres, links: true, |site| Ok(Overlay::in_store(site.below()?, &site.postgres()?));
}

#[test]
fn a_composite_in_a_route_obeys_the_law_of_one_meaning() {
    let empty = |site: &Site| {
        let inner =
            Composite::new().mount("/", State::new())?.mount("/b", Disk::new(site.folder())?)?;
        Composite::new().mount("/", State::new())?.mount("/a", inner)
    };
    assert_passes(&run(empty), true);
    assert_passes(&run_guarded(empty), true);
}

#[test]
fn a_composite_as_the_default_obeys_the_law_of_one_meaning() {
    let empty = |site: &Site| {
        let inner = Composite::new().mount("/", Disk::new(site.folder())?)?;
        Composite::new().mount("/", inner)?.mount("/a/b", guarded(State::new())?)
    };
    assert_passes(&run(empty), false);
    assert_passes(&run_guarded(empty), false);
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
    let report = run(|site| Disk::new(site.folder().join("missing")));
    assert_eq!(report.failed().count(), report.cases.len());
}

#[test]
fn the_suite_can_be_spawned_on_a_threaded_runtime() {
    let suite = conformance::run(|| async { Ok(State::new()) });
    assert!(std::thread::spawn(|| block_on(suite)).join().unwrap().passed());
}
