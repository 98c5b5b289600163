//! `leashfs check`.

use std::path::Path;

use leashfs::{Config, Result, Severity};

use crate::{Status, console::Console};

pub async fn run(config: &Config, against: Option<&Path>, console: &mut Console) -> Result<Status> {
    let findings = match against {
        Some(file) => config.check_against(&Config::load(file)?).await,
        None => config.check().await,
    };
    console.drawing(&findings, |in_colour| findings.draw(in_colour));
    Ok(if findings.count(Severity::Error) == 0 { Status::Done } else { Status::BadUsage })
}
