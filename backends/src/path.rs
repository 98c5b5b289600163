use std::{cmp::Ordering, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result, limits, name, printable};

/// A path in the agent's tree.
///
/// It is absolute, `/`-separated UTF-8, with no empty, `.` or `..` name and no trailing slash.
/// Paths sort name by name, so a directory comes right before what it holds.
///
/// ```
/// use leashfs_backends::VPath;
///
/// assert_eq!(VPath::parse("src//./main.rs")?.as_str(), "/src/main.rs");
/// assert!(VPath::parse("/src/../.env").is_err());
/// # Ok::<(), leashfs_backends::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct VPath(String);

impl VPath {
    /// The path `/`.
    pub fn root() -> Self {
        Self("/".into())
    }

    /// Parses a path. A relative one starts at `/`.
    pub fn parse(text: &str) -> Result<Self> {
        // A relative path gains a slash, and what is parsed must parse again.
        if text.len() + usize::from(!text.starts_with('/')) > limits::PATH_BYTES {
            return Err(invalid(format!(
                "the path is longer than the limit of {} bytes",
                limits::PATH_BYTES
            )));
        }
        let refuse = |cause: &str| {
            invalid(format!(
                "the path `{}` {cause}; give an absolute path such as /src/main.rs",
                printable(text)
            ))
        };
        if let [b'\\', b'\\', ..]
        | [b'a'..=b'z' | b'A'..=b'Z', b':']
        | [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..] = text.as_bytes()
        {
            return Err(refuse("is in a Windows form"));
        }
        if text == "~" || text.starts_with("~/") {
            return Err(refuse("starts with `~`, but there is no home directory here"));
        }
        let mut path = String::with_capacity(text.len() + 1);
        for (depth, name) in text.split('/').filter(|name| !matches!(*name, "" | ".")).enumerate() {
            if let Some(cause) = fault_in(name, depth) {
                return Err(refuse(&cause));
            }
            path.push('/');
            path.push_str(name);
        }
        Ok(if path.is_empty() { Self::root() } else { Self(path) })
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is `/`.
    pub fn is_root(&self) -> bool {
        self.0.len() == 1
    }

    /// The names from the root down.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0[1..].split_terminator('/')
    }

    /// The last name. The root has none.
    pub fn name(&self) -> Option<&str> {
        self.names().next_back()
    }

    /// The directory that holds this path. The root has none.
    pub fn parent(&self) -> Option<Self> {
        let end = self.0.len() - self.name()?.len() - 1;
        Some(Self(self.0[..end.max(1)].into()))
    }

    /// This path, and then each directory above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The directories above this path, from its parent up.
    pub fn parents(&self) -> impl Iterator<Item = Self> + use<> {
        self.ancestors().skip(1)
    }

    /// The path with each name put through [`fold`](crate::fold).
    #[must_use]
    pub fn folded(&self) -> Self {
        self.names().fold(Self::root(), |path, it| path.child(&name::fold(it)))
    }

    /// The path of an entry of this directory. `name` is one name, as a listing gave it.
    pub fn child(&self, name: &str) -> Self {
        debug_assert!(!matches!(name, "" | "." | "..") && !name.contains('/'));
        Self([self.as_prefix(), "/", name].concat())
    }

    /// Where `inner` lies when its root is put at this path.
    pub fn join(&self, inner: &Self) -> Self {
        if inner.is_root() { self.clone() } else { Self([self.as_prefix(), &inner.0].concat()) }
    }

    /// Whether this path is `base` or lies below it.
    pub fn starts_with(&self, base: &Self) -> bool {
        self.0
            .strip_prefix(base.as_prefix())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// This path with `base` as its root: the inverse of [`join`](Self::join).
    pub fn strip_prefix(&self, base: &Self) -> Option<Self> {
        self.starts_with(base).then(|| match &self.0[base.as_prefix().len()..] {
            "" => Self::root(),
            rest => Self(rest.into()),
        })
    }

    /// Whether it is too long or too deep to be named in a call. A walk can come to such a path.
    pub fn is_past_limits(&self) -> bool {
        self.0.len() > limits::PATH_BYTES
            || (self.0.len() > 2 * limits::PATH_DEPTH && self.names().count() > limits::PATH_DEPTH)
    }

    fn as_prefix(&self) -> &str {
        if self.is_root() { "" } else { &self.0 }
    }
}

fn fault_in(name: &str, depth: usize) -> Option<String> {
    Some(if name == ".." {
        "has a `..` segment".into()
    } else if name.contains('\0') {
        "holds a NUL character".into()
    } else if name.len() > limits::NAME_BYTES {
        format!("has a name longer than the limit of {} bytes", limits::NAME_BYTES)
    } else if depth >= limits::PATH_DEPTH {
        format!("is deeper than the limit of {} levels", limits::PATH_DEPTH)
    } else if name::is_temporary(name) {
        "has a name that leashfs keeps for its temporary files".into()
    } else {
        return None;
    })
}

fn invalid(reason: String) -> Error {
    Error::new(ErrorKind::InvalidPath, reason)
}

impl Default for VPath {
    fn default() -> Self {
        Self::root()
    }
}

impl Ord for VPath {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |byte: u8| if byte == b'/' { 0 } else { byte };
        let (ours, theirs) = (self.0.as_bytes(), other.0.as_bytes());
        // Neighbours share long prefixes, which go by faster a word at a time.
        let words = ours.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0);
        let same = 8 * words.take_while(|(ours, theirs)| ours == theirs).count();
        match ours[same..].iter().zip(&theirs[same..]).find(|(ours, theirs)| ours != theirs) {
            Some((&ours, &theirs)) => rank(ours).cmp(&rank(theirs)),
            None => self.0.len().cmp(&other.0.len()),
        }
    }
}

impl PartialOrd for VPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Shows the path on one line, with control characters escaped.
impl fmt::Display for VPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(&self.0))
    }
}

impl fmt::Debug for VPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl FromStr for VPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl TryFrom<String> for VPath {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_collapse() {
        for (text, path) in
            [("", "/"), (".", "/"), ("//a/./b/", "/a/b"), ("a:b", "/a:b"), ("~$x.doc", "/~$x.doc")]
        {
            assert_eq!(VPath::parse(text).unwrap().as_str(), path);
        }
    }

    #[test]
    fn refusals_name_their_cause() {
        for (text, cause) in [
            ("/a/../b", "`..`"),
            ("a\0b", "NUL"),
            ("~/k", "`~`"),
            (r"C:\x", "Windows"),
            ("c:/x", "Windows"),
            (r"\\host\share", "Windows"),
            ("/a/.LEASHFS-tmp-0", "temporary"),
            (&"x".repeat(256), "255 bytes"),
            (&"/x".repeat(257), "256 levels"),
            (&"x".repeat(4097), "4096 bytes"),
            (&"a-directory-name/".repeat(241)[..4096], "4096 bytes"),
        ] {
            let error = VPath::parse(text).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn prefixes_and_order_go_by_whole_names() {
        let [dir, inside, beside] = ["/a", "/a/z", "/a.b"].map(|text| VPath::parse(text).unwrap());
        assert!(dir < inside && inside < beside);
        assert_eq!(beside.strip_prefix(&dir), None);
        assert_eq!(dir.join(&inside.strip_prefix(&dir).unwrap()), inside);
        assert_eq!((inside.parent(), dir.parent()), (Some(dir), Some(VPath::root())));
    }
}
