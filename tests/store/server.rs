//! The PostgreSQL server that tests share.

pub fn url() -> String {
    std::env::var("LEASHFS_TEST_POSTGRES").unwrap_or_else(|_| {
        panic!("set LEASHFS_TEST_POSTGRES to a URL; tests/store/cluster starts a server")
    })
}
