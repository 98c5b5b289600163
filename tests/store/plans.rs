//! What PostgreSQL does for a small folder in a large store. SQLite's plans are checked beside its engine.

use std::fs;

use leashfs::{Operations, Store};

use crate::{
    database::{Cluster, sql},
    support::*,
};

#[test]
#[ignore = "needs PostgreSQL"]
fn work_in_a_small_folder_never_scans_the_store() {
    let cluster = Cluster::new(&[
        "session_preload_libraries = auto_explain",
        "auto_explain.log_min_duration = 0",
        "auto_explain.log_analyze = on",
    ]);
    let store = Store::open(&cluster.url).unwrap();
    plant(&store, &["/large/f", "/small/f"]);
    for (table, columns) in [("entries", "size, modified"), ("parts", "part, bytes")] {
        let copies = format!(
            "SELECT space, folder, n, {columns} FROM leashfs_{table}, generate_series(1, 3000) n WHERE folder = '/large'"
        );
        sql(&cluster.url, &format!("INSERT INTO leashfs_{table} {copies}"));
    }
    sql(&cluster.url, "ANALYZE");
    // After five uses of a statement, the server may settle on the plan that suited those.
    (0..6).for_each(|_| assert_eq!(store.ls("/large").done().gaps, []));

    let log = || fs::read_to_string(cluster.folder.path().join("log")).unwrap();
    let start = log().len();
    for _ in 0..6 {
        assert_eq!(paths(&store.ls("/small").done()), ["/small/f"]);
        assert_eq!(paths(&store.grep("hit", "/small").done()), ["/small/f"]);
        store.copy("/small", "/copy").done();
        store.edit("/copy/f", "hit", "miss").done();
        store.rename("/copy", "/moved").done();
        store.delete("/moved").done();
    }
    let plans = log().split_off(start);
    assert!(plans.contains("leashfs_entries_pkey"), "{plans}");
    for plan in plans.split("LOG:") {
        let conditions = Vec::from_iter(plan.lines().filter(|it| it.contains("Index Cond")));
        let is_keyed = conditions.iter().all(|it| it.contains("(folder = "));
        let scans = plan.matches("Seq Scan").count();
        assert!(is_keyed && scans == plan.matches("Seq Scan on leashfs_schema").count(), "{plan}");
    }
}
