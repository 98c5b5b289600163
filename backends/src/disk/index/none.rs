//! The index needs Linux.

use std::sync::Arc;

use super::{IndexStatus, Indexing, Root, folder::Folder};
use crate::{Call, Result, VPath, Visitor};

pub(super) fn is_local(_: &Folder) -> bool {
    false
}

#[derive(Debug)]
pub(super) enum Index {}

impl Index {
    pub fn new(_: Arc<Root>, _: Indexing) -> Option<Arc<Self>> {
        None
    }

    pub fn status(&self) -> IndexStatus {
        match *self {}
    }

    pub fn walk(&self, _: &Call, _: &VPath, _: Folder, _: &dyn Visitor) -> Result<()> {
        match *self {}
    }
}
