//! The models' measured costs, as `costs.json` keeps them for a later run to replay.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Costs {
    version: u32,
    /// The seconds of one run on one thread, by case and model.
    seconds: BTreeMap<String, f64>,
    /// The file that is being replayed.
    #[serde(skip)]
    source: Option<PathBuf>,
}

impl Default for Costs {
    fn default() -> Self {
        Self { version: VERSION, seconds: BTreeMap::new(), source: None }
    }
}

impl Costs {
    pub(super) fn replay(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(Error::at(path))?;
        let costs: Self = serde_json::from_str(&text).map_err(Error::at(path))?;
        if costs.version != VERSION {
            let found = costs.version;
            return Err(Error::at(path)(format!("its version is {found}, and we read {VERSION}")));
        }
        if let Some((name, cost)) = costs.seconds.iter().find(|(_, cost)| **cost <= 0.0) {
            return Err(Error::at(path)(format!("the cost of \"{name}\" is {cost}, not positive")));
        }
        Ok(Self { source: Some(path.to_owned()), ..costs })
    }

    /// The cost to use for a model: the replayed one, or else the measured one, which is recorded.
    pub(super) fn settle(&mut self, name: String, measured: f64) -> Result<f64> {
        let Some(path) = &self.source else {
            return Ok(*self.seconds.entry(name).or_insert(measured));
        };
        self.seconds.get(&name).copied().ok_or_else(|| {
            Error::at(path)(format!("it has no cost for \"{name}\": replay a run that covers it"))
        })
    }
}
