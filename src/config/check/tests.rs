use std::sync::Arc;

use crate::{
    Call, Change, Composite, Config, Error, ErrorKind, File, Filesystem, Metadata, Mount, Result,
    VPath, Visitor, async_trait, block_on,
};

/// A backend that runs commands, and can't be reached.
struct Shell;

fn unreachable<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Io, "the sandbox is down"))
}

#[async_trait]
impl Filesystem for Shell {
    async fn stat(&self, _: &Call, _: &VPath) -> Result<Metadata> {
        unreachable()
    }

    async fn open(&self, _: &Call, _: &VPath) -> Result<File> {
        unreachable()
    }

    async fn walk(&self, _: &Call, _: &VPath, _: Arc<dyn Visitor>) -> Result<()> {
        unreachable()
    }

    async fn apply(&self, _: &Call, _: &VPath, _: Change) -> Result<()> {
        unreachable()
    }

    fn mounts(&self) -> Vec<Mount> {
        vec![Mount { executes: true, ..Mount::default() }]
    }
}

#[test]
fn no_silent_gaps_a_shell_is_an_error_and_a_failed_walk_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let mounts = Composite::new().mount("/", Shell).unwrap();
    let config = Config { mounts, allows_holes: true, ..Config::starter(&folder).unwrap() };
    let findings = block_on(config.check());
    let drawn = findings.draw(false);
    for part in [
        "error[cannot-hold]: the pattern `/**/{*.env,",
        "--> the starter rules:12:3",
        "warning[unsearched]: / was not searched for links: the sandbox is down",
        "Found 1 error and 1 warning.",
    ] {
        assert!(drawn.contains(part), "{drawn}");
    }
}
