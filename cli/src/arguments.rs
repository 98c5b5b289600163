//! The command line. The doc comments here are its help.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};
use leashfs::{Access, Scope, ops::GrepMode, with_nearest_word};
use serde::{Serialize, de::DeserializeOwned};

/// The filesystem that you hand to an AI agent: mounts behind rules that hold.
#[derive(Parser)]
#[command(name = "leashfs", version)]
#[command(
    after_help = "Exit status: 0 done, 1 failed or refused, 2 bad usage or configuration, 3 paused for approval."
)]
pub struct Arguments {
    /// The configuration [default: ./leashfs.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// With no configuration, the folder to mount at / under the starter rules [default: .]
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "config")]
    pub root: Option<PathBuf>,
    /// Act as this subagent of the configuration
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// The thread on which a paused call waits [default: default]
    #[arg(long, global = true, value_name = "ID")]
    pub thread: Option<String>,
    /// Work on this branch of the overlays [default: main]
    #[arg(long, global = true, value_name = "NAME")]
    pub branch: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List a directory
    Ls(Ls),
    /// Show the numbered lines of a file
    Read(Read),
    /// Find files by name
    Glob(Glob),
    /// Search the lines of files
    Grep(Grep),
    /// Create or replace a file
    Write {
        #[arg(value_name = "PATH")]
        file_path: String,
        /// The new content [default: standard input]
        #[arg(allow_hyphen_values = true)]
        content: Option<String>,
    },
    /// Replace exact text in a file
    Edit(Edit),
    /// Delete a file, a link, or a directory with all in it
    Delete(Delete),
    /// Create a directory, with its parents
    Mkdir { path: String },
    /// Copy a file or a directory
    Copy(Transfer),
    /// Move or rename a file, a link or a directory
    Move(Transfer),
    /// Run a shell command in the sandbox that is mounted at /
    Execute(Execute),
    /// Make one tool call, and print what the model would get
    Call {
        /// One of those that `leashfs tools` prints, such as read_file
        tool: String,
        /// The arguments, or - for standard input
        #[arg(value_name = "JSON")]
        arguments: String,
    },
    /// Show the calls that wait for a person
    Pending,
    /// Answer the calls that wait on a thread
    Resume {
        /// Such as {"decisions": [{"type": "approve"}]}, or - for standard input [default: ask at the terminal]
        #[arg(value_name = "JSON")]
        answer: Option<String>,
    },
    /// Drop what a thread holds, unrun, as after a resume that was killed
    Forget,
    #[command(flatten)]
    Overlay(OverlayCommand),
    /// Print the tools' names, descriptions and JSON Schemas
    Tools,
    /// Serve the tools to an MCP client, on standard input and output
    Mcp {
        /// How long the client has to get a person's answer, before the call is left for `resume`
        #[arg(long, value_name = "SECONDS", default_value_t = 300)]
        approval_timeout: u32,
    },
    /// Write a leashfs.toml with the starter rules
    Init,
    /// Look for holes and other mistakes in the configuration
    Check {
        /// Also tell what an agent may do that it may not under this other configuration
        #[arg(long, value_name = "FILE")]
        against: Option<PathBuf>,
        /// Fail on a warning too
        #[arg(long)]
        strict: bool,
    },
    /// Print the verdict on an operation, the rule that gives it and those that it overrides
    Explain {
        /// read, write, edit, delete or move
        #[arg(value_parser = word::<Access>)]
        operation: Access,
        /// A path in the agent's tree. It need not exist
        path: String,
    },
}

