//! The keys of a study file, as they are written.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use mfmc::{Method, OnFailure, Sampling};
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::simulator::{Function, Server, Take};

/// A table whose keys know their place in the file.
pub(super) type Table = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StudyFile {
    pub(super) title: Option<String>,
    #[serde(default)]
    pub(super) seed: u64,
    pub(super) budget: Option<Spanned<f64>>,
    pub(super) rmse: Option<Spanned<f64>>,
    pub(super) relative_error: Option<Spanned<f64>>,
    pub(super) statistics: Option<Spanned<Vec<StatisticEntry>>>,
    pub(super) outputs: Option<Spanned<Vec<Spanned<String>>>>,
    #[serde(default)]
    pub(super) method: Method,
    pub(super) sampling: Option<Sampling>,
    pub(super) surrogate: Option<bool>,
    pub(super) earlier_runs: Option<Spanned<PathBuf>>,
    pub(super) confidence: Option<Spanned<f64>>,
    pub(super) min_samples: Option<NonZeroU64>,
    pub(super) pilot: Option<usize>,
    #[serde(default)]
    pub(super) reuse_pilot: bool,
    #[serde(default)]
    pub(super) on_failure: OnFailure,
    #[serde(default)]
    pub(super) engine: Engine,
    pub(super) max_tasks: Option<NonZeroUsize>,
    #[serde(default)]
    pub(super) slurm: Table,
    #[serde(default)]
    pub(super) input: Vec<Spanned<Table>>,
    #[serde(default)]
    pub(super) correlation: Vec<CorrelationEntry>,
    #[serde(default)]
    pub(super) output: Vec<OutputEntry>,
    #[serde(default)]
    pub(super) model: Vec<ModelEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OutputEntry {
    pub(super) name: Spanned<String>,
    pub(super) statistics: Option<Spanned<Vec<StatisticEntry>>>,
    pub(super) rmse: Option<Spanned<f64>>,
    pub(super) relative_error: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StatisticEntry {
    Mean,
    Variance,
    StdDev,
    Skewness,
    Kurtosis,
    Covariance,
    Sobol,
    SobolGroups(Vec<Vec<Spanned<String>>>),
    Exceedance(f64),
    Below(f64),
    Quantile(f64),
    Cvar(f64),
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Engine {
    #[default]
    Local,
    Slurm,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CorrelationEntry {
    pub(super) inputs: Spanned<Vec<Spanned<String>>>,
    pub(super) value: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelEntry {
    pub(super) name: Spanned<String>,
    pub(super) command: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    pub(super) templates: Vec<Spanned<PathBuf>>,
    #[serde(default)]
    pub(super) read: BTreeMap<Spanned<String>, ReadEntry>,
    pub(super) dakota: Option<Spanned<Vec<String>>>,
    pub(super) umbridge: Option<Spanned<Server>>,
    pub(super) builtin: Option<Spanned<String>>,
    /// Only a program can give one.
    #[serde(skip)]
    pub(super) function: Option<Arc<dyn Function>>,
    pub(super) nodes: Option<usize>,
    #[serde(default)]
    pub(super) manual: bool,
    pub(super) cost: Option<Spanned<f64>>,
    pub(super) mean: Option<Vec<f64>>,
    pub(super) timeout: Option<Spanned<f64>>,
    pub(super) retries: Option<u32>,
    pub(super) batch: Option<NonZeroU64>,
    #[serde(default)]
    pub(super) fail_is_nan: bool,
    #[serde(default)]
    pub(super) aprepro: bool,
    #[serde(default)]
    pub(super) noisy: bool,
    pub(super) version: Option<Value>,
    #[serde(default)]
    pub(super) files: Vec<PathBuf>,
    #[serde(default)]
    pub(super) writes: Vec<PathBuf>,
    pub(super) engine: Option<Engine>,
    #[serde(default)]
    pub(super) slurm: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadEntry {
    pub(super) file: Option<Spanned<PathBuf>>,
    pub(super) pattern: String,
    pub(super) take: Option<Take>,
}
