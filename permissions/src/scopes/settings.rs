//! One `settings.json`: reading its permissions, and changing them alone.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use leashfs_backends::{
    Affected, Call, Change, Consent, Create, Disk, Error, ErrorKind, Filesystem, Metadata, Result,
    Scope, VPath, ops::EditFile, real_path, with_nearest_word,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Map, Value, json, ser::PrettyFormatter, value::RawValue};

use super::{Permissions, Scopes};

const MOST_BYTES: u64 = 1 << 20;
/// How often a change starts again because another writer came first.
const TRIES: usize = 100;

#[derive(Debug, Clone)]
pub(super) struct SettingsFile {
    pub path: PathBuf,
    /// What messages call it. A model may get them, so it is no host path.
    pub name: &'static str,
}

#[derive(Deserialize)]
struct Settings {
    permissions: Option<Permissions>,
}

impl SettingsFile {
    pub fn within(folder: &Path, name: &'static str) -> Self {
        Self { path: Scopes::file_in(folder), name }
    }

    pub fn permissions(&self) -> Result<Permissions> {
        self.text()?.map_or_else(|| Ok(Permissions::default()), |text| self.parse(&text))
    }

    /// `None` if there is no file.
    fn text(&self) -> Result<Option<String>> {
        let bytes = match fs::metadata(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.path.is_symlink() => {
                return Ok(None);
            }
            Ok(found) if !found.is_file() || found.len() > MOST_BYTES => {
                return Err(self.error("it must be a regular file of at most 1 MiB"));
            }
            _ => fs::read(&self.path).map_err(|error| self.error(error))?,
        };
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.replace("\r\n", "\n"))),
            _ => Err(self.error("it is not UTF-8; save it as UTF-8")),
        }
    }

    fn parse(&self, text: &str) -> Result<Permissions> {
        let malformed = |error: serde_json::Error| {
            let (message, line, column) = (error.to_string(), error.line(), error.column());
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            let reason = format!(
                "{}, line {line}, column {column}: {}",
                self.name,
                with_nearest_word(cause)
            );
            Error::new(ErrorKind::InvalidConfig, reason)
        };
        // Of anything but an object, the message could quote a key.
        serde_json::from_str::<IgnoredAny>(text).map_err(malformed)?;
        if !text.trim_start().starts_with('{') {
            return Err(self.error("it must hold a JSON object"));
        }
        let settings: Settings = serde_json::from_str(text).map_err(malformed)?;
        Ok(settings.permissions.unwrap_or_default())
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::InvalidConfig, format!("{}: {cause}", self.name))
    }

    /// Moves `scopes` into `allow`. It is an edit of the whole text, so it fails, and starts again,
    /// if another writer has changed anything.
    pub async fn allow(&self, scopes: &[Scope]) -> Result<()> {
        for _ in 0..TRIES {
            match self.try_to_allow(scopes).await {
                Err(error)
                    if matches!(error.kind(), ErrorKind::NoMatch | ErrorKind::AlreadyExists) => {}
                Err(error) if error.kind() != ErrorKind::InvalidConfig => {
                    return Err(self.error(error.reason()));
                }
                done => return done,
            }
        }
        Err(self.error("it keeps changing, so nothing was added to it"))
    }

    async fn try_to_allow(&self, scopes: &[Scope]) -> Result<()> {
        let real = real_path(&self.path);
        let holder = real.ancestors().skip(1).find(|it| it.is_dir()).unwrap_or("/".as_ref());
        let inside = real.strip_prefix(holder).ok().and_then(Path::to_str).unwrap_or_default();
        let (disk, path, call) = (Disk::new(holder)?, VPath::parse(inside)?, Call::new());
        let Some(old) = self.text()? else {
            // It may come to hold keys.
            let metadata = Metadata { mode: Some(0o600), ..Metadata::file(0, None) };
            let file =
                (Affected { path: VPath::root(), metadata }, allowing("{}\n", scopes)?.into());
            let create = Create { entries: [file].into(), consent: Consent::overwriting(false) };
            return disk.apply(&call, &path, Change::Create(create)).await;
        };
        let Permissions { allow, deny, ask, .. } = self.parse(&old)?;
        if scopes.iter().all(|it| allow.contains(it) && !deny.contains(it) && !ask.contains(it)) {
            return Ok(());
        }
        EditFile::new(path, &old, allowing(&old, scopes)?).run(&disk, &call).await.map(drop)
    }
}

/// `text`, which is well formed, with only its `permissions` written anew.
fn allowing(text: &str, scopes: &[Scope]) -> io::Result<String> {
    #[derive(Deserialize)]
    struct Raw<'a> {
        #[serde(borrow, default, deserialize_with = "present")]
        permissions: Option<&'a RawValue>,
    }
    let raw = serde_json::from_str::<Raw<'_>>(text)?.permissions.map(RawValue::get);
    let mut lists =
        serde_json::from_str::<Option<Map<_, _>>>(raw.unwrap_or("{}"))?.unwrap_or_default();
    for scope in scopes.iter().map(|scope| json!(scope)) {
        for (_, list) in lists.iter_mut().filter(|(key, _)| matches!(key.as_str(), "ask" | "deny"))
        {
            list.as_array_mut().into_iter().for_each(|list| list.retain(|it| *it != scope));
        }
        if let Value::Array(allow) = lists.entry("allow").or_insert(json!([]))
            && !allow.contains(&scope)
        {
            allow.push(scope);
        }
    }
    let indent = text
        .lines()
        .map(|line| &line[..line.len() - line.trim_start().len()])
        .find(|it| !it.is_empty());
    let (indent, mut pretty) = (indent.unwrap_or("  "), Vec::new());
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    lists.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter))?;
    let object = String::from_utf8_lossy(&pretty).replace('\n', &format!("\n{indent}"));
    Ok(match raw {
        Some(raw) => {
            let start = raw.as_ptr().addr() - text.as_ptr().addr();
            [&text[..start], &object, &text[start + raw.len()..]].concat()
        }
        None => {
            let (members, end) = text.split_at(text.rfind('}').unwrap_or_default());
            let comma = if members.trim() == "{" { "" } else { "," };
            format!("{}{comma}\n{indent}\"permissions\": {object}\n{end}", members.trim_end())
        }
    })
}

/// Tells a `null` from a missing key.
fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}
