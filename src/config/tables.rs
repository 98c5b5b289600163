//! The tables of `leashfs.toml`.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::source::Source;
use crate::{
    Indexing, Mode, Operation, Origin, Policy, Result, Rule, tools::Gate, with_nearest_word,
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a leashfs configuration")]
pub(super) struct Tables {
    #[serde(default)]
    pub allow_holes: bool,
    #[serde(default)]
    pub mount: Vec<Spanned<MountTable>>,
    #[serde(default)]
    pub rule: Vec<Spanned<RuleTable>>,
    #[serde(default)]
    pub interrupt_on: Gates,
    #[serde(default)]
    pub agent: BTreeMap<String, AgentTable>,
    pub checkpointer: Option<Spanned<DatabaseKeys>>,
    pub audit: Option<AuditTable>,
    pub deepcode: Option<DeepCodeTable>,
}

pub(super) type Gates = BTreeMap<Spanned<String>, Gate>;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [agent.NAME] table")]
pub(super) struct AgentTable {
    pub rule: Option<Vec<Spanned<RuleTable>>>,
    pub interrupt_on: Option<Gates>,
    #[serde(default)]
    pub narrow: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [audit] table with a `path`")]
pub(super) struct AuditTable {
    pub path: Spanned<PathBuf>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [deepcode] table with a `project`")]
pub(super) struct DeepCodeTable {
    pub project: Spanned<PathBuf>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[mount]] table")]
pub(super) struct MountTable {
    pub path: Spanned<String>,
    #[serde(rename = "type")]
    pub backend: Backend,
    pub root: Option<Spanned<PathBuf>>,
    pub quota: Option<Spanned<u64>>,
    pub index: Option<Spanned<Indexing>>,
    pub url: Option<Spanned<String>>,
    pub url_env: Option<Spanned<String>>,
    pub namespace: Option<Spanned<String>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [checkpointer] table with a `url`")]
pub(super) struct DatabaseKeys {
    pub url: Option<Spanned<String>>,
    pub url_env: Option<Spanned<String>>,
    pub namespace: Option<Spanned<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Backend {
    Disk,
    Sandbox,
    State,
    Store,
    Overlay,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[rule]] table")]
pub(super) struct RuleTable {
    operations: Vec<Operation>,
    paths: Vec<Spanned<String>>,
    mode: Mode,
}

impl Tables {
    pub fn parse(source: &Source) -> Result<Self> {
        toml::from_str(&source.text).map_err(|error| {
            let cause = with_nearest_word(error.message().trim_end())
                .replace(
                    "map, expected a sequence",
                    "a single table; use two brackets, as in [[mount]] and [[rule]]",
                )
                .replace("expected a sequence", "expected a list in brackets")
                .replace("expected u64", "expected a whole number of bytes");
            source.error(error.span().unwrap_or_default(), cause)
        })
    }
}

pub(super) fn policy(source: &Source, tables: &[Spanned<RuleTable>]) -> Result<Policy> {
    let rule = |table: &Spanned<RuleTable>| {
        let RuleTable { operations, paths, mode } = table.get_ref();
        let build = |paths: &[Spanned<String>]| {
            Rule::new(*mode, operations.iter().copied(), paths.iter().map(Spanned::get_ref))
        };
        let rule = build(paths).map_err(|error| {
            let at_fault =
                paths.chunks(1).find(|path| !operations.is_empty() && build(path).is_err());
            source.error(at_fault.map_or(table.span(), |path| path[0].span()), error)
        })?;
        let patterns = paths.iter().map(Spanned::span).collect();
        Ok(rule.written_at(Origin {
            file: source.name.clone(),
            line: source.line(&table.span()),
            patterns,
        }))
    };
    tables.iter().map(rule).collect::<Result<Vec<_>>>().map(Policy::new)
}
