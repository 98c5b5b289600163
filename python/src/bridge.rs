//! What crosses between Python and Rust: values, errors, and waiting.

use std::{
    cell::Cell,
    pin::pin,
    process,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use leashfs::{Error, ErrorKind, Wait, with_nearest_word};
use pyo3::{exceptions::PyException, prelude::*, sync::PyOnceLock};
use serde::{Serialize, de::DeserializeOwned};

/// How long a wait may keep Ctrl-C waiting.
const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// A value that crosses as plain dicts and lists, in the shape of its JSON.
pub struct Json<T>(pub T);

impl<'py, T: DeserializeOwned> FromPyObject<'_, 'py> for Json<T> {
    type Error = PyErr;

    // Through `json`, which refuses a value that holds itself, where a walk would overflow the stack.
    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        static DUMPS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let invalid = |cause: String| {
            exception(Error::new(ErrorKind::InvalidArgument, with_nearest_word(&cause)))
        };
        let py = value.py();
        let text: String = match DUMPS.import(py, "json", "dumps")?.call1((value,)) {
            Err(error) if error.is_instance_of::<PyException>(py) => {
                return Err(invalid(error.value(py).to_string()));
            }
            dumped => dumped?.extract()?,
        };
        serde_json::from_str(&text).map(Self).map_err(|error| {
            // The caller wrote no JSON, so a place in it would mislead.
            let place = format!(" at line {} column {}", error.line(), error.column());
            invalid(error.to_string().replace(&place, ""))
        })
    }
}

impl<'py, T: Serialize> IntoPyObject<'py> for Json<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

/// The exception of `leashfs.errors` for an error.
pub fn exception(error: Error) -> PyErr {
    Python::attach(|py| {
        let parts = (error.to_string(), Json(error.kind()), Json(error.path()), error.rule());
        let made = py.import("leashfs.errors").and_then(|it| it.call_method1("of_kind", parts));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Runs blocking work without the GIL.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> leashfs::Result<T> + Send,
) -> PyResult<T> {
    py.detach(work).map_err(exception)
}

/// The means to cancel one operation.
#[pyclass(frozen)]
pub struct Call(leashfs::Call);

#[pymethods]
impl Call {
    #[new]
    fn new() -> Self {
        Self(leashfs::Call::new())
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// A [`Call`] as an argument, with the thread that made it.
pub struct Caller<'py>(pub leashfs::Call, Python<'py>);

impl<'py> FromPyObject<'_, 'py> for Caller<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(value.cast::<Call>()?.get().0.clone(), value.py()))
    }
}

impl Caller<'_> {
    /// Runs `work` on this thread without the GIL. A signal cancels it, and is raised once it has stopped.
    pub fn wait<T: Send>(
        &self,
        work: impl Future<Output = leashfs::Result<T>> + Send,
    ) -> PyResult<T> {
        // There, longer work goes to other threads, so that it can look for signals.
        self.blocking(if is_main_thread(self.1)? { Wait::Brief } else { Wait::Long }, work)
    }

    /// Like [`wait`](Self::wait), with the steps of up to this length done in place.
    pub fn blocking<T: Send>(
        &self,
        wait: Wait,
        work: impl Future<Output = leashfs::Result<T>> + Send,
    ) -> PyResult<T> {
        ensure_not_forked().map_err(exception)?;
        let (Self(call, py), mut signalled) = (self, Ok(()));
        let outcome = py.detach(|| {
            let (mut work, waker) = (pin!(work), Waker::from(Arc::new(Unpark(thread::current()))));
            let (mut context, mut checked) = (Context::from_waker(&waker), Instant::now());
            loop {
                if let Poll::Ready(outcome) = wait.allowed(|| work.as_mut().poll(&mut context)) {
                    return outcome;
                }
                thread::park_timeout(SIGNAL_CHECKS);
                if signalled.is_ok() && checked.elapsed() >= SIGNAL_CHECKS {
                    signalled =
                        Python::attach(|py| py.check_signals()).inspect_err(|_| call.cancel());
                    checked = Instant::now();
                }
            }
        });
        signalled?;
        outcome.map_err(exception)
    }
}

/// Python handles signals on that thread alone.
fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    thread_local!(static KNOWN: Cell<Option<bool>> = const { Cell::new(None) });
    if KNOWN.get().is_none() {
        let threading = py.import("threading")?;
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        KNOWN.set(Some(main.eq(threading.call_method0("get_ident")?)?));
    }
    Ok(KNOWN.get() == Some(true))
}

/// A fork copies the thread pools but not their threads, so a call there would wait for ever.
fn ensure_not_forked() -> leashfs::Result<()> {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    if *FIRST_USER.get_or_init(process::id) == process::id() {
        return Ok(());
    }
    let reason = "this process was forked after leashfs had started its threads; \
                  fork before the first call, or use multiprocessing's `spawn` or `forkserver`";
    Err(Error::new(ErrorKind::Io, reason))
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
