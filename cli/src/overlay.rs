//! Reviewing, committing and rewinding an overlay.

use leashfs::{
    Changed, Chosen, Config, Error, ErrorKind, Kind, Overlay, Result, Tag, VPath, printable,
};
use serde_json::json;

use crate::{
    Status,
    arguments::{Choice, OverlayCommand as Command, Which},
    console::Console,
};

pub async fn run(config: &Config, command: &Command, console: &mut Console) -> Result<Status> {
    let (Command::Diff(Choice { which, .. })
    | Command::Commit(Choice { which, .. })
    | Command::Discard(Choice { which, .. })
    | Command::Snapshot { which, .. }
    | Command::Rewind { which, .. }
    | Command::Branch { which, .. }) = command;
    let mounted = Mounted::find(config, which)?;
    let Mounted { at, overlay } = mounted;
    let lift = |error: Error| error.under(at);
    let (name, done) = match command {
        Command::Diff(choice) => {
            return mounted.diff(&mounted.choose(choice)?, console).await.map_err(lift);
        }
        Command::Commit(choice) => {
            return mounted.commit(&mounted.choose(choice)?, console).await.map_err(lift);
        }
        Command::Discard(choice) => {
            let changes = mounted.choose(choice)?.discard().await.map_err(lift)?;
            return Ok(mounted.report(changes, "Discarded", console));
        }
        Command::Snapshot { name: None, .. } => {
            return Ok(list(&overlay.snapshots().await?, console));
        }
        Command::Branch { name: None, .. } => return Ok(list(&overlay.branches().await?, console)),
        Command::Snapshot { name: Some(name), delete: false, .. } => {
            (name, overlay.snapshot(name).await.map(|()| "Took the snapshot"))
        }
        Command::Snapshot { name: Some(name), .. } => {
            (name, overlay.delete_snapshot(name).await.map(|()| "Deleted the snapshot"))
        }
        Command::Rewind { name, .. } => (name, overlay.rewind(name).await.map(|()| "Rewound to")),
        Command::Branch { name: Some(name), from: Some(snapshot), .. } => {
            (name, overlay.branch(snapshot, name).await.map(|_| "Started the branch"))
        }
        Command::Branch { name: Some(name), .. } => {
            (name, overlay.delete_branch(name).await.map(|()| "Deleted the branch"))
        }
    };
    Ok(console.report(&json!({"name": name}), &format!("{} `{}`.", done?, printable(name))))
}

fn list(names: &[Tag], console: &mut Console) -> Status {
    console.lines(&names, names.iter().map(Tag::to_string))
}

#[derive(Clone, Copy)]
struct Mounted<'a> {
    at: &'a VPath,
    overlay: &'a Overlay,
}

impl<'a> Mounted<'a> {
    fn find(config: &'a Config, which: &Which) -> Result<Self> {
        let named = which.mount.as_deref().map(VPath::parse).transpose()?;
        let (at, overlay) = config.overlay(named.as_ref())?;
        if config.state_mount_at(at) == Some(at) {
            let reason = "keeps its changes in `state`, which no other process sees; give it a store as its `url`, or no `url`";
            return Err(Error::new(ErrorKind::InvalidConfig, reason).at(at));
        }
        Ok(Self { at, overlay })
    }

    fn choose(self, choice: &Choice) -> Result<Chosen<'a>> {
        let inside = |text: &String| {
            // It is `/` to a tool, but here it is more likely an unset variable.
            let path = VPath::parse(text).ok().filter(|_| !text.is_empty());
            let whole =
                path.as_ref().filter(|path| self.at.starts_with(path)).map(|_| VPath::root());
            whole.or_else(|| path?.strip_prefix(self.at)).ok_or_else(|| {
                let reason =
                    format!("`{}` is no path in the overlay at {}", printable(text), self.at);
                Error::new(ErrorKind::InvalidPath, reason)
            })
        };
        let all = choice.paths.is_empty().then(|| Ok(VPath::root()));
        let paths = choice.paths.iter().map(inside).chain(all).collect::<Result<Vec<_>>>()?;
        Ok(self.overlay.only(paths))
    }

    async fn diff(self, chosen: &Chosen<'_>, console: &mut Console) -> Result<Status> {
        let (patch, changes) = (chosen.diff().await?, self.placed(chosen.changes().await?));
        console.patch(&json!({"changes": changes, "patch": str::from_utf8(&patch).ok()}), &patch);
        for (index, change) in changes.iter().enumerate() {
            let has_lines = [change.was, change.now]
                .iter()
                .any(|it| matches!(it, Some(Kind::File | Kind::Link)));
            let holds_more =
                changes.get(index + 1).is_some_and(|next| next.path.starts_with(&change.path));
            if !has_lines && !holds_more {
                console.notice(&format!("A patch can't show this: {}", row(change)));
            }
        }
        Ok(Status::Done)
    }

    async fn commit(self, chosen: &Chosen<'_>, console: &mut Console) -> Result<Status> {
        let committed = chosen.commit().await;
        // The error names only the first.
        if committed.as_ref().is_err_and(|error| error.kind() == ErrorKind::Changed) {
            for path in chosen.conflicts().await.unwrap_or_default() {
                console.notice(&format!("conflict {}", self.at.join(&path)));
            }
        }
        Ok(self.report(committed?, "Committed", console))
    }

    fn report(self, changes: Vec<Changed>, done: &str, console: &mut Console) -> Status {
        let changes = self.placed(changes);
        let total = match changes.len() {
            0 => "There are no changes.".into(),
            1 => format!("{done} 1 change."),
            count => format!("{done} {count} changes."),
        };
        console.lines(&json!({"changes": changes}), changes.iter().map(row).chain([total]))
    }

    /// With paths in the agent's tree.
    fn placed(self, changes: Vec<Changed>) -> Vec<Changed> {
        changes.into_iter().map(|it| Changed { path: self.at.join(&it.path), ..it }).collect()
    }
}

fn row(Changed { path, was, now }: &Changed) -> String {
    let verb = match (was, now) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    };
    let slash = if now.or(*was) == Some(Kind::Directory) { "/" } else { "" };
    format!("{verb:<8}{path}{slash}")
}
