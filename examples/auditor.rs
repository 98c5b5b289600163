//! A parent agent that edits a workspace, and an auditor that can only read it.
//!
//! `cargo run --example auditor`

use std::error::Error;

use leashfs::{Composite, Disk, ErrorKind, Guard, Operation::*, Operations, Policy, Rule, State};

fn main() -> Result<(), Box<dyn Error>> {
    leashfs::block_on(audit())
}

async fn audit() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mounts =
        Composite::new().mount("/", State::new())?.mount("/workspace", Disk::new(&folder)?)?;
    mounts.write("/notes.md", "TODO: not for either agent").await?;

    let parent_rules =
        [Rule::allow([Read, Write], ["/workspace/**"])?, Rule::deny([Read, Write], ["/**"])?];
    let auditor_rules = [
        Rule::deny([Write], ["/**"])?,
        Rule::allow([Read], ["/workspace/**"])?,
        Rule::deny([Read], ["/**"])?,
    ];
    let parent = Guard::new(mounts.clone(), Policy::new(parent_rules))?;
    let auditor = Guard::new(mounts, Policy::new(auditor_rules))?;

    parent.write("/workspace/app.py", "# TODO: check the input\n").await?;

    let found: Vec<_> = auditor
        .grep("TODO", "/")
        .await?
        .items
        .into_iter()
        .map(|file| file.path.to_string())
        .collect();
    println!("The auditor finds {found:?}");
    assert_eq!(found, ["/workspace/app.py"]);

    let refusal = auditor
        .edit("/workspace/app.py", "TODO", "DONE")
        .await
        .err()
        .ok_or("the auditor could edit")?;
    println!("The auditor is told: {refusal}");
    assert_eq!(refusal.kind(), ErrorKind::Denied);

    println!("The parent edits {}", parent.edit("/workspace/app.py", "TODO", "DONE").await?.path);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
