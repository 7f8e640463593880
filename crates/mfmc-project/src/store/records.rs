//! All that a rerun needs besides outputs. Each record is stored as the JSON of its type.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use mfmc::{Paid, Plan, Sampling};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::SeriesId;
use crate::earlier::Earlier;
use crate::folder::Listing;
use crate::ranges::Ranges;
use crate::timing::Timing;

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) general: Table<String, General>,
    pub(crate) versions: Table<String, Version>,
    /// The version whose runs a fingerprint uses.
    pub(crate) aliases: Table<String, String>,
    /// The study's folder as it has been, by a hash of its contents.
    pub(crate) listings: Table<String, Listing>,
    pub(crate) series: Table<SeriesId, Series>,
    /// By their definitions.
    pub(crate) studies: Table<String, Attempt>,
    /// What the study's own file of runs held when `earlier_runs` first named it, by design.
    pub(crate) earlier: Table<String, Earlier>,
}

/// What concerns the whole store. There is one, under the empty key.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct General {
    /// The number of records, by which the loss of one shows.
    pub(super) records: usize,
    /// The sampling and the surrogate setting that the store began with.
    pub(crate) sampling: Sampling,
    pub(crate) surrogate: Option<bool>,
    /// The cost of unused and failed runs that the user has agreed to pay on top of the budget.
    pub(crate) written_off: f64,
    /// Files that are no part of any model: imports, our own output, and what models write. Those
    /// in the study's folder are relative to it.
    pub(crate) ignored: BTreeSet<PathBuf>,
    /// The models, by name, that rewrite a file which all their runs share, and so run alone.
    pub(crate) solitary: BTreeSet<String>,
}

/// A model in one state: all its runs may be used together.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Version {
    pub(crate) name: String,
    /// Of the versions with one name, the one in use last has the highest.
    pub(crate) recency: u64,
    /// The names of its outputs, once it has given any.
    pub(crate) outputs: Option<Vec<String>>,
    /// The listing of the folder in which its runs are known to hold.
    pub(crate) listing: Option<String>,
    /// Whether release 0.1.0 made it, and no model has been found to be this one yet.
    pub(crate) is_unclaimed: bool,
    /// Whether `--rerun` made it, and no study has ended since.
    pub(crate) is_rerun: bool,
    /// Whether a sample has been repeated right after a round of its runs.
    pub(crate) is_vetted: bool,
    /// The inputs at which it failed on every attempt, and whether one has ever passed on a retry.
    pub(crate) failed_inputs: u64,
    pub(crate) has_retry_helped: bool,
    /// Whether NaN is stored for a run that failed, and the settings under which that holds.
    pub(crate) has_stored_failures: bool,
    pub(crate) patience: Option<Patience>,
    /// The sample that is repeated, by design.
    pub(crate) witnesses: BTreeMap<String, Witness>,
    /// The cost of a run as last declared. Without one, runs cost their seconds.
    pub(crate) cost: Option<f64>,
    /// The costs that release 0.1.0 measured, by design.
    pub(crate) released_costs: BTreeMap<String, f64>,
    pub(crate) timing: Timing,
    pub(crate) work: Ledger,
}

/// The settings of a model that decide which runs count as failed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Patience {
    pub(crate) timeout: Option<Duration>,
    pub(crate) retries: u32,
    pub(crate) fail_is_nan: bool,
}

/// Every run of a version, by what became of it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    pub(crate) samples: Tally,
    pub(crate) timing: Tally,
    pub(crate) checks: Tally,
    pub(crate) failures: Tally,
    /// In flight when the user ended the run. Resuming repeats them on top of the budget.
    pub(crate) interrupted: Tally,
    /// Cut short by the cluster, lost to damage, or failed at a shifted point.
    pub(crate) lost: Tally,
    /// The batches that run on this machine now. If the process is killed, they were interrupted.
    pub(crate) running: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) runs: u64,
    pub(crate) seconds: f64,
}

/// A stored sample that is run again to see whether a version's runs still hold.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub(crate) series: SeriesId,
    pub(crate) sample: u64,
    /// The bits of other outputs that it gave, if the user chose to keep the runs all the same.
    pub(crate) accepted: Option<Vec<u64>>,
    /// The same while the user has yet to choose, with what to tell them.
    pub(crate) disputed: Option<(Option<Vec<u64>>, String)>,
}

/// One version of a model on one stream of inputs.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Series {
    pub(crate) version: String,
    pub(crate) design: String,
    pub(crate) stream: u64,
    pub(crate) stored: Ranges,
    /// The samples that were handed out to be run by hand.
    pub(crate) exported: Ranges,
    /// How far it was asked for: by the study's layout, then by the model's place in it.
    pub(crate) asked: BTreeMap<String, BTreeMap<usize, u64>>,
    /// How far release 0.1.0 asked for it, by layout.
    pub(crate) released_stops: BTreeMap<String, u64>,
}

