//! The operations, on any filesystem.

use std::{sync::Arc, time::Duration};

use leashfs::{
    Access, Bytes, Executed, Filesystem, Guard, Scope, VPath, Version, Wait,
    ops::{self, Content, Deleted, Edited, Entry, Expect, FileMatches, Results, Written},
};
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use serde::Deserialize;

use crate::bridge::{Caller, Json};

#[pyclass(frozen)]
pub struct Files(pub Arc<dyn Filesystem>);

impl Files {
    pub fn new(fs: impl Filesystem + 'static) -> Self {
        Self(Arc::new(fs))
    }
}

#[derive(Deserialize)]
struct ReadOptions {
    offset: u64,
    column: u64,
    limit: Option<usize>,
    max_bytes: Option<usize>,
    encoding: Option<String>,
}

#[derive(Deserialize)]
struct GrepOptions {
    glob: Option<String>,
    output_mode: ops::GrepMode,
    max_count: Option<usize>,
    regex: bool,
    ignore_case: bool,
    context: usize,
    include_ignored: bool,
}

#[derive(Deserialize)]
struct EditOptions {
    old: String,
    new: String,
    replace_all: bool,
    encoding: Option<String>,
}

#[derive(Deserialize)]
struct MultiEditOptions {
    edits: Vec<(String, String)>,
    dry_run: bool,
    encoding: Option<String>,
}

#[derive(Deserialize)]
struct ExecuteOptions {
    side_effects: Vec<Scope>,
    timeout: Option<f64>,
    max_bytes: Option<usize>,
}

type Reply<T> = PyResult<Json<T>>;

/// Waits for an operation, in whose making `?` may be used. The operations share no trait.
macro_rules! run {
    ($files:ident, $call:ident, $operation:expr) => {
        $call.wait(async { $operation.run(&$files.0, &$call.0).await.map(Json) })
    };
}

fn labelled(encoding: Option<String>) -> leashfs::Result<Option<ops::Encoding>> {
    encoding.map(|label| label.parse()).transpose()
}

#[pymethods]
impl Files {
    fn ls(&self, call: Caller<'_>, path: &str, depth: usize) -> Reply<Results<Entry>> {
        run!(self, call, ops::Ls { depth, ..ops::Ls::new(path.parse()?) })
    }

    fn read(&self, call: Caller<'_>, path: &str, options: Json<ReadOptions>) -> Reply<Content> {
        let ReadOptions { offset, column, limit, max_bytes, encoding } = options.0;
        run!(self, call, {
            let usual = ops::ReadFile::new(path.parse()?);
            ops::ReadFile {
                start: ops::Position { offset, column },
                limit: limit.unwrap_or(usual.limit),
                max_bytes: max_bytes.unwrap_or(usual.max_bytes),
                encoding: labelled(encoding)?,
                ..usual
            }
        })
    }

    fn read_bytes(&self, call: Caller<'_>, path: &str) -> PyResult<Vec<u8>> {
        // No signal could cut this read short, and a second thread costs as much as a database's reply.
        call.blocking(Wait::Long, async {
            ops::ReadBytes::new(path.parse()?).run(&self.0, &call.0).await
        })
    }

    fn glob(
        &self,
        call: Caller<'_>,
        pattern: &str,
        path: &str,
        include_ignored: bool,
    ) -> Reply<Results<VPath>> {
        run!(self, call, ops::Glob { include_ignored, ..ops::Glob::new(pattern, path.parse()?) })
    }

    fn grep(
        &self,
        call: Caller<'_>,
        pattern: String,
        path: &str,
        options: Json<GrepOptions>,
    ) -> Reply<Results<FileMatches>> {
        let options = options.0;
        run!(
            self,
            call,
            ops::Grep {
                pattern,
                path: path.parse()?,
                glob: options.glob,
                mode: options.output_mode,
                max_count: options.max_count.unwrap_or(usize::MAX),
                regex: options.regex,
                ignore_case: options.ignore_case,
                context: options.context,
                include_ignored: options.include_ignored,
            }
        )
    }

    fn write(
        &self,
        call: Caller<'_>,
        path: &str,
        content: PyBackedBytes,
        overwrite: bool,
        replacing: Option<PyBackedBytes>,
    ) -> Reply<Written> {
        run!(self, call, {
            let expect = match (overwrite, replacing) {
                (false, _) => Expect::Absent,
                (true, Some(old)) => Expect::Unchanged(Version::of(&old)),
                (true, None) => Expect::Anything,
            };
            let content = Bytes::copy_from_slice(&content);
            ops::WriteFile { expect, ..ops::WriteFile::new(path.parse()?, content) }
        })
    }

    fn edit(&self, call: Caller<'_>, path: &str, options: Json<EditOptions>) -> Reply<Edited> {
        let EditOptions { old, new, replace_all, encoding } = options.0;
        run!(self, call, {
            let usual = ops::EditFile::new(path.parse()?, old, new);
            ops::EditFile { replace_all, encoding: labelled(encoding)?, ..usual }
        })
    }

    fn delete(&self, call: Caller<'_>, path: &str) -> Reply<Deleted> {
        run!(self, call, ops::Delete::new(path.parse()?))
    }

    fn multi_edit(
        &self,
        call: Caller<'_>,
        path: &str,
        options: Json<MultiEditOptions>,
    ) -> Reply<Edited> {
        let MultiEditOptions { edits, dry_run, encoding } = options.0;
        let edits = edits.into_iter().map(|(old, new)| ops::Replacement::new(old, new));
        run!(self, call, {
            let usual = ops::MultiEdit::new(path.parse()?, edits);
            ops::MultiEdit { dry_run, encoding: labelled(encoding)?, ..usual }
        })
    }

    fn mkdir(&self, call: Caller<'_>, path: &str) -> Reply<ops::Made> {
        run!(self, call, ops::MakeDirectory::new(path.parse()?))
    }

    fn copy(&self, call: Caller<'_>, old: &str, new: &str, overwrite: bool) -> Reply<ops::Copied> {
        run!(self, call, ops::Copy { overwrite, ..ops::Copy::new(old.parse()?, new.parse()?) })
    }

    fn r#move(&self, call: Caller<'_>, old: &str, new: &str, overwrite: bool) -> Reply<ops::Moved> {
        run!(self, call, ops::Move { overwrite, ..ops::Move::new(old.parse()?, new.parse()?) })
    }

    fn execute(
        &self,
        call: Caller<'_>,
        command: String,
        options: Json<ExecuteOptions>,
    ) -> Reply<Executed> {
        let ExecuteOptions { side_effects, timeout, max_bytes } = options.0;
        let usual = ops::Execute::new(command, side_effects);
        // What is no duration becomes zero, which the operation refuses with its limits.
        let timeout = timeout.map(|it| Duration::try_from_secs_f64(it).unwrap_or_default());
        let execute = ops::Execute {
            timeout: timeout.unwrap_or(usual.timeout),
            max_bytes: max_bytes.unwrap_or(usual.max_bytes),
            ..usual
        };
        call.wait(execute.run(&self.0, &call.0)).map(Json)
    }

    fn resolve(&self, call: Caller<'_>, path: &str) -> PyResult<String> {
        call.wait(async {
            let unruled = Guard::builder(self.0.clone()).build()?;
            Ok(unruled.explain(Access::Read, &path.parse()?).await?.path.to_string())
        })
    }

    /// Whether a rule here or below can ask for an approval.
    fn can_pause(&self) -> bool {
        self.0.mounts().iter().any(|mount| mount.pauses)
    }
}
