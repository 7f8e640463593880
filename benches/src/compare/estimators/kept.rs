//! The rivals' results, kept under `target/rivals` so that a rerun repeats only our side.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use super::pipe::{Attempt, Pipe};
use super::task::Task;
use crate::peers::{Peers, SCRIPTS};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/rivals");
/// The packages whose versions the results depend on.
const PACKAGES: [&str; 6] = ["numpy", "openturns", "qmcpy", "SALib", "scikit-learn", "scipy"];

/// Gives the rivals' studies. Python is installed and started only if some are not yet kept.
pub(super) struct Kept {
    python: Option<PathBuf>,
    peers: OnceLock<Result<Peers>>,
    idle: Mutex<Vec<Pipe>>,
}

impl Kept {
    pub(super) fn new(python: Option<PathBuf>) -> Self {
        Self { python, peers: OnceLock::new(), idle: Mutex::default() }
    }

    /// The studies of a script, with its settings, on the first so many seeds.
    pub(super) fn studies(
        &self,
        task: &Task,
        rival: (&str, &Value),
        seeds: usize,
    ) -> Result<Vec<Attempt>> {
        let path = path(task, rival)?;
        let mut attempts: Vec<Attempt> = Vec::new();
        if path.exists() {
            attempts = serde_json::from_slice(&std::fs::read(&path)?)
                .with_context(|| format!("reading {}", path.display()))?;
        }
        if attempts.len() < seeds {
            eprintln!("{} at {}: {} {}", task.problem.name, task.budget, rival.0, rival.1);
            let mut pipe = self.pipe()?;
            for seed in attempts.len()..seeds {
                attempts.push(pipe.study(task, rival, seed)?);
            }
            self.idle.lock().expect("no holder panics").push(pipe);
            report::write_file(&path, serde_json::to_vec(&attempts)?)?;
        }
        attempts.truncate(seeds);
        Ok(attempts)
    }

    fn pipe(&self) -> Result<Pipe> {
        let peers = self.peers.get_or_init(|| Peers::new(self.python.clone()));
        let peers = peers.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let idle = self.idle.lock().expect("no holder panics").pop();
        idle.map_or_else(|| Pipe::new(peers), Ok)
    }
}

/// A file whose name changes with the script, its settings, the packages or the problem.
fn path(task: &Task, (script, settings): (&str, &Value)) -> Result<PathBuf> {
    let read = |name: &str| std::fs::read_to_string(Path::new(SCRIPTS).join(name));
    let mut hasher = DefaultHasher::new();
    (read(&format!("rivals/{script}.py"))?, read("rivals/study.py")?).hash(&mut hasher);
    for line in read("requirements.txt")?.lines() {
        if PACKAGES.iter().any(|package| line.starts_with(package)) {
            line.hash(&mut hasher);
        }
    }
    // The models are known by their outputs at one arbitrary point.
    let inputs = task.problem.inputs.distributions();
    let point: Vec<f64> = (0..inputs.len()).map(|input| 0.3 + 0.01 * input as f64).collect();
    for model in &task.problem.models {
        let mut output = [0.0];
        model.evaluator()(&point, &mut output).map_err(|error| anyhow!("{error}"))?;
        output[0].to_bits().hash(&mut hasher);
    }
    json!([settings, inputs, task.costs(), task.reference.argument]).to_string().hash(&mut hasher);
    let name = format!("{script}-{}-{}-{:016x}", task.problem.name, task.budget, hasher.finish());
    Ok(Path::new(FOLDER).join(name).with_extension("json"))
}
