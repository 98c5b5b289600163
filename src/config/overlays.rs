//! The overlay mounts, for their operator.

use super::Config;
use crate::{Error, ErrorKind, Overlay, Result, Tag, VPath};

impl Config {
    /// The overlay that is mounted at `path`, or else the only one, and where it is.
    pub fn overlay(&self, path: Option<&VPath>) -> Result<(&VPath, &Overlay)> {
        let found = match path {
            Some(path) => self.overlays.get_key_value(path),
            None => self.overlays.first_key_value().filter(|_| self.overlays.len() == 1),
        };
        found.ok_or_else(|| {
            let places = Vec::from_iter(self.overlays.keys().map(VPath::to_string)).join(", ");
            let reason = match places.is_empty() {
                true => {
                    format!("there is no [[mount]] with type = \"overlay\" in {}", self.source.name)
                }
                false => format!("name the mount of an overlay: {places}"),
            };
            Error::new(ErrorKind::InvalidConfig, reason)
        })
    }

    /// The same configuration with each overlay on another [branch](Overlay::branch). A branch has
    /// paused calls of its own.
    pub fn on_branch(mut self, name: &str) -> Result<Self> {
        self.overlay(self.overlays.keys().next())?;
        self.branch = Tag::parse(name)?;
        for (path, overlay) in &mut self.overlays {
            *overlay = overlay.on_branch(name)?;
            self.mounts = self.mounts.unmount(path).mount(path.as_str(), overlay.clone())?;
        }
        Ok(self)
    }
}
