mod scan;

use serde::{Deserialize, Serialize};

use self::scan::Scanner;
use super::{
    results::{Item, Results},
    search::Search,
};
use crate::{Call, ErrorKind, Event, Filesystem, Result, VPath, limits};

/// Searches the lines of files. It skips `.git`, binary files and ignored entries unless the call names them.
#[derive(Debug, Clone)]
pub struct Grep {
    /// The text to find. It can't span lines.
    pub pattern: String,
    /// The directory or file to search.
    pub path: VPath,
    /// In a directory, search only the files that this [`Glob`](super::Glob) pattern matches.
    pub glob: Option<String>,
    /// What to return. By default, the files.
    pub mode: GrepMode,
    /// The most matching lines to return in all, or files if no lines are returned. 1,000 by default.
    pub max_count: usize,
    /// Read `pattern` as a regular expression, in ripgrep's syntax. Off by default.
    pub regex: bool,
    /// Match any letter case. Off by default.
    pub ignore_case: bool,
    /// Lines to return on each side of a match. None by default.
    pub context: usize,
    /// Also search what a `.gitignore` names. Off by default.
    pub include_ignored: bool,
}

/// What a [`Grep`] returns of each file that matches.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrepMode {
    /// Its path.
    #[default]
    FilesWithMatches,
    /// The matching lines.
    Content,
    /// How many lines match.
    Count,
}

/// A file that matches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileMatches {
    /// The file.
    pub path: VPath,
    /// How many lines match, in [`GrepMode::Count`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// The matching lines and their context, in [`GrepMode::Content`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Line>,
}

/// A line of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Line {
    /// Its number, from 1.
    pub number: u64,
    /// Its text, without the line end. A long line is clipped around its match, with `…` at each cut.
    pub text: String,
    /// Whether it matches, or is context.
    pub is_match: bool,
}

impl Grep {
    /// The default of [`max_count`](Self::max_count).
    pub const DEFAULT_MAX_COUNT: usize = 1000;

    /// Finds the files at or below `path` that hold the literal `pattern`.
    pub fn new(pattern: impl Into<String>, path: VPath) -> Self {
        Self {
            pattern: pattern.into(),
            path,
            glob: None,
            mode: GrepMode::default(),
            max_count: Self::DEFAULT_MAX_COUNT,
            regex: false,
            ignore_case: false,
            context: 0,
            include_ignored: false,
        }
    }

    /// The operation as hooks see it.
    pub fn event(&self) -> Event {
        Event::new("grep", &self.path)
    }

    /// Runs the operation.
    pub async fn run(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<FileMatches>> {
        self.event().around(fs, self.perform(fs, call)).await
    }

    async fn perform(&self, fs: &dyn Filesystem, call: &Call) -> Result<Results<FileMatches>> {
        let call = call.clone().within(limits::SEARCH_TIME);
        let glob = self.glob.as_deref().unwrap_or("**");
        let search = Search::new(
            &self.path,
            glob,
            self.include_ignored,
            self.max_count,
            Scanner::new(self, &call)?,
        )?;
        let searched = match search.walk(fs, &call).await {
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                let (mut file, search, path) =
                    (super::open(fs, &call, &self.path).await?, search.clone(), self.path.clone());
                let scan = move || {
                    let matches = search.examiner.scan(|| path.clone(), &mut file.source, true);
                    matches
                        .map_err(|error| error.at(&path))
                        .map(|found| found.into_iter().for_each(|file| search.found.add(file)))
                };
                crate::unblock(scan).await
            }
            walked => walked,
        };
        // A scan that was stopped may have been the last thing that the walk did.
        let mut results = search.found.finish(searched.and_then(|()| call.check()))?;
        if let Some(file) = results.items.last_mut() {
            let last = file.lines.iter().rfind(|line| line.is_match).map_or(0, |line| line.number);
            file.lines.retain(|line| line.number <= last + self.context as u64);
        }
        Ok(results)
    }
}

impl Item for FileMatches {
    fn path(&self) -> &VPath {
        &self.path
    }

    fn weight(&self) -> usize {
        self.lines.iter().filter(|line| line.is_match).count().max(1)
    }

    fn shorten(&mut self, weight: usize) {
        if let Some((next, _)) =
            self.lines.iter().enumerate().filter(|(_, line)| line.is_match).nth(weight)
        {
            self.lines.truncate(next);
        }
    }
}