/// All that makes a study plan as it did before.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Attempt {
    /// The samples that it built on.
    pub(crate) paid: Paid,
    /// The part of the budget that had gone to failures, and to runs which it cannot use.
    pub(crate) wasted: f64,
    /// Whether the user has agreed to pay for unused runs on top of the budget.
    pub(crate) may_overspend: bool,
    /// Whether they have agreed to finish the plan, whatever fails or is slow.
    pub(crate) has_no_limit: bool,
    /// The samples of the plan that the budget did not last for.
    pub(crate) given_up: BTreeMap<SeriesId, Ranges>,
    /// Whether damage to the store has lost runs since it began.
    pub(crate) has_lost_runs: bool,
    /// Each model's measured cost after each round.
    pub(crate) costs: BTreeMap<usize, Vec<f64>>,
    pub(crate) has_ended: bool,
    /// The standard error of each output's mean, once it has ended.
    pub(crate) std_errors: BTreeMap<String, f64>,
    /// The size of the pilot and the plan, if release 0.1.0 ended it. That planned otherwise.
    pub(crate) released: Option<(usize, Plan)>,
}

impl Tally {
    pub(crate) fn add(&mut self, runs: u64, seconds: f64) {
        self.runs += runs;
        self.seconds += seconds;
    }

    /// Moves some runs to another tally, with their share of the time.
    pub(crate) fn transfer(&mut self, runs: u64, to: &mut Self) {
        let runs = runs.min(self.runs);
        let seconds = self.seconds * runs as f64 / self.runs.max(1) as f64;
        (self.runs, self.seconds) = (self.runs - runs, self.seconds - seconds);
        to.add(runs, seconds);
    }
}

/// Records of one kind, which knows those that are yet to be written.
pub(crate) struct Table<K, T> {
    rows: BTreeMap<K, T>,
    edited: BTreeSet<K>,
}

impl<K, T> Default for Table<K, T> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), edited: BTreeSet::new() }
    }
}

impl<K, T> std::ops::Deref for Table<K, T> {
    type Target = BTreeMap<K, T>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl<K: Ord + Clone, T: Default> Table<K, T> {
    /// The record under a key, which is made if there is none.
    pub(crate) fn edit(&mut self, key: &K) -> &mut T {
        self.edited.insert(key.clone());
        self.rows.entry(key.clone()).or_default()
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&K, &T) -> bool) {
        let removed = self.rows.extract_if(.., |key, row| !keep(key, row));
        self.edited.extend(removed.map(|(key, _)| key));
    }
}

/// A table of any kind.
trait Stored {
    fn load(&mut self, key: &str, json: &str) -> Option<()>;
    fn count(&self) -> usize;
    /// The JSON of each record that was edited since the last call, or nothing if it was removed.
    fn take_edits(&mut self) -> Vec<(String, Option<String>)>;
}

impl<K: Ord + FromStr + ToString, T: Serialize + DeserializeOwned> Stored for Table<K, T> {
    fn load(&mut self, key: &str, json: &str) -> Option<()> {
        self.rows.insert(key.parse().ok()?, serde_json::from_str(json).ok()?);
        Some(())
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn take_edits(&mut self) -> Vec<(String, Option<String>)> {
        let json = |row| serde_json::to_string(row).expect("plain data has a JSON form");
        let edited = std::mem::take(&mut self.edited);
        edited.iter().map(|key| (key.to_string(), self.rows.get(key).map(json))).collect()
    }
}

impl Records {
    fn tables(&mut self) -> [(&'static str, &mut dyn Stored); 7] {
        [
            ("general", &mut self.general),
            ("version", &mut self.versions),
            ("alias", &mut self.aliases),
            ("listing", &mut self.listings),
            ("series", &mut self.series),
            ("study", &mut self.studies),
            ("earlier", &mut self.earlier),
        ]
    }

    fn count(&mut self) -> usize {
        self.tables().iter().map(|(_, table)| table.count()).sum()
    }

    /// The records, and whether they are all that there were.
    pub(super) fn load(stored: &BTreeMap<String, String>) -> (Self, bool) {
        let mut records = Self::default();
        for (kind, table) in records.tables() {
            for (key, json) in stored {
                key.strip_prefix(kind).and_then(|key| table.load(key.strip_prefix('/')?, json));
            }
        }
        let is_complete = records.general.get("").map(|it| it.records) == Some(records.count());
        records.general.rows.entry(String::new()).or_default();
        (records, is_complete)
    }

    /// What has to be written, by key.
    pub(super) fn take_edits(&mut self) -> Vec<(String, Option<String>)> {
        self.general.rows.entry(String::new()).or_default();
        let count = self.count();
        if self.general().records != count {
            self.edit_general().records = count;
        }
        let mut edits = Vec::new();
        for (kind, table) in self.tables() {
            let taken = table.take_edits().into_iter();
            edits.extend(taken.map(|(key, json)| (format!("{kind}/{key}"), json)));
        }
        edits
    }

    pub(crate) fn general(&self) -> &General {
        &self.general[""]
    }

    pub(crate) fn edit_general(&mut self) -> &mut General {
        self.general.edit(&String::new())
    }
}
