//! Reusing connections, and replacing those that were lost.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_lock::Semaphore;

use super::{
    engine::{Begin, Connection, Engine, Row, Value},
    queues::Queues,
    schema,
};
use crate::{Error, ErrorKind, Result, limits};

pub(super) struct Pool {
    pub engine: Box<dyn Engine>,
    pub calls: Arc<Semaphore>,
    pub writers: Queues,
    pub holders: Queues,
    /// Each with the id of the process that made it.
    idle: Mutex<Vec<(u32, Box<dyn Connection>)>>,
}

/// The use of one connection. Dropping it undoes an open transaction.
pub(super) struct Session {
    pool: Arc<Pool>,
    connection: Result<Box<dyn Connection>>,
    /// It comes from the pool and has not been used since, so the server may have closed it.
    is_untried: bool,
    has_begun: bool,
}

impl Pool {
    pub fn new(engine: Box<dyn Engine>) -> Self {
        let (writers, holders, idle) = Default::default();
        Self { engine, calls: Semaphore::new(limits::STORE_CALLS).into(), writers, holders, idle }
    }

    pub fn session(self: &Arc<Self>) -> Result<Session> {
        let idle = self.idle().pop().map(|(_, connection)| connection);
        let is_untried = idle.is_some();
        let connection = Ok(idle.map_or_else(|| self.connect(), Ok)?);
        Ok(Session { pool: self.clone(), connection, is_untried, has_begun: false })
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut connection = self.engine.connect()?;
        schema::prepare(&mut *connection).map(|()| connection)
    }

    fn keep(&self, connection: Box<dyn Connection>) {
        let mut idle = self.idle();
        if idle.len() < limits::STORE_CALLS {
            idle.push((std::process::id(), connection));
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(u32, Box<dyn Connection>)>> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        // A forked process must neither use nor close the connections of its parent.
        if idle.first().is_some_and(|(process, _)| *process != std::process::id()) {
            std::mem::forget(std::mem::take(&mut *idle));
        }
        idle
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        drop(self.idle());
    }
}

impl Session {
    pub fn query(&mut self, sql: &'static str, arguments: &[Value]) -> Result<Vec<Row>> {
        self.using(|connection| connection.query(sql, arguments))
    }

    pub fn begin(&mut self, begin: Begin<'_>) -> Result<()> {
        self.using(|connection| connection.begin(begin)).map(|()| self.has_begun = true)
    }

    pub fn commit(mut self) -> Result<()> {
        self.has_begun = false;
        self.using(|connection| connection.commit()).map_err(|error| match error.kind() {
            ErrorKind::Io => {
                let reason = error.reason();
                let advice = "the change may or may not have landed, so look before you repeat it";
                Error::new(ErrorKind::Io, format!("{reason}; {advice}"))
            }
            _ => error,
        })
    }

    /// The error that ended the connection, if one did.
    pub fn soundness(&self) -> Result<()> {
        self.connection.as_ref().map(drop).map_err(Error::clone)
    }

    fn using<T>(&mut self, step: impl Fn(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let is_untried = std::mem::take(&mut self.is_untried);
        let connection = self.connection.as_mut().map_err(|error| error.clone())?;
        match step(&mut **connection) {
            // A first step changes nothing, so it is safe to take again.
            Err(error) if is_untried && error.kind() == ErrorKind::Io => {
                self.connection = self.pool.connect();
                self.using(step)
            }
            done => done.inspect_err(|error| self.connection = Err(error.clone())),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let ended = std::mem::replace(&mut self.connection, Err(Error::missing()));
        let (Ok(mut connection), pool) = (ended, self.pool.clone()) else { return };
        if !self.has_begun {
            return pool.keep(connection);
        }
        // An open file or a hold outlives its call, and may be dropped on an async thread.
        pool.engine.reading().detach(move || {
            if connection.roll_back().is_ok() {
                pool.keep(connection);
            }
        });
    }
}
