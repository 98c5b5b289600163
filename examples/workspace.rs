//! An agent that may work in one folder, except on its secrets.
//!
//! `cargo run --example workspace`

use std::{error::Error, fs};

use leashfs::{Disk, Guard, Operation::*, Policy, Rule, tools::Toolbox};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    fs::create_dir_all(root.path().join("workspace/secrets"))?;
    for file in ["workspace/app.py", "workspace/.env", "workspace/secrets/.token", "other.txt"] {
        fs::write(root.path().join(file), "TOKEN = 1\n")?;
    }

    let policy = Policy::new([
        Rule::deny([Read, Write], ["/workspace/.env", "/workspace/secrets/**"])?,
        Rule::allow([Read, Write], ["/workspace/**"])?,
        Rule::deny([Read, Write], ["/**"])?,
    ]);
    let tools = Toolbox::new(Guard::new(Disk::new(&root)?, policy)?);
    let call = |tool: &str, arguments| {
        let reply = leashfs::block_on(tools.call(tool, &arguments));
        let text = reply.map_or_else(|error| format!("Error: {error}"), |reply| reply.to_string());
        println!("> {tool} {arguments}\n{text}\n");
        text
    };

    assert_eq!(call("ls", json!({"path": "/"})), "/workspace/");
    assert_eq!(call("grep", json!({"pattern": "TOKEN"})), "/workspace/app.py");
    call(
        "edit_file",
        json!({"file_path": "/workspace/app.py", "old_string": "1", "new_string": "2"}),
    );
    assert!(call("read_file", json!({"file_path": "/workspace/app.py"})).contains("TOKEN = 2"));
    assert!(
        call("read_file", json!({"file_path": "/workspace/.env"})).contains("denied by rule 1")
    );
    assert!(call("read_file", json!({"file_path": "/other.txt"})).contains("denied by rule 3"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
