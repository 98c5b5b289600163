//! Makes an agent's tool calls on a real folder, under the starter rules. It changes nothing.
//!
//! `cargo run --example tour -- FOLDER`

use leashfs::{Config, tools::Toolbox};
use serde_json::json;

fn main() -> leashfs::Result<()> {
    let folder = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let tools = Toolbox::new(Config::starter(folder)?.guard()?);
    for (tool, arguments) in [
        ("read_file", json!({"file_path": "/README.md", "limit": 4})),
        ("grep", json!({"pattern": "license", "ignore_case": true, "max_count": 3})),
        ("read_file", json!({"file_path": "/.env"})),
        ("write_file", json!({"file_path": "/.git/hooks/pre-commit", "content": ""})),
    ] {
        println!("> {tool} {arguments}");
        match leashfs::block_on(tools.call(tool, &arguments)) {
            Ok(reply) => println!("{reply}\n"),
            Err(error) => println!("Error: {error}\n"),
        }
    }
    Ok(())
}
