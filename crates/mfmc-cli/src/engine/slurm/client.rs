//! Talks to Slurm through `sbatch` and `squeue`.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::simulator::quoting;

/// The states from which a task does not run again.
const ENDED: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

/// The state of each task that Slurm still knows, by job name and index.
pub(super) type States = HashMap<(String, usize), String>;

pub(super) fn has_ended(state: &str) -> bool {
    ENDED.contains(&state)
}

/// Submits an array. Users' text goes in as arguments, and never into the script.
pub(super) fn submit(folder: &Path, name: &str, indices: &str, options: &[String]) -> Result<()> {
    let script = folder.join("job.sh");
    report::write_file(&script, include_str!("job.sh"))?;
    let mut sbatch = Command::new("sbatch");
    sbatch.args(options).arg(format!("--job-name={name}")).arg(format!("--array={indices}"));
    // The script opens its own log, because Slurm would expand a % in the folder's path.
    sbatch.arg("--chdir").arg(folder).arg("--output=/dev/null");
    sbatch.arg(script).arg(std::env::current_exe()?).arg(folder);
    call(&mut sbatch).map(drop)
}

/// Asks about the jobs with these names, which commas separate.
pub(super) fn states(names: &str) -> Result<States> {
    let mut squeue = Command::new("squeue");
    // A filter that the user has set for their own listings would hide our tasks.
    for (variable, _) in std::env::vars_os() {
        if variable.to_string_lossy().starts_with("SQUEUE_") {
            squeue.env_remove(variable);
        }
    }
    squeue.args(["--noheader", "--all", "--array", "--states=all", "--format=%j %K %T"]);
    let listing = call(squeue.arg(format!("--name={names}")))?;
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        Some(((words.next()?.into(), words.next()?.parse().ok()?), words.next()?.into()))
    };
    Ok(listing.lines().filter_map(entry).collect())
}

fn call(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().with_context(|| {
        format!("cannot start {program}; run mfmc on a machine that has Slurm's commands")
    })?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), quoting(&format!("{program} failed"), &errors));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
