//! The file tools of leashfs as a model calls them: schemas, dispatch and replies
