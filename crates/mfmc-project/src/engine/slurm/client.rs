//! Talks to Slurm through `sbatch` and `squeue`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::simulator::quoting;
use crate::{Error, Result};

/// The variables that say how to reach Slurm, or that a user sets for every job. The others that
/// begin with `SLURM_` describe a job that mfmc itself runs in.
const KEPT_VARIABLES: [&str; 5] =
    ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS", "SLURM_MPI_TYPE"];

/// What Slurm says of a task.
pub(super) struct Listed {
    pub(super) state: String,
    pub(super) reason: String,
}

/// Each task that Slurm still knows, by job name and index.
pub(super) type Listing = HashMap<(String, usize), Listed>;

/// Submits an array. Users' text goes in as arguments, and never into the script.
pub(super) fn submit(
    folder: &Path,
    name: &str,
    indices: &str,
    options: &[String],
    task_command: &[OsString],
) -> Result<()> {
    let script = folder.join("job.sh");
    report::write_file(&script, include_str!("job.sh"))?;
    let mut sbatch = Command::new("sbatch");
    let is_in_job = std::env::var_os("SLURM_JOB_ID").is_some();
    remove_variables(&mut sbatch, |name| {
        (name.starts_with("SLURM_") && !KEPT_VARIABLES.contains(&name))
            || (name.starts_with("SRUN_") && is_in_job)
            || ["SBATCH_CLUSTERS", "SBATCH_WAIT"].contains(&name)
    });
    // A site may have another default, and the study's own `export` comes later and wins.
    sbatch.arg("--export=ALL").args(options);
    sbatch.arg(format!("--job-name={name}")).arg(format!("--array={indices}"));
    // The script opens its own log, because Slurm would expand a % in the folder's path.
    sbatch.arg("--chdir").arg(folder).arg("--output=/dev/null");
    call(sbatch.arg(script).arg(folder).args(task_command)).map(drop)
}

/// Asks about the jobs with these names.
pub(super) fn list(names: &[String]) -> Result<Listing> {
    let mut squeue = Command::new("squeue");
    // A filter that the user has set for their own listings would hide our tasks.
    remove_variables(&mut squeue, |name| name.starts_with("SQUEUE_"));
    squeue.args(["--noheader", "--all", "--array", "--states=all", "--format=%j %K %T %r"]);
    let listing = call(squeue.arg(format!("--name={}", names.join(","))))?;
    let entry = |line: &str| {
        let mut words = line.split_whitespace();
        let (task, state) =
            ((words.next()?.into(), words.next()?.parse().ok()?), words.next()?.into());
        Some((task, Listed { state, reason: Vec::from_iter(words).join(" ") }))
    };
    Ok(listing.lines().filter_map(entry).collect())
}

fn remove_variables(command: &mut Command, is_removed: impl Fn(&str) -> bool) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_removed(&name.to_string_lossy())) {
        command.env_remove(name);
    }
}

fn call(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let program = Path::new(command.get_program());
    let output = output.map_err(Error::io("start Slurm's command", program))?;
    if !output.status.success() {
        let problem = format!("{} failed", program.display());
        return Err(Error::Slurm(quoting(&problem, &String::from_utf8_lossy(&output.stderr))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
