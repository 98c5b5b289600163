//! Drawing diagnostics as a compiler does.

use std::{ops::Range, sync::Arc};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::source::Source;
use crate::{Diagnostic, Severity, printable};

pub(super) fn diagnostic(
    diagnostic: &Diagnostic,
    sources: &[Arc<Source>],
    in_colour: bool,
) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = level.primary_title(printable(&diagnostic.message)).id(diagnostic.code);
    let (mut group, mut notes) = (Group::with_title(title), Vec::new());
    for (index, label) in diagnostic.labels.iter().enumerate() {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let place = label.place.as_ref();
        match place
            .and_then(|place| Some((place, sources.iter().find(|it| it.name == place.file)?)))
        {
            Some((place, source)) => {
                let snippet = excerpt(source, &place.span, kind, &label.note);
                group = group.element(snippet.path(printable(&source.name)));
            }
            None => notes.push(Level::NOTE.message(safe(&format!("{label}: {}", label.note)))),
        }
    }
    let example = diagnostic.example.iter().map(ToString::to_string);
    notes.extend(example.map(|it| Level::NOTE.with_name("example").message(it)));
    notes
        .extend((!diagnostic.help.is_empty()).then(|| Level::HELP.message(safe(&diagnostic.help))));
    let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group.elements(notes)])
}

/// The lines that hold `span`, with it underlined.
pub(super) fn underlined(source: &Source, span: &Range<usize>) -> String {
    let snippet = excerpt(source, span, AnnotationKind::Primary, "");
    Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
}

/// Only the lines of the span go to the renderer, which would read the whole file for each snippet.
fn excerpt<'a>(
    source: &Source,
    span: &Range<usize>,
    kind: AnnotationKind,
    note: &str,
) -> Snippet<'a, Annotation<'a>> {
    let (lines, text) = (source.lines_of(span), &source.shown);
    let part = |range: Range<usize>| {
        let lines = text.get(range).unwrap_or_default().split('\n');
        Vec::from_iter(lines.map(|line| printable(line.trim_end_matches('\r')))).join("\n")
    };
    let [before, marked, after] =
        [lines.start..span.start, span.clone(), span.end..lines.end].map(part);
    let annotation = kind.span(before.len()..before.len() + marked.len());
    Snippet::source([before, marked, after].concat())
        .line_start(source.line(span))
        .annotation(annotation.label((!note.is_empty()).then(|| safe(note))))
}

fn safe(text: &str) -> String {
    printable(text).into_owned()
}
