//! `leashfs._native`: handles on the Rust objects. `leashfs/*.py` gives them names, defaults and types.

mod agent;
mod backends;
mod bridge;
mod config;
mod files;
mod overlay;
mod rules;
mod scopes;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        agent::{Agent, Checkpointer, gate_of, heirs},
        backends::{State, Store, composite, delegate, disk, sandbox},
        bridge::Call,
        config::Config,
        files::Files,
        overlay::Overlay,
        rules::{Guard, Policy},
        scopes::Scopes,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
