//! The operations, on any filesystem.

use std::{sync::Arc, time::Duration};

use leashfs::{
    Access, Bytes, Executed, Filesystem, Guard, Scope, VPath, Version,
    ops::{self, Content, Deleted, Edited, Entry, Expect, FileMatches, Results, Written},
};
use pyo3::{prelude::*, pybacked::PyBackedBytes};
use serde::Deserialize;

use crate::bridge::{Call, Json};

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

#[pymethods]
impl Files {
    fn ls(
        &self,
        py: Python<'_>,
        call: &Call,
        path: &str,
        depth: usize,
    ) -> PyResult<Json<Results<Entry>>> {
        call.wait(py, async {
            let ls = ops::Ls { depth, ..ops::Ls::new(path.parse()?) };
            ls.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn read(
        &self,
        py: Python<'_>,
        call: &Call,
        path: &str,
        options: Json<ReadOptions>,
    ) -> PyResult<Json<Content>> {
        let ReadOptions { offset, column, limit, max_bytes, encoding } = options.0;
        call.wait(py, async {
            let usual = ops::ReadFile::new(path.parse()?);
            let read = ops::ReadFile {
                start: ops::Position { offset, column },
                limit: limit.unwrap_or(usual.limit),
                max_bytes: max_bytes.unwrap_or(usual.max_bytes),
                encoding: encoding.map(|label| label.parse()).transpose()?,
                ..usual
            };
            read.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn read_bytes(&self, py: Python<'_>, call: &Call, path: &str) -> PyResult<Vec<u8>> {
        call.wait(py, async { ops::ReadBytes::new(path.parse()?).run(&self.0, &call.0).await })
    }

    fn glob(
        &self,
        py: Python<'_>,
        call: &Call,
        pattern: &str,
        path: &str,
        include_ignored: bool,
    ) -> PyResult<Json<Results<VPath>>> {
        call.wait(py, async {
            let glob = ops::Glob { include_ignored, ..ops::Glob::new(pattern, path.parse()?) };
            glob.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn grep(
        &self,
        py: Python<'_>,
        call: &Call,
        pattern: String,
        path: &str,
        options: Json<GrepOptions>,
    ) -> PyResult<Json<Results<FileMatches>>> {
        let options = options.0;
        call.wait(py, async {
            let grep = ops::Grep {
                pattern,
                path: path.parse()?,
                glob: options.glob,
                mode: options.output_mode,
                max_count: options.max_count.unwrap_or(usize::MAX),
                regex: options.regex,
                ignore_case: options.ignore_case,
                context: options.context,
                include_ignored: options.include_ignored,
            };
            grep.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn write(
        &self,
        py: Python<'_>,
        call: &Call,
        path: &str,
        content: PyBackedBytes,
        overwrite: bool,
        replacing: Option<PyBackedBytes>,
    ) -> PyResult<Json<Written>> {
        call.wait(py, async {
            let expect = match (overwrite, replacing) {
                (false, _) => Expect::Absent,
                (true, Some(old)) => Expect::Unchanged(Version::of(&old)),
                (true, None) => Expect::Anything,
            };
            let content = Bytes::copy_from_slice(&content);
            let write = ops::WriteFile { expect, ..ops::WriteFile::new(path.parse()?, content) };
            write.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn edit(
        &self,
        py: Python<'_>,
        call: &Call,
        path: &str,
        options: Json<EditOptions>,
    ) -> PyResult<Json<Edited>> {
        let EditOptions { old, new, replace_all, encoding } = options.0;
        call.wait(py, async {
            let edit = ops::EditFile {
                replace_all,
                encoding: encoding.map(|label| label.parse()).transpose()?,
                ..ops::EditFile::new(path.parse()?, old, new)
            };
            edit.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn delete(&self, py: Python<'_>, call: &Call, path: &str) -> PyResult<Json<Deleted>> {
        call.wait(py, async { ops::Delete::new(path.parse()?).run(&self.0, &call.0).await })
            .map(Json)
    }

    fn multi_edit(
        &self,
        py: Python<'_>,
        call: &Call,
        path: &str,
        options: Json<MultiEditOptions>,
    ) -> PyResult<Json<Edited>> {
        let MultiEditOptions { edits, dry_run, encoding } = options.0;
        call.wait(py, async {
            let edits = edits.into_iter().map(|(old, new)| ops::Replacement::new(old, new));
            let edit = ops::MultiEdit {
                dry_run,
                encoding: encoding.map(|label| label.parse()).transpose()?,
                ..ops::MultiEdit::new(path.parse()?, edits)
            };
            edit.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn mkdir(&self, py: Python<'_>, call: &Call, path: &str) -> PyResult<Json<ops::Made>> {
        call.wait(py, async { ops::MakeDirectory::new(path.parse()?).run(&self.0, &call.0).await })
            .map(Json)
    }

    fn copy(
        &self,
        py: Python<'_>,
        call: &Call,
        source: &str,
        destination: &str,
        overwrite: bool,
    ) -> PyResult<Json<ops::Copied>> {
        call.wait(py, async {
            let copy =
                ops::Copy { source: source.parse()?, destination: destination.parse()?, overwrite };
            copy.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn r#move(
        &self,
        py: Python<'_>,
        call: &Call,
        source: &str,
        destination: &str,
        overwrite: bool,
    ) -> PyResult<Json<ops::Moved>> {
        call.wait(py, async {
            let carry =
                ops::Move { source: source.parse()?, destination: destination.parse()?, overwrite };
            carry.run(&self.0, &call.0).await.map(Json)
        })
    }

    fn execute(
        &self,
        py: Python<'_>,
        call: &Call,
        command: String,
        options: Json<ExecuteOptions>,
    ) -> PyResult<Json<Executed>> {
        let ExecuteOptions { side_effects, timeout, max_bytes } = options.0;
        let usual = ops::Execute::new(command, side_effects);
        // What is no duration becomes zero, which the operation refuses with its limits.
        let timeout = timeout.map(|it| Duration::try_from_secs_f64(it).unwrap_or_default());
        let execute = ops::Execute {
            timeout: timeout.unwrap_or(usual.timeout),
            max_bytes: max_bytes.unwrap_or(usual.max_bytes),
            ..usual
        };
        call.wait(py, execute.run(&self.0, &call.0)).map(Json)
    }

    fn resolve(&self, py: Python<'_>, call: &Call, path: &str) -> PyResult<String> {
        call.wait(py, async {
            let unruled = Guard::builder(self.0.clone()).build()?;
            Ok(unruled.explain(Access::Read, &path.parse()?).await?.path.to_string())
        })
    }

    /// Whether a rule here or below can ask for an approval.
    fn can_pause(&self) -> bool {
        self.0.mounts().iter().any(|mount| mount.pauses)
    }
}
