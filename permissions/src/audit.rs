use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use leashfs_backends::{ErrorKind, Moment, Timestamp, async_trait, unblock};
use rustix::fs::OFlags;
use serde_json::json;

use crate::{Activity, Hook, HookResult, Mode};

/// Appends a line of JSON for each call and each human decision. It holds no file content.
#[derive(Debug, Clone)]
pub(crate) struct AuditLog(pub PathBuf);

impl AuditLog {
    /// Opens the file each time, so that it can be rotated. One write a line keeps processes from mixing theirs.
    async fn append(&self, line: String) -> HookResult {
        let file = self.0.clone();
        let appended = unblock(move || open(&file)?.write_all(line.as_bytes())).await;
        appended.map_err(|error| format!("the audit log can't be written: {error}").into())
    }
}

fn open(path: &Path) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(flags).open(path)
}

#[async_trait]
impl Hook for AuditLog {
    async fn before(&self, _: &Activity) -> HookResult {
        self.append(String::new()).await
    }

    async fn after(&self, activity: &Activity, moment: Moment<'_>) -> HookResult {
        let by_the_rules = (activity.mode, activity.rule.as_deref());
        // The text of an error may quote a file, so only its kind is kept.
        let ((verdict, rule), key, value) = match moment {
            Moment::Failed(error) if error.kind() == ErrorKind::Denied => {
                ((Mode::Deny, error.rule()), "outcome", json!(error.kind()))
            }
            Moment::Failed(error) if error.kind() == ErrorKind::ApprovalRequired => {
                ((Mode::Interrupt, error.rule()), "outcome", json!(error.kind()))
            }
            Moment::Failed(error) => (by_the_rules, "outcome", json!(error.kind())),
            Moment::Decided(decision) => ((Mode::Interrupt, None), "decision", json!(decision)),
            Moment::Before | Moment::Done => (by_the_rules, "outcome", json!("done")),
        };
        let Activity { agent, operation, paths, .. } = activity;
        let line = json!({
            "time": Timestamp::now(), "agent": agent, "operation": operation, "paths": paths, "verdict": verdict, "rule": rule, key: value,
        });
        self.append(format!("{line}\n")).await
    }
}