/// The operator's commands. No rule binds them, and no agent is offered them.
#[derive(Subcommand)]
pub enum OverlayCommand {
    /// Print an overlay's changes as a patch for `git apply`
    Diff(Choice),
    /// Apply an overlay's changes to the real folder
    Commit(Choice),
    /// Drop an overlay's changes
    Discard(Choice),
    /// Remember an overlay's changes under a name, or list the names
    Snapshot {
        name: Option<String>,
        /// Forget the snapshot
        #[arg(long, requires = "name")]
        delete: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Bring an overlay's changes back to a snapshot
    Rewind {
        name: String,
        #[command(flatten)]
        which: Which,
    },
    /// Start an independent overlay from a snapshot, or list the branches
    #[command(group(ArgGroup::new("action").args(["from", "delete"]).requires("name")))]
    Branch {
        #[arg(requires = "action")]
        name: Option<String>,
        /// The snapshot to start from
        #[arg(long, value_name = "SNAPSHOT")]
        from: Option<String>,
        /// Forget the branch, with its changes
        #[arg(long)]
        delete: bool,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(Args)]
pub struct Choice {
    /// Only the changes at and below these paths of the agent's tree [default: all]
    pub paths: Vec<String>,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct Which {
    /// Where the overlay is mounted, if there are several
    #[arg(long, value_name = "PATH")]
    pub mount: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Ls {
    /// [default: /]
    path: Option<String>,
    /// How many levels to list [default: 1]
    #[arg(short, long, value_name = "N")]
    depth: Option<u64>,
}

#[derive(Args, Serialize)]
pub struct Read {
    #[arg(value_name = "PATH")]
    file_path: String,
    /// How many lines to skip
    #[arg(long, value_name = "N")]
    offset: Option<u64>,
    /// The most lines to show [default: 2000]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// How many bytes of the first line to skip
    #[arg(long, value_name = "N")]
    column: Option<u64>,
    /// The encoding of a file that has no BOM and is not UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Glob {
    /// Without a slash it matches the name at any depth
    pattern: String,
    /// The directory to search [default: /]
    path: Option<String>,
    /// Also search what .gitignore names
    #[arg(long)]
    include_ignored: bool,
}

#[derive(Args, Serialize)]
pub struct Grep {
    /// Literal text, unless --regex is given
    pattern: String,
    /// The directory or file to search [default: /]
    path: Option<String>,
    /// Search only the files that match this glob
    #[arg(short, long)]
    glob: Option<String>,
    /// files_with_matches, content or count [default: files_with_matches]
    #[arg(short, long, value_name = "MODE", value_parser = word::<GrepMode>)]
    output_mode: Option<GrepMode>,
    /// The most matching lines in all, or files if no lines are shown [default: 1000]
    #[arg(short, long, value_name = "N")]
    max_count: Option<u64>,
    /// Read the pattern as a regular expression
    #[arg(short = 'E', long)]
    regex: bool,
    /// Match any letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Lines to show on each side of a match; implies --output-mode content
    #[arg(short = 'C', long, value_name = "N")]
    context: Option<u64>,
    /// Also search what .gitignore names
    #[arg(long)]
    include_ignored: bool,
}

#[derive(Args, Serialize)]
pub struct Edit {
    #[arg(value_name = "PATH")]
    file_path: String,
    /// The text to replace
    #[arg(value_name = "OLD", allow_hyphen_values = true)]
    old_string: String,
    /// The text to put in its place
    #[arg(value_name = "NEW", allow_hyphen_values = true)]
    new_string: String,
    /// Replace every occurrence, where by default there must be one
    #[arg(long)]
    replace_all: bool,
    /// The encoding of a file that has no BOM and is not UTF-8
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Delete {
    #[arg(value_name = "PATH")]
    file_path: String,
}

#[derive(Args, Serialize)]
pub struct Transfer {
    source: String,
    /// The whole new path
    destination: String,
    /// Let a file replace a file
    #[arg(long)]
    overwrite: bool,
}

#[derive(Args, Serialize)]
pub struct Execute {
    command: String,
    /// When to end it [default: 120]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// What it does, such as write-in-cwd,network [default: unknown]
    #[arg(short, long, value_name = "SCOPES", value_delimiter = ',', value_parser = word::<Scope>)]
    side_effects: Vec<Scope>,
}

fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_value(text.into()).map_err(|error| with_nearest_word(&error.to_string()))
}
