//! `leashfs check`.

use std::path::Path;

use leashfs::{Config, Result, Severity};

use crate::{Status, console::Console};

pub async fn run(
    config: &Config,
    against: Option<&Path>,
    is_strict: bool,
    console: &mut Console,
) -> Result<Status> {
    let findings = match against {
        Some(file) => config.check_against(file).await?,
        None => config.check().await,
    };
    console.drawing(&findings, |in_colour| findings.draw(in_colour));
    let fails = findings.diagnostics.iter().any(|it| is_strict || it.severity == Severity::Error);
    Ok(if fails { Status::BadUsage } else { Status::Done })
}
