//! Slurm's part played by two scripts. `.ci/slurm` tests the real one.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use crate::folder::Folder;

/// Runs an array's tasks at once, one after another. The script and its two arguments come last.
const SBATCH: &str = r#"while [ $# -gt 3 ]; do
    case $1 in --array=*) last=${1#--array=0-} ;; esac
    shift
done
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh "$@"; done"#;

fn install(folder: &Folder, name: &str, script: &str) {
    folder.write(name, &format!("#!/bin/sh\n{script}\n"));
    set_permissions(folder.path(name), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_refused_array_is_sent_again_and_a_failing_squeue_is_borne() {
    let folder = Folder::powers("", "nan");
    let expected = folder.json("run study.toml --out local");
    folder.edit("budget", "engine = \"slurm\"\nbudget");
    folder.edit("cost =", "retries = 0\nbatch = 5000\ncost =");

    install(&folder, "squeue", "[ -e asked ] || { touch asked; exit 1; }");
    install(&folder, "sbatch", "echo 'invalid partition' >&2; exit 1");
    folder.fail("run study.toml", &["sbatch failed", "| invalid partition"]);
    install(&folder, "sbatch", SBATCH);
    assert_eq!(folder.json("run study.toml"), expected);
    assert!(folder.path("asked").exists());
    assert_eq!(folder.path("study-results/slurm").read_dir().unwrap().count(), 0);
}
