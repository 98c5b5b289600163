//! Showing an operation to the hooks.

use std::panic::AssertUnwindSafe;

use futures_lite::FutureExt;
use leashfs_backends::{Error, ErrorKind, Event, Moment, Result};

use super::{Access, Guard};
use crate::{Activity, Mode};

impl Guard {
    pub(super) async fn notify_hooks(&self, event: &Event, moment: Moment<'_>) -> Result<()> {
        if self.parts.hooks.is_empty() {
            return self.inner.notify(event, moment).await;
        }
        let activity = self.activity(event).await;
        let mut told = Ok(());
        for hook in &self.parts.hooks {
            let ask = async {
                if moment == Moment::Before {
                    hook.before(&activity).await
                } else {
                    hook.after(&activity, moment).await
                }
            };
            let Err(cause) = AssertUnwindSafe(ask)
                .catch_unwind()
                .await
                .unwrap_or_else(|_| Err("it panicked".into()))
            else {
                continue;
            };
            told = told.and(Err(match moment {
                Moment::Before => {
                    return Err(Error::new(
                        ErrorKind::Denied,
                        format!("a hook refused the call: {cause}"),
                    )
                    .by_rule("a hook"));
                }
                Moment::Done => Error::new(
                    ErrorKind::Io,
                    format!("the call ran, but then a hook failed: {cause}"),
                ),
                _ => Error::new(
                    ErrorKind::Io,
                    format!("a hook failed, so the call did not run: {cause}"),
                ),
            }));
        }
        told.and(self.inner.notify(event, moment).await)
    }

    async fn activity(&self, event: &Event) -> Activity {
        let access = |index| match (event.operation.as_str(), index) {
            ("write_file" | "mkdir", _) | ("copy" | "move", 1) => Access::Write,
            ("edit_file" | "multi_edit", _) => Access::Edit,
            ("delete", _) => Access::Delete,
            ("move", _) => Access::Move,
            _ => Access::Read,
        };
        let (mut paths, mut verdict) = (Vec::new(), (Mode::Allow, None));
        for (index, path) in event.paths.iter().enumerate() {
            paths.push(path.clone());
            // A path that can't be resolved fails the operation too.
            if let Ok(explained) = self.explain(access(index), path).await {
                paths.extend(Some(explained.path).filter(|real| real != path));
                verdict = verdict.max((explained.mode, explained.rule.map(|rule| rule.name)));
            }
        }
        let (agent, (mode, rule)) = (self.parts.agent.clone(), verdict);
        Activity {
            agent,
            operation: event.operation.clone(),
            paths,
            content: event.content.clone(),
            mode,
            rule,
        }
    }
}
