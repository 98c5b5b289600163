//! What the fuzz targets share. Their inputs are text, so that seeds and findings can be read.

mod outside;
pub mod script;

pub use outside::{Outside, Snapshot, snapshot};
