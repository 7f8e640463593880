//! Slurm's part played by two scripts. `.ci/slurm` tests the real one.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::folder::{Folder, estimates};

/// Runs an array's tasks at once, one after another, after the options. While there is a state in
/// `states.log`, it takes that for the array in place of running it.
pub(crate) const SBATCH: &str = r#"echo "$* $SLURM_NTASKS$SLURM_CONF" >>sbatch.log
while [ "${1#--}" != "$1" ]; do
    case $1 in --array=*) last=${1#--array=0-} ;; --job-name=*) name=${1#*=} ;; --chdir) shift ;; esac
    shift
done
state=$(head -n 1 ../states.log); sed -i 1d ../states.log
for task in $(seq 0 "$last"); do
    if [ -n "$state" ]; then echo "$name $task $state" >>queue.log; else SLURM_ARRAY_TASK_ID=$task sh "$@"; fi
done"#;

pub(crate) fn install(folder: &Folder, name: &str, script: &str) {
    folder.write(name, &format!("#!/bin/sh\n{script}\n"));
    set_permissions(folder.path(name), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_refused_array_is_sent_again_and_a_failing_squeue_is_borne() {
    let folder = Folder::powers("", "nan");
    folder.write("../states.log", "");
    let expected = folder.json("run study.toml --out local");
    folder.edit("budget", "engine = \"slurm\"\nbudget");
    folder.edit("cost =", "retries = 0\nbatch = 5000\ncost =");

    install(&folder, "squeue", "[ -e asked.log ] || { touch asked.log; exit 1; }");
    install(&folder, "sbatch", "echo 'invalid partition' >&2; exit 1");
    folder.fail("run study.toml", &["sbatch failed", "| invalid partition"]);
    install(&folder, "sbatch", SBATCH);
    assert_eq!(folder.json("run study.toml"), expected);
    assert!(folder.path("asked.log").exists());
    assert_eq!(folder.path("study-results/slurm").read_dir().unwrap().count(), 0);
}

fn cluster(states: &str) -> Folder {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 20\nmethod = \"mc\"\nengine = \"slurm\"");
    folder.edit("cost =", "retries = 0\nbatch = 5000\ncost =");
    install(&folder, "sbatch", SBATCH);
    install(&folder, "squeue", "cat queue.log");
    folder.write("queue.log", "");
    folder.write("../states.log", states);
    folder
}

#[test]
fn the_cluster_s_faults_are_not_the_model_s() {
    let folder = cluster("PREEMPTED None\nNODE_FAIL None\n");
    let results = folder.json("run study.toml --keep-runs");
    // Tasks that never started have cost nothing.
    assert_eq!(results["spent"], 20.0);
    folder.edit("\"slurm\"", "\"local\"");
    assert_eq!(estimates(&results), estimates(&folder.json("run study.toml --out local")));

    let folder = cluster("TIMEOUT TimeLimit\n");
    folder.edit("batch = 5000", "batch = 1");
    folder.fail("run study.toml", &["TIMEOUT", "raise `time`"]);
}

#[test]
fn a_pending_task_s_reason_and_its_cancellation_are_shown() {
    let folder = cluster("PENDING ReqNodeNotAvail, Reserved for maintenance\n");
    folder.shell(
        "SLURM_NTASKS=64 SLURM_CONF=/site.conf $MFMC run study.toml 2>said.log &
         until grep -q 'Reserved for maintenance' said.log; do kill -0 $!; sleep 0.05; done
         kill $! && ! wait $! && grep -q 'scancel --name=mfmc-[[:alnum:]]*$' said.log
         grep -q '^--export=ALL .* /site.conf$' sbatch.log",
    );
    assert_eq!(folder.json("status study.toml")["models"][0]["pending"], 0);
}
