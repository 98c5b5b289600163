//! The model's ls, glob and grep: find everything, then cut at the cap.

use leashfs::{
    Access, ErrorKind, Kind, Metadata, Mode, VPath,
    ops::{Entry, FileMatches, Gap, Glob, Grep, GrepMode, Line, Ls, Results},
    strategies::Node,
};

use crate::{
    Model, Reply,
    model::{Outcome, Place, parents},
    naive::Pattern,
};

/// The lines of the `.gitignore` files in force, each with its directory. The last match decides.
type Ignores<'a> = Vec<(VPath, &'a str)>;

struct Search<'a> {
    model: &'a Model,
    start: &'a VPath,
    glob: Pattern,
    include_ignored: bool,
    touched: Vec<(Place, Mode)>,
    found: Found<'a>,
}

#[derive(Default)]
struct Found<'a> {
    files: Vec<(VPath, &'a str)>,
    skipped_ignored: bool,
    /// The links that the glob spells a way through.
    links: Vec<VPath>,
}

impl Model {
    pub(crate) fn ls(&self, ls: &Ls) -> Outcome {
        let dir = self.directory(&ls.path)?;
        let (glob, touched, found) = (Pattern::glob("*"), Vec::new(), Found::default());
        let mut search =
            Search { model: self, start: &ls.path, glob, include_ignored: false, touched, found };
        let entries = search.list(&dir, ls.depth, search.ignores_above(&ls.path));
        self.touch(search.touched)?;
        Ok(Reply::Ls(Found::default().capped(entries, ls.max_count, |entry| &entry.path)))
    }

    pub(crate) fn glob(&self, glob: &Glob) -> Outcome {
        let found = self.search(&glob.path, &glob.pattern, glob.include_ignored)?;
        let paths = found.files.iter().map(|(path, _)| path.clone()).collect();
        Ok(Reply::Glob(found.capped(paths, glob.max_count, |path| path)))
    }

    pub(crate) fn grep(&self, grep: &Grep) -> Outcome {
        let found = match self.seen(&self.follow(&grep.path, true)) {
            Some(Node::File(_)) => Found {
                files: vec![(grep.path.clone(), self.read(&grep.path)?)],
                ..Found::default()
            },
            _ => {
                self.search(&grep.path, grep.glob.as_deref().unwrap_or("*"), grep.include_ignored)?
            }
        };
        let spell = |text: &str| if grep.ignore_case { text.to_lowercase() } else { text.into() };
        let mut hits = Vec::new();
        for (path, text) in &found.files {
            let lines =
                (1..).zip(text.lines()).filter(|(_, it)| spell(it).contains(&spell(&grep.pattern)));
            let lines = Vec::from_iter(lines.map(|(number, it)| Line {
                number,
                text: it.into(),
                is_match: true,
            }));
            let hit = |count, lines| FileMatches { path: path.clone(), count, lines };
            match grep.mode {
                _ if lines.is_empty() => {}
                GrepMode::FilesWithMatches => hits.push(hit(None, vec![])),
                GrepMode::Count => hits.push(hit(Some(lines.len() as u64), vec![])),
                GrepMode::Content => {
                    hits.extend(lines.into_iter().map(|line| hit(None, vec![line])))
                }
            }
        }
        let mut results = found.capped(hits, grep.max_count, |hit| &hit.path);
        results.items.dedup_by(|next, file| {
            (next.path == file.path).then(|| file.lines.append(&mut next.lines)).is_some()
        });
        Ok(Reply::Grep(results))
    }

    fn search<'a>(
        &'a self,
        start: &'a VPath,
        glob: &str,
        include_ignored: bool,
    ) -> Outcome<Found<'a>> {
        let dir = self.directory(start)?;
        // The glob may repeat the start.
        let glob =
            glob.strip_prefix(start.as_str()).filter(|it| it.starts_with('/')).unwrap_or(glob);
        let (glob, touched, found) = (Pattern::glob(glob), Vec::new(), Found::default());
        let mut search = Search { model: self, start, glob, include_ignored, touched, found };
        search.enter(&dir, search.ignores_above(start));
        self.touch(search.touched).map(|()| search.found)
    }

    fn directory(&self, path: &VPath) -> Outcome<Place> {
        let place = self.follow(path, true);
        match self.seen(&place) {
            Some(Node::Directory) => Ok(place),
            Some(_) => Err(ErrorKind::NotADirectory.into()),
            None => Err(self.absent(Access::Read, &place)),
        }
    }

    /// The entries of `dir` that are in view, by name.
    pub(crate) fn children(&self, dir: &Place) -> Vec<(Place, &Node)> {
        let inside =
            self.tree.keys().filter(|path| parents(path).next().as_ref() == Some(dir.real()));
        let mut names = Vec::from_iter(inside.filter_map(VPath::name));
        names.sort_unstable();
        let places = names.into_iter().map(|name| dir.join(&VPath::root().child(name)));
        places.filter_map(|place| self.seen(&place).map(|node| (place, node))).collect()
    }
}

