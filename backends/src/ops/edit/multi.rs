use super::{EditFile, Edited, rewrite};
use crate::{
    Call, Change, Error, ErrorKind, Event, Filesystem, Put, Result, VPath, diff, limits,
    ops::{self, Encoding, text},
};

/// Several edits of one file, each on the result of the one before. If one fails, none is made.
#[derive(Debug, Clone)]
pub struct MultiEdit {
    /// The file.
    pub path: VPath,
    /// The edits, in order.
    pub edits: Vec<Replacement>,
    /// The encoding of a file without a BOM. UTF-8 by default.
    pub encoding: Option<Encoding>,
    /// Change nothing, and return a diff. The rules judge that as a read, and refuse it where they
    /// would refuse the edits.
    pub dry_run: bool,
}

/// One edit of a [`MultiEdit`]. The fields are those of an [`EditFile`].
#[derive(Debug, Clone)]
pub struct Replacement {
    /// The text to replace.
    pub old: String,
    /// The text to put in its place.
    pub new: String,
    /// Replace every occurrence.
    pub replace_all: bool,
}

impl Replacement {
    /// Replaces the one occurrence of `old`.
    pub fn new(old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { old: old.into(), new: new.into(), replace_all: false }
    }
}

impl MultiEdit {
    /// Makes `edits` in `path`.
    pub fn new(path: VPath, edits: impl IntoIterator<Item = Replacement>) -> Self {
        Self { path, edits: edits.into_iter().collect(), encoding: None, dry_run: false }
    }

    /// The operation as hooks see it, with one new text a line.
    pub fn event(&self) -> Event {
        let texts = Vec::from_iter(self.edits.iter().map(|edit| edit.new.as_str()));
        Event { content: Some(texts.join("\n").into()), ..Event::new("multi_edit", &self.path) }
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Edited> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Edited> {
        let edits = self.single_edits().map_err(|error| error.at(&self.path))?;
        let running = call.clone();
        let edit = move |file: &[u8]| {
            (1..).zip(&edits).try_fold((file.to_vec(), 0), |(file, total), (number, edit)| {
                running.check()?;
                let (edited, count) = edit.applied_to(&file).map_err(|it| numbered(number, it))?;
                Ok((edited, total + count))
            })
        };
        if !self.dry_run {
            return rewrite(fs, call, &self.path, edit).await;
        }
        let question = Change::Put(Put::new(false, |_| Err(Error::only_asked())));
        match ops::apply(fs, call, &self.path, &question).await {
            Err(error) if error.kind() == ErrorKind::Denied && error.rule().is_some() => {
                return Err(error);
            }
            // This is a read, so it must not tell of anything hidden that would stop the change.
            _ => {}
        }
        let (file, encoding) = (ops::open(fs, call, &self.path).await?, self.encoding);
        let compare = move || -> Result<_> {
            let old = file.into_bytes()?;
            let ((new, count), encoding) = (edit(&old)?, text::encoding_of(&old, encoding).0);
            let [old, new] = [&old, &new].map(|bytes| encoding.decode(bytes).0);
            Ok((diff::hunks(&old, &new), count))
        };
        let (diff, count) = crate::unblock(compare).await.map_err(|it| it.at(&self.path))?;
        Ok(Edited { path: self.path.clone(), replacements: Some(count), diff: Some(diff) })
    }

    fn single_edits(&self) -> Result<Vec<EditFile>> {
        if !(1..=limits::EDITS).contains(&self.edits.len()) {
            let reason = format!("give from 1 to {} edits", limits::EDITS);
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        let single = |(number, Replacement { old, new, replace_all })| {
            let edit = EditFile {
                path: self.path.clone(),
                old,
                new,
                replace_all,
                encoding: self.encoding,
            };
            edit.ensure_sound().map_err(|error| numbered(number, error)).map(|()| edit)
        };
        (1..).zip(self.edits.iter().cloned()).map(single).collect()
    }
}

fn numbered(number: usize, error: Error) -> Error {
    let reason = format!("edit {number} failed, so none was made: {}", error.reason());
    error.because(reason)
}
