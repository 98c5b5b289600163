//! The suite that every [`Filesystem`] must pass. It needs no particular runtime.
//!
//! ```
//! use leashfs_backends::{State, conformance};
//!
//! # futures_lite::future::block_on(async {
//! let report = conformance::run(|| async { Ok(State::new()) }).await;
//! assert!(report.passed(), "{report}");
//! # });
//! ```

mod arrivals;
mod changes;
mod expect;
mod links;
mod names;
mod operations;
mod primitives;
mod report;
mod text;
mod visitor;

use std::{any::Any, panic::AssertUnwindSafe, sync::Arc};

use futures_lite::{FutureExt, future::Boxed};
pub use report::{Case, Outcome, Report};

use self::expect::{Checked, Stop};
use crate::{Filesystem, Operations, Result};

type Fs = Arc<dyn Filesystem>;

/// Runs every case, each on a new filesystem from `empty`.
///
/// A filesystem must hold no files, take 6 MB, and allow every call. It may have mounts at `/a`
/// and `/a/b`: the suite works in and across those directories, and never removes them. The cases
/// on links make them in the [host folder](crate::Mount::host) behind `/a/b`, and are skipped if
/// there is none. A panic fails its case alone.
pub async fn run<F, Made>(empty: impl Fn() -> Made) -> Report
where
    F: Filesystem + 'static,
    Made: Future<Output = Result<F>>,
{
    let mut cases = Vec::new();
    for &(name, case) in CASES {
        let checked = match empty().await {
            Ok(fs) => AssertUnwindSafe(case(Arc::new(fs))).catch_unwind().await,
            Err(error) => Ok(Err(Stop::Fail(format!("can't make a filesystem: {error}")))),
        };
        let outcome = match checked {
            Ok(Ok(())) => Outcome::Passed,
            Ok(Err(Stop::Skip(why))) => Outcome::Skipped(why.into()),
            Ok(Err(Stop::Fail(why))) => Outcome::Failed(why),
            Err(panic) => Outcome::Failed(format!("panicked: {}", message(&*panic))),
        };
        cases.push(Case { name, outcome });
    }
    Report { cases }
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref().copied()).unwrap_or("with no message")
}

/// The files that [`plant`] writes, in path order. It differs from byte order at `/a.txt`.
const TREE: [(&str, &str); 5] = [
    ("/a/b/c/deep.md", "hit\nmiss\nhit again\n"),
    ("/a/b/two.txt", "two\n"),
    ("/a/one.txt", "one hit\n"),
    ("/a.txt", "a hit\n"),
    ("/z/last.md", "last hit\n"),
];

async fn plant(fs: &Fs) -> Checked {
    for (path, content) in TREE.into_iter().rev() {
        fs.write(path, content).await?;
    }
    Ok(())
}

async fn is_as_planted(fs: &Fs) -> Checked {
    expect::paths("the files", fs.glob("**", "/").await?.items, &TREE.map(|(path, _)| path))?;
    for (path, content) in TREE {
        expect::holds(fs, path, content).await?;
    }
    Ok(())
}

type CaseFn = fn(Fs) -> Boxed<Checked>;

macro_rules! cases {
    ($($topic:ident { $($case:ident,)* })*) => {
        &[$($((
            concat!(stringify!($topic), "::", stringify!($case)),
            |fs| Box::pin($topic::$case(fs)),
        ),)*)*]
    };
}

const CASES: &[(&str, CaseFn)] = cases! {
    primitives {
        the_root_is_a_directory_that_stays,
        stat_gives_a_size_only_for_files,
        missing_paths_and_paths_through_files_are_not_found,
        the_wrong_kind_is_refused,
        open_gives_one_version_in_ranges,
        a_cancelled_call_changes_nothing,
    }
    changes {
        a_put_is_asked_and_obeyed,
        a_refused_put_changes_nothing,
        a_check_sees_every_entry_in_path_order,
        a_refused_check_removes_nothing,
        concurrent_edits_all_land,
        one_of_several_creations_wins,
    }
    arrivals {
        a_consent_sees_the_tree_and_the_occupant_and_is_obeyed,
        mkdir_makes_parents_and_accepts_a_directory,
        a_copy_is_whole_and_independent,
        a_move_takes_a_whole_tree,
        only_a_file_replaces_a_file_and_only_if_asked,
        a_move_that_cannot_be_changes_nothing,
        one_of_several_moves_to_a_path_wins,
    }
    visitor {
        gets_what_it_wants_and_no_more,
        begins_and_gets_the_ignore_file_first,
        is_not_begun_where_there_is_no_directory,
        stops_when_cancelled,
    }
    links {
        primitives_report_a_link_and_follow_none,
        operations_follow_a_link_but_searches_and_deletes_do_not,
        a_link_out_of_the_mount_or_in_a_loop_is_an_error,
    }
    operations {
        bytes_go_in_and_out,
        a_write_can_be_conditional,
        ls_lists_one_directory_in_path_order,
        ls_goes_as_deep_as_asked_but_not_into_ignored_places,
        several_edits_land_together_or_not_at_all,
        read_says_how_to_go_on,
        glob_matches_names_or_relative_paths,
        grep_has_three_modes,
        grep_is_literal_unless_told,
        a_cap_keeps_the_first_in_path_order,
        a_late_search_says_so,
        an_edit_is_exact_and_unique,
        delete_takes_a_whole_tree_and_leaves_its_parent,
    }
    text {
        an_edit_keeps_line_ends,
        an_edit_can_change_line_ends,
        a_bom_is_hidden_and_kept,
        an_edit_keeps_bytes_that_do_not_decode,
        an_edit_never_mixes_encodings,
        only_lf_ends_a_line,
        a_miss_says_what_nearly_matched,
        old_text_is_needed_and_new_text_is_literal,
        a_huge_line_is_read_in_parts_and_clipped_by_grep,
        a_binary_file_is_described_and_not_searched,
    }
    names {
        odd_names_are_ordinary,
        a_look_alike_is_offered_and_not_opened,
        wildcards_match_dot_names,
        a_search_of_a_missing_folder_is_an_error,
    }
};