impl<'a> Search<'a> {
    fn list(&mut self, dir: &Place, depth: usize, mut ignores: Ignores<'a>) -> Vec<Entry> {
        self.touched.push((dir.clone(), self.model.judge(Access::Read, dir, true)));
        ignores.extend(self.ignore_file(dir));
        let mut entries = Vec::new();
        for (place, node) in self.model.children(dir) {
            let metadata = match node {
                Node::File(text) => Metadata::file(text.len() as u64, None),
                Node::Directory => Kind::Directory.into(),
                Node::Link(_) => Kind::Link.into(),
            };
            let (path, is_in_reach) =
                (place.asked().clone(), *node == Node::Directory && depth > 1);
            let skipped =
                is_in_reach && (path.name() == Some(".git") || is_ignored(&ignores, &path, true));
            entries.push(Entry { path, metadata, skipped });
            if *node != Node::Directory {
                self.touched.push((place.clone(), self.model.judge(Access::Read, &place, false)));
            } else if is_in_reach && !skipped {
                entries.extend(self.list(&place, depth - 1, ignores.clone()));
            }
        }
        entries
    }

    fn enter(&mut self, dir: &Place, mut ignores: Ignores<'a>) {
        self.touched.push((dir.clone(), self.model.judge(Access::Read, dir, true)));
        ignores.extend(self.ignore_file(dir));
        for (place, node) in self.model.children(dir) {
            let (path, is_directory) = (place.asked().clone(), *node == Node::Directory);
            let below = path.strip_prefix(self.start).unwrap();
            let is_selected = match node {
                Node::File(_) => self.glob.matches(below.as_str(), false),
                _ => self.glob.matches_some_below(below.as_str()),
            };
            let is_named = self.glob.spells(below.as_str());
            if !is_selected || (path.name() == Some(".git") && !is_named) {
                continue;
            }
            let mode = self.model.judge(Access::Read, &place, is_directory);
            let is_ignored = is_ignored(&ignores, &path, is_directory);
            if let Node::Link(_) = node {
                self.found.links.extend((is_named && mode == Mode::Allow).then_some(path));
            } else if is_ignored && !is_named {
                self.found.skipped_ignored |= is_directory || mode == Mode::Allow;
            } else if let Node::File(text) = node {
                self.found.files.push((path, text));
                self.touched.push((place, mode));
            } else {
                self.enter(&place, if is_ignored { Vec::new() } else { ignores.clone() });
            }
        }
    }

    /// To name an ignored place lifts the files that ignore it.
    fn ignores_above(&self, dir: &VPath) -> Ignores<'a> {
        let Some(parent) = dir.parent() else { return Vec::new() };
        let ignores = [self.ignores_above(&parent), self.ignore_file(&Place::at(&parent))].concat();
        if is_ignored(&ignores, dir, true) { Vec::new() } else { ignores }
    }

    /// Only a file that may be read outright counts.
    fn ignore_file(&self, dir: &Place) -> Ignores<'a> {
        let file = dir.join(&VPath::root().child(".gitignore"));
        match self.model.seen(&file) {
            Some(Node::File(text))
                if !self.include_ignored
                    && self.model.judge(Access::Read, &file, false) == Mode::Allow =>
            {
                text.lines().map(|line| (dir.asked().clone(), line)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn is_ignored(ignores: &Ignores<'_>, path: &VPath, is_directory: bool) -> bool {
    let matches = |(dir, line): &&(VPath, &str)| {
        let glob = Pattern::glob(line.trim_start_matches('!').trim_end_matches('/'));
        (is_directory || !line.ends_with('/'))
            && glob.matches(path.strip_prefix(dir).unwrap().as_str(), is_directory)
    };
    ignores.iter().rfind(matches).is_some_and(|(_, line)| !line.starts_with('!'))
}

impl Found<'_> {
    fn capped<T>(&self, mut items: Vec<T>, cap: usize, path: fn(&T) -> &VPath) -> Results<T> {
        let (truncated, skipped_ignored) =
            (items.len() > cap, self.skipped_ignored && items.is_empty());
        let links =
            self.links.iter().filter(|&link| items.get(cap).is_none_or(|cut| link < path(cut)));
        let reason = "is a link, which a search enters only if it is the `path`";
        let gaps = links.map(|link| Gap { path: link.clone(), reason: reason.into() }).collect();
        items.truncate(cap);
        Results { items, truncated, timed_out: false, skipped_ignored, gaps }
    }
}
