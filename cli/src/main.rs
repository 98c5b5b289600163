//! The `leashfs` command.

fn main() {}
