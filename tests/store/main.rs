//! The store, on each engine. `cluster`, in this folder, starts the server that the ignored tests need.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]
#![allow(clippy::redundant_closure, reason = "a child finds its test by the name of a closure")]

/// Makes two tests of each function, which takes a new [`Database`](database::Database).
macro_rules! on_each_engine {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test(&crate::database::Database::sqlite());
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                super::$test(&crate::database::Database::postgres());
            }
        }
    )*};
}

mod connections;
mod contents;
mod database;
mod format;
mod plans;
mod server;
mod sharing;
#[allow(dead_code, reason = "the cases use the rest")]
#[path = "../cases/support/mod.rs"]
mod support;
mod writers;
