mod multi;
mod near_miss;
mod replace;

use std::sync::{Arc, Mutex, PoisonError};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use serde::Serialize;

pub use self::multi::{MultiEdit, Replacement};
use super::text::{self, Encoding};
use crate::{Call, Change, Error, ErrorKind, Event, Filesystem, Put, Result, VPath};

/// Replaces exact text in a file. Only the bytes that differ change: the line ends, the BOM, the
/// encoding and the file's mode stay. Edits of one file take turns, so none is lost.
#[derive(Debug, Clone)]
pub struct EditFile {
    /// The file.
    pub path: VPath,
    /// The text to replace. An LF in it also matches a CRLF.
    pub old: String,
    /// The text to put in its place, taken literally.
    pub new: String,
    /// Replace every occurrence. By default there must be exactly one.
    pub replace_all: bool,
    /// The encoding of a file without a BOM. UTF-8 by default.
    pub encoding: Option<Encoding>,
}

/// What an [`EditFile`] did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Edited {
    /// The file.
    pub path: VPath,
    /// How many occurrences were replaced. `None` if the caller may not read the file.
    pub replacements: Option<usize>,
    /// After a dry run, which changes nothing: the hunks of a unified diff of what would change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl EditFile {
    /// Replaces the one occurrence of `old` in `path`.
    pub fn new(path: VPath, old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { path, old: old.into(), new: new.into(), replace_all: false, encoding: None }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event { content: Some(self.new.clone().into()), ..Event::new("edit_file", &self.path) }
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Edited> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Edited> {
        self.ensure_sound().map_err(|error| error.at(&self.path))?;
        let edit = self.clone();
        rewrite(fs, call, &self.path, move |file| edit.applied_to(file)).await
    }

    fn ensure_sound(&self) -> Result<()> {
        let reason = if self.old.is_empty() {
            "old_string is empty; give the text to replace, or write the whole file"
        } else if self.old == self.new {
            "old_string and new_string are the same, so there is nothing to change"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidArgument, reason))
    }

    /// The edited file, and the number of replacements.
    fn applied_to(&self, file: &[u8]) -> Result<(Vec<u8>, usize)> {
        let (edited, count) = self.edited(file)?;
        if edited == file {
            let reason = "the texts differ only in line ends, which an edit keeps; to change those, spell each CR out in old_string";
            return Err(Error::new(ErrorKind::InvalidArgument, reason));
        }
        Ok((edited, count))
    }

    fn edited(&self, file: &[u8]) -> Result<(Vec<u8>, usize)> {
        if text::is_binary(file, self.encoding) {
            return Err(refuse("is a binary file; if it is UTF-16 without a BOM, give `encoding`"));
        }
        let (encoding, bom) = text::encoding_of(file, self.encoding);
        let (bom, body) = file.split_at(bom);
        let (body, count) = if encoding == UTF_8 {
            if bom.is_empty() && self.encoding.is_none() && str::from_utf8(body).is_err() {
                self.ensure_safe_in_any_encoding(body)?;
            }
            replace::replace(body, self)?
        } else {
            self.transcoded(body, encoding)?
        };
        Error::check_file_size((bom.len() + body.len()) as u64)?;
        Ok((if bom.is_empty() { body } else { [bom, &body].concat() }, count))
    }

    fn ensure_safe_in_any_encoding(&self, body: &[u8]) -> Result<()> {
        let risk = if !self.new.is_ascii() {
            "so new_string would mix two encodings"
        } else if could_split_a_character(body, &self.old) {
            "and old_string may match half of a character"
        } else {
            return Ok(());
        };
        Err(refuse(format!("is not UTF-8, {risk}; give the file's `encoding`")))
    }

    /// Decodes, edits and encodes again.
    fn transcoded(
        &self,
        body: &[u8],
        encoding: &'static encoding_rs::Encoding,
    ) -> Result<(Vec<u8>, usize)> {
        let (name, is_utf8) = (encoding.name(), str::from_utf8(body).is_ok());
        if encoding.is_ascii_compatible() && is_utf8 && !body.is_ascii() && !self.new.is_ascii() {
            return Err(refuse(format!(
                "is UTF-8, so new_string in {name} would mix two encodings; leave out `encoding`"
            )));
        }
        let text = encoding.decode_without_bom_handling(body).0;
        if encode(&text, encoding).as_deref() != Some(body) {
            return Err(refuse(format!(
                "has bytes that an edit as {name} would not keep; check its `encoding`"
            )));
        }
        let (edited, count) = replace::replace(text.as_bytes(), self)?;
        let lacking = || refuse(format!("is in {name}, which lacks a character of new_string"));
        Ok((encode(&String::from_utf8_lossy(&edited), encoding).ok_or_else(lacking)?, count))
    }
}

fn refuse(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::Encoding, reason)
}

/// Puts what `edit` makes of the file in its place.
async fn rewrite(
    fs: &dyn Filesystem,
    call: &Call,
    path: &VPath,
    edit: impl Fn(&[u8]) -> Result<(Vec<u8>, usize)> + Send + Sync + 'static,
) -> Result<Edited> {
    let replacements = Arc::new(Mutex::new(None));
    let counted = replacements.clone();
    let put = Put::new(true, move |before| {
        let (edited, count) = edit(before.file.ok_or_else(Error::missing)?)?;
        *counted.lock().unwrap_or_else(PoisonError::into_inner) = (!before.hidden).then_some(count);
        Ok(edited.into())
    });
    super::apply(fs, call, path, &Change::Put(put)).await?;
    let replacements = *replacements.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Edited { path: path.clone(), replacements, diff: None })
}

/// In Shift_JIS, GBK and Big5, a character's second byte can look like an ASCII digit or letter.
fn could_split_a_character(body: &[u8], old: &str) -> bool {
    let start = old.as_bytes().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut at = 0;
    start.first().is_some_and(|&first| first >= b'0')
        && body.utf8_chunks().any(|chunk| {
            at += chunk.valid().len() + chunk.invalid().len();
            !chunk.invalid().is_empty() && body[at..].starts_with(start)
        })
}

/// `None` unless the bytes decode to `text` again. Shift_JIS, for one, would turn `¥` into `\`.
fn encode(text: &str, encoding: &'static encoding_rs::Encoding) -> Option<Vec<u8>> {
    // encoding_rs writes no UTF-16.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let bytes = encoding.encode(text).0;
    (encoding.decode_without_bom_handling(&bytes).0 == text).then(|| bytes.into_owned())
}
