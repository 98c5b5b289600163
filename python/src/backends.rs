//! The backends. A new one is a function here, and a class in `leashfs/backends.py`.

use std::{path::PathBuf, sync::Arc};

use leashfs::{
    Call, Change, Composite, Disk, Error, ErrorKind, File, Filesystem, Metadata, Result, Sandbox,
    Tag, VPath, Visitor, async_trait,
};
use pyo3::{prelude::*, types::PyString};

use crate::{
    bridge::{Caller, Json, detached, exception},
    files::Files,
};

#[pyfunction]
pub fn disk(py: Python<'_>, root: PathBuf) -> PyResult<Files> {
    detached(py, || Disk::new(root).map(Files::new))
}

#[pyfunction]
pub fn sandbox(py: Python<'_>, root: PathBuf) -> PyResult<Files> {
    detached(py, || Sandbox::new(root).map(Files::new))
}

#[pyfunction]
pub fn composite(mounts: Vec<(String, PyRef<'_, Files>)>) -> PyResult<Files> {
    let mut mounts = mounts.iter();
    let tree = mounts.try_fold(Composite::new(), |tree, (path, fs)| tree.mount(path, fs.0.clone()));
    tree.map(Files::new).map_err(exception)
}

#[pyclass(frozen)]
pub struct Store(pub leashfs::Store);

#[pymethods]
impl Store {
    #[classattr]
    const DEFAULT_NAMESPACE: &str = leashfs::Store::DEFAULT_NAMESPACE;

    #[new]
    fn new(url: &Bound<'_, PyString>) -> PyResult<Self> {
        // Python's own error would hold the password.
        let not_text = Error::new(ErrorKind::InvalidConfig, "the store's URL is not valid Unicode");
        let text = url.to_str().map_err(|_| exception(not_text))?;
        detached(url.py(), || leashfs::Store::open(text).map(Self))
    }

    fn namespace(&self, name: &str) -> PyResult<Self> {
        self.0.namespace(name).map(Self).map_err(exception)
    }

    fn files(&self) -> Files {
        Files::new(self.0.clone())
    }
}

#[pyclass(frozen)]
pub struct State(pub Arc<leashfs::State>);

#[pymethods]
impl State {
    #[classattr]
    const DEFAULT_QUOTA: u64 = leashfs::State::DEFAULT_QUOTA;

    #[new]
    fn new(quota: u64) -> Self {
        Self(leashfs::State::with_quota(quota).into())
    }

    #[staticmethod]
    fn load(stored: Json<leashfs::State>) -> Self {
        Self(stored.0.into())
    }

    fn dump(&self) -> Json<&leashfs::State> {
        Json(&self.0)
    }

    fn files(&self) -> Files {
        Files(self.0.clone())
    }

    fn snapshot(&self, call: Caller<'_>, name: &str) -> PyResult<()> {
        call.wait(async { self.0.snapshot(name) })
    }

    fn rewind(&self, call: Caller<'_>, snapshot: &str) -> PyResult<()> {
        call.wait(async { self.0.rewind(snapshot) })
    }

    fn branch(&self, call: Caller<'_>, snapshot: &str) -> PyResult<Self> {
        call.wait(async { self.0.branch(snapshot).map(Self::from) })
    }

    fn snapshots(&self, call: Caller<'_>) -> PyResult<Json<Vec<Tag>>> {
        call.wait(async { Ok(Json(self.0.snapshots())) })
    }

    fn delete_snapshot(&self, call: Caller<'_>, name: &str) -> PyResult<()> {
        call.wait(async { self.0.delete_snapshot(name) })
    }
}

impl From<leashfs::State> for State {
    fn from(state: leashfs::State) -> Self {
        Self(state.into())
    }
}

/// A state that Python keeps: `keeper.load()` gives it for each primitive, and
/// `keeper.save(before, after)` takes each change.
#[pyfunction]
pub fn delegate(keeper: Py<PyAny>) -> Files {
    Files::new(Delegate(keeper))
}

struct Delegate(Py<PyAny>);

impl Delegate {
    fn ask<T>(&self, ask: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            ask(self.0.bind(py)).map_err(|it| Error::new(ErrorKind::Io, it.value(py).to_string()))
        })
    }

    fn load(&self) -> Result<leashfs::State> {
        self.ask(|keeper| Ok((*keeper.call_method0("load")?.cast::<State>()?.get().0).clone()))
    }
}

#[async_trait]
impl Filesystem for Delegate {
    async fn stat(&self, call: &Call, path: &VPath) -> Result<Metadata> {
        self.load()?.stat(call, path).await
    }

    async fn open(&self, call: &Call, path: &VPath) -> Result<File> {
        self.load()?.open(call, path).await
    }

    async fn walk(&self, call: &Call, path: &VPath, visitor: Arc<dyn Visitor>) -> Result<()> {
        self.load()?.walk(call, path, visitor).await
    }

    async fn apply(&self, call: &Call, path: &VPath, change: Change) -> Result<()> {
        let before = self.load()?;
        let after = before.clone();
        after.apply(call, path, change).await?;
        let states = (State::from(before), State::from(after));
        self.ask(|keeper| keeper.call_method1("save", states).map(drop))
    }
}
