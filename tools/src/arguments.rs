//! The arguments of each tool. The doc comments here are what the model reads.
#![allow(rustdoc::broken_intra_doc_links, reason = "the brackets are glob syntax")]

use base64::{Engine, engine::general_purpose::STANDARD};
use leashfs_backends::{Scope, ops::GrepMode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// List a directory: the path and kind of each entry, with a file's size and modified time. Start at / to see what you can reach.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ls {
    /// Absolute path of the directory. Default: /.
    pub path: Option<String>,
    /// How many levels to list. Links, .git and what .gitignore names are not entered. Default: 1.
    #[schemars(range(min = 1, max = leashfs_backends::limits::PATH_DEPTH))]
    pub depth: Option<usize>,
}

/// Read a text file. Each line comes after its number and a tab, which are not part of the file. If more follows, the reply ends with the arguments that continue from there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadFile {
    /// Absolute path of the file.
    pub file_path: String,
    /// How many lines to skip: 0 starts at line 1. Default: 0.
    pub offset: Option<u64>,
    /// The most lines to show. Default: 2000.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// How many bytes of the first line to skip, to continue inside a very long line. Default: 0.
    pub column: Option<u64>,
    /// The file's encoding, such as windows-1252 or shift_jis, if it has no BOM and is not UTF-8.
    pub encoding: Option<String>,
}

/// Create a file, or replace all of an existing one. Missing parent directories are created. To change part of a file, use edit_file. If someone else changed the file since you read it, read it again first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteFile {
    /// Absolute path of the file.
    pub file_path: String,
    /// The whole new content.
    #[schemars(with = "String")]
    pub content: Payload,
}

/// Replace exact text in a file. old_string must occur exactly once unless replace_all is set, so read the file first and include enough text around the change. The file keeps its line ends and encoding.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EditFile {
    /// Absolute path of the file.
    pub file_path: String,
    /// The text to replace, with its exact indentation and without line numbers.
    pub old_string: String,
    /// The text to put in its place, taken literally.
    pub new_string: String,
    /// Replace every occurrence. Default: false.
    pub replace_all: Option<bool>,
    /// The file's encoding, such as windows-1252 or shift_jis, if it has no BOM and is not UTF-8.
    pub encoding: Option<String>,
}

/// Make several edits of one file, each on the result of the one before, as edit_file would. If one fails, none is made.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MultiEdit {
    /// Absolute path of the file.
    pub file_path: String,
    /// The edits, in order.
    pub edits: Vec<Replacement>,
    /// Change nothing, and show a diff of what would change. Default: false.
    pub dry_run: Option<bool>,
    /// The file's encoding, such as windows-1252 or shift_jis, if it has no BOM and is not UTF-8.
    pub encoding: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with old_string and new_string")]
#[schemars(inline)]
pub(crate) struct Replacement {
    /// The text to replace, with its exact indentation and without line numbers.
    pub old_string: String,
    /// The text to put in its place, taken literally.
    pub new_string: String,
    /// Replace every occurrence. Default: false.
    #[schemars(extend("type" = "boolean"))]
    pub replace_all: Option<bool>,
}

/// Create a directory, with any missing parents. One that exists is no error. write_file, copy and move create parents by themselves.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mkdir {
    /// Absolute path of the directory.
    pub path: String,
}

/// Copy a file, or a directory with its files and directories. Missing parents of the destination are created.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Copy {
    /// Absolute path of the file or directory.
    pub source: String,
    /// Absolute path of the copy itself, not of the directory to put it in.
    pub destination: String,
    /// Let a file replace a file that is at the destination. Default: false.
    pub overwrite: Option<bool>,
}

/// Move or rename a file, a link, or a directory with everything in it. Missing parents of the destination are created. If one entry may not be moved, nothing is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Move {
    /// Absolute path of the file, link or directory.
    pub source: String,
    /// Its whole new absolute path, not that of the directory to put it in.
    pub destination: String,
    /// Let a file replace a file that is at the destination. Default: false.
    pub overwrite: Option<bool>,
}

/// Delete a file, a link, or a directory with everything in it. This can't be undone. If one entry may not be deleted, nothing is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delete {
    /// Absolute path of the file, link or directory.
    pub file_path: String,
}

/// Find files by name, in path order. Skips .git and what .gitignore names, unless path or pattern spells that place out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Glob {
    /// A glob with *, **, ?, [a-z] and {a,b}. Without a slash (*.rs) it matches the name at any depth; with one (src/**/*.rs) it is relative to path.
    pub pattern: String,
    /// Absolute path of the directory to search. Default: /.
    pub path: Option<String>,
    /// Also search what .gitignore names. Default: false.
    pub include_ignored: Option<bool>,
}

/// Search the lines of files for literal text, or for a regular expression if regex is set. Results come in path order. Skips .git, binary files and what .gitignore names, unless path or glob spells that place out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grep {
    /// The text to find within one line.
    pub pattern: String,
    /// Absolute path of the directory or file to search. Default: /.
    pub path: Option<String>,
    /// Search only the files that match this glob, such as *.py or src/**/*.{ts,tsx}.
    pub glob: Option<String>,
    /// What to show: the paths of the files (default), each line as path:number:text, or path:count.
    #[schemars(with = "Option<String>", extend("enum" = ["files_with_matches", "content", "count"]))]
    pub output_mode: Option<GrepMode>,
    /// The most matching lines to show in all, or files if no lines are shown. Default: 1000.
    pub max_count: Option<usize>,
    /// Read pattern as a regular expression, in ripgrep's syntax. Default: false.
    pub regex: Option<bool>,
    /// Match any letter case. Default: false.
    pub ignore_case: Option<bool>,
    /// Lines to show before and after each match. Implies output_mode content. Default: 0.
    #[schemars(range(max = leashfs_backends::limits::CONTEXT_LINES))]
    pub context: Option<usize>,
    /// Also search what .gitignore names. Default: false.
    pub include_ignored: Option<bool>,
}

/// Run a shell command in a sandbox, and get its output and exit status. It starts in the folder that the file tools show as /, so use relative paths. Other mounts are out of its reach. Nothing that it starts outlives it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Execute {
    /// The command, for bash.
    pub command: String,
    /// Seconds after which it is ended. Default: 120.
    #[schemars(range(min = 1, max = leashfs_backends::limits::COMMAND_TIME.as_secs()))]
    pub timeout: Option<u64>,
    /// All that the command does. Without write-in-cwd or delete-in-cwd the folder is read-only, also for git; without network there is none. If this is left out, a person must approve the command.
    #[schemars(with = "Option<Vec<String>>", extend("items" = {"type": "string", "enum": Scope::ALL}))]
    pub side_effects: Option<Vec<Scope>>,
}

/// The `content` of `write_file`. A model sends a string; a program can send any bytes as `{"base64": "…"}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string")]
pub enum Payload {
    /// Text, stored as UTF-8.
    Text(String),
    /// Any bytes.
    Binary {
        /// The bytes, in standard Base64.
        base64: String,
    },
}

impl Payload {
    pub(crate) fn into_bytes(self) -> Result<Vec<u8>, base64::DecodeError> {
        match self {
            Self::Text(text) => Ok(text.into_bytes()),
            Self::Binary { base64 } => STANDARD.decode(base64),
        }
    }
}

impl From<Vec<u8>> for Payload {
    fn from(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(
            |error| Self::Binary { base64: STANDARD.encode(error.as_bytes()) },
            Self::Text,
        )
    }
}
