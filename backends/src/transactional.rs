use async_trait::async_trait;

use crate::{Call, Change, Filesystem, Result, VPath};

/// A filesystem on which several changes can land as one: a [`State`](crate::State) or a
/// [`Store`](crate::Store). A walk of one sees a single moment.
#[async_trait]
pub trait Transactional: Filesystem {
    /// Makes the changes in order, and keeps them only if all succeed.
    async fn apply_all(&self, call: &Call, changes: Vec<(VPath, Change)>) -> Result<()>;

    /// Waits until nobody else, in any process, has the hold. It binds only those who ask for it.
    async fn hold(&self, call: &Call) -> Result<Hold>;
}

/// Lasts until it is dropped, or its process ends.
pub type Hold = Box<dyn Send + Sync>;
