//! Tries two fixes on branches of a real repository, rewinds one and commits the other.
//!
//! The repository is a temporary copy of this one, and the task is to have its starter rules hide
//! Terraform's `*.tfvars` files.
//!
//! `cargo run --example two_fixes`

use std::{error::Error, fs, path::Path};

use leashfs::{Config, Disk, Mode, Operation, Operations, Overlay, Store};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RULES: &str = "/src/config/starter.toml";

fn main() -> Result<()> {
    leashfs::block_on(try_two_fixes())
}

async fn try_two_fixes() -> Result<()> {
    let (repository, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
    copy_this_repository(repository.path()).await?;
    let real = Disk::new(&repository)?;
    let overlay =
        Overlay::in_store(real.clone(), &Store::open_in("sqlite:changes.db", scratch.path())?);

    overlay.snapshot("start").await?;
    let broad = overlay.branch("start", "broad").await?;
    let narrow = overlay.branch("start", "narrow").await?;
    broad.edit(RULES, "tfstate,tfstate.backup", "tf*").await?;
    narrow.edit(RULES, "tfstate,", "tfvars,tfstate,").await?;
    assert_eq!(real.read_bytes(RULES).await?, Config::STARTER.as_bytes());

    for (name, branch) in [("broad", &broad), ("narrow", &narrow)] {
        println!("{}", String::from_utf8(branch.diff().await?)?);
        if is_fixed(branch.read_bytes(RULES).await?, scratch.path())? {
            println!("The {name} fix works: {} file committed.", branch.commit().await?.len());
        } else {
            branch.rewind("start").await?;
            println!("The {name} fix hides the source code too: rewound.\n");
        }
    }

    assert!(is_fixed(real.read_bytes(RULES).await?, scratch.path())?);
    assert_eq!(broad.changes().await?, []);
    Ok(())
}

/// The test of a fix: the variables are hidden, and the code is not.
fn is_fixed(rules: Vec<u8>, scratch: &Path) -> Result<bool> {
    fs::write(scratch.join("leashfs.toml"), rules)?;
    let config = Config::load(scratch.join("leashfs.toml"))?;
    let mode = |path| config.policy().verdict(Operation::Read, &path, false).mode;
    Ok(mode("/prod.tfvars".parse()?) == Mode::Deny && mode("/main.tf".parse()?) == Mode::Allow)
}

async fn copy_this_repository(to: &Path) -> Result<()> {
    let from = Path::new(env!("CARGO_MANIFEST_DIR"));
    for file in Disk::new(from)?.glob("*", "/").await?.items {
        let file = Path::new(&file.as_str()[1..]);
        fs::create_dir_all(to.join(file).with_file_name(""))?;
        fs::copy(from.join(file), to.join(file))?;
    }
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
