//! Link resolution: what a disk reports of a link, and how a call follows it.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod call;
mod disk;

fn path(text: &str) -> leashfs_backends::VPath {
    text.parse().unwrap()
}
