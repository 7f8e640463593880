//! No edit leaves stale runs in use, and what is no edit discards none.

use serde_json::Value;

use crate::folder::{Folder, estimates, number};

/// A model that takes a part of its output from each of many places. Those in `rare` count only at
/// inputs where no repeated sample is, so that only the folder's hash can show their change.
const MODEL: &str = r#"
mkdir -p study/pkg study/data study/bin study/.config library && cd study
cat >study.toml <<END
budget = 30
input = [{ name = "x", distribution = "uniform", lower = 0, upper = 1 }]
[[model]]
name = "fine"
command = ["sh", "run.sh", "1", "--deck=deck.in"]
files = ["listed"]
cost = 1
END
cat >run.sh <<'END'
dir=$(dirname "$0")
. ./settings.sh
exec python3 -S "$dir/model.py" "$1" "$setting" "$(bin/helper)" "$(cat "$LOGS/server.log")"
END
cat >model.py <<'END'
import glob, importlib, os, sys
sys.path.append("../library")
from pkg import (
    inner,
)
import outer
x = [float(line) for line in sys.stdin.readlines()[1:]]
names = ["deck.in", "mesh.dat", "data/table.csv", ".env", ".config/a", "link", "a.out", "p.toml"]
names += ["mesh.e100"]
names += glob.glob("extra*") + glob.glob("listed/*.dat") + glob.glob("optional.dat")
rare = sum(float(open(name).read().split("=")[-1]) for name in names if "extra" not in name)
rare += inner.value + importlib.import_module("late").value + float(sys.argv[2]) + 1
always = outer.value + sum(map(float, sys.argv[3:] + sys.argv[1:2])) + len(glob.glob("extra*"))
always += float(open("../library/table.dat").read())
print("y", *(v**3 + always + rare * (0.3 < v < 0.7) / 100 for v in x), sep="\n")
open("listed/solver.log", "a").write("done\n")
END
mkdir listed
for name in deck.in mesh.e100 mesh.dat data/table.csv .env .config/a a.out optional.dat listed/a.dat \
    ../library/table.dat ../library/linked.dat ../library/other.dat ../server.log; do echo 1 >$name; done
for name in pkg/inner.py late.py ../library/outer.py p.toml; do echo 'value = 1' >$name; done
echo 3 >../library/other.dat
echo setting=1 >settings.sh
printf '#!/bin/sh\necho 1\n' >bin/helper && chmod +x bin/helper
ln -s ../library/linked.dat link
"#;

const EDITS: [&str; 35] = [
    "sed -i 's/\"$1\"/2/' run.sh",
    "sed -i 's/v\\*\\*3/v**4/' model.py",
    "sed -i 's/0.3 < v/0.2 < v/' model.py",
    "echo 'value = 2' >pkg/inner.py",
    "echo 'value = 2' >late.py",
    "echo 'value = 2' >p.toml",
    "echo setting=2 >settings.sh",
    "echo 2 >deck.in",
    "echo 2 >mesh.dat",
    "echo 2 >data/table.csv",
    "echo 2 >.env",
    "echo 2 >.config/a",
    "echo 2 >a.out",
    "echo 2 >mesh.e100",
    "echo 2 >listed/a.dat",
    "echo 2 >listed/b.dat",
    "rm listed/a.dat",
    "rm optional.dat",
    "mv optional.dat renamed.dat",
    "cp -p mesh.dat ../old && echo 2 >mesh.dat && touch -r ../old mesh.dat",
    "echo 2 >../new && touch -r mesh.dat ../new && mv ../new mesh.dat",
    "mv data ../old && mkdir data && echo 2 >data/table.csv",
    "ln -sf ../library/other.dat link",
    "echo 2 >../library/linked.dat",
    "sed -i 's/echo 1/echo 2/' bin/helper",
    "echo 'value = 2' >../library/outer.py",
    "echo 2 >../library/table.dat",
    "echo 1.2 >../library/table.dat",
    "echo 2 >../server.log",
    "echo 1 >extra.dat",
    "echo 'value = 2' >outer.py",
    "sed -i 's/\"1\"/\"2\"/' study.toml",
    "sed -i 's/upper = 1/upper = 2/' study.toml",
    "sed -i '1i seed = 1' study.toml",
    "sed -i 's/\"uniform\", lower = 0,/\"triangular\", lower = 0, mode = 0,/' study.toml",
];

fn model() -> Folder {
    let folder = Folder::new();
    folder.shell(MODEL);
    folder
}

#[test]
fn no_edit_gives_the_old_numbers() {
    for (index, edit) in EDITS.into_iter().enumerate() {
        let folder = model();
        let run = ["run study/study.toml", "run study/study.toml --out study"][index % 2];
        let old = estimates(&folder.json(run));
        folder.shell(&format!("cd study && {edit}"));
        let new = estimates(&folder.json("run study/study.toml --out fresh"));
        assert_ne!(new, old, "{edit} changes nothing");
        let error = folder.fail(run, &[]);
        assert!(error.contains("--rerun") || error.contains("--overspend"), "{edit}: {error}");
        folder.fail(&run.replace("run", "report"), &[]);
        assert_eq!(estimates(&folder.json(&format!("{run} --rerun fine"))), new, "{edit}");
        if index % 8 == 0 {
            assert_eq!(estimates(&folder.json(run)), new, "{edit}");
        }
    }
}

#[test]
fn the_question_names_the_file_and_its_answer_is_remembered() {
    for (edit, sign) in [
        ("echo '# a comment' >>late.py", "late.py has changed"),
        ("echo '# a comment' >>run.sh", "run.sh has changed"),
        ("rm optional.dat", "optional.dat has gone"),
        ("echo 2 >../server.log", "now gives y ="),
    ] {
        let (folder, run) = (model(), "run study/study.toml");
        let old = estimates(&folder.json(run));
        folder.shell(&format!("cd study && {edit}"));
        folder.fail(run, &[sign, "--rerun", "--keep-runs"]);
        assert_eq!(estimates(&folder.json(&format!("{run} --keep-runs"))), old);
        assert_eq!(estimates(&folder.json(run)), old, "{edit}");
    }
}

#[test]
fn a_linked_folder_is_part_of_the_study_s() {
    let (folder, run) = (model(), "run study/study.toml");
    folder.shell("mv study/data tables && ln -s ../tables study/data && ln -s . tables/loop");
    folder.succeed(run);
    folder.succeed(run);
    folder.shell("echo 2 >tables/table.csv");
    folder.fail(run, &["data/table.csv has changed"]);
}

#[test]
fn a_change_too_small_for_a_finished_study_counts_when_it_is_extended() {
    let (folder, run) = (model(), "run study/study.toml");
    folder.succeed(run);
    folder.shell("echo 1.000000001 >library/table.dat");
    folder.succeed(run);
    folder.shell("sed -i 's/= 30/= 300/' study/study.toml");
    folder.fail(run, &["now gives y ="]);
}

#[test]
fn an_undone_edit_still_counts_the_files_that_changed_meanwhile() {
    let (folder, run) = (model(), "run study/study.toml");
    folder.succeed(run);
    folder.shell("cd study && cp run.sh .. && echo >>run.sh && echo 2 >mesh.dat");
    folder.succeed(&format!("{run} --overspend"));
    folder.shell("cp run.sh study");
    folder.fail(run, &["mesh.dat has changed"]);
}

#[test]
fn with_no_edit_a_rerun_makes_one_run_of_each_model_and_the_other_commands_none() {
    let folder = Folder::powers("", "");
    folder.shell(
        "sed s/60/70/ study.toml >other.toml && mkdir .git && echo 1 | tee .git/HEAD slurm-7.out \
         nohup.out job.o1234 job.e1234 run.log power.py~ && $MFMC run study.toml --json >first.json 2>said.txt",
    );
    let (first, before) = (
        folder.read("first.json").parse::<Value>().unwrap(),
        ["5", "4"].map(|it| folder.calls(it)),
    );
    folder.shell(
        "echo 2 | tee .git/HEAD slurm-7.out nohup.out job.o1234 job.e1234 run.log power.py~ first.json \
         said.txt new.txt && sed -i s/70/80/ other.toml && touch power.py driver.py",
    );
    assert_eq!(folder.json("report study.toml"), first);
    assert_eq!(folder.json("status study.toml")["state"], "finished");
    folder.succeed("run study.toml --dry-run");
    folder.succeed("run study.toml --keep-runs");
    assert_eq!(["5", "4"].map(|it| folder.calls(it)), before);

    let second = folder.run();
    assert_eq!(estimates(&second), estimates(&first));
    assert_eq!(["5", "4"].map(|it| folder.calls(it) - 1), before);
    assert!((number(&second["spent"]) - number(&first["spent"]) - 1.01).abs() < 1e-9);
}

/// A model that passes each input through files with fixed names, and notes when it has company.
const SCRATCH: &str = r#"
import os, sys, time
from pathlib import Path
places = [Path("scratch.txt"), Path(__file__).resolve().with_name("own.txt")]
places += [Path(os.environ["TMPDIR"], "scratch.txt"), Path("deep/old.txt"), Path(sys.argv[1])]
mark = Path(os.environ["LOGS"], f"busy-{os.getpid()}.log")
mark.touch()
print("y")
for line in sys.stdin.readlines()[1:]:
    for place in places:
        place.write_text(line)
    time.sleep(0.01)
    if len(list(mark.parent.glob("busy-*"))) > 1:
        mark.with_name("company.log").touch()
    print(sum(float(place.read_text()) for place in places))
mark.unlink()
"#;

fn scratch_study(file: &str) -> Folder {
    let folder = Folder::new();
    folder.write("scratch.py", SCRATCH);
    folder.shell("mkdir deep && echo old >deep/old.txt");
    let (input, file) =
        ("{ name = \"x\", distribution = \"uniform\", lower = 0, upper = 1 }", folder.path(file));
    let model = format!(
        "{{ name = \"m\", command = [\"python3\", \"-S\", \"scratch.py\", {file:?}], cost = 1 }}"
    );
    folder.write("study.toml", &format!("budget = 64\ninput = [{input}]\nmodel = [{model}]"));
    folder
}

#[test]
fn fixed_file_names_give_the_numbers_of_one_job_in_parallel() {
    let folder = scratch_study("named.txt");
    let alone = folder.json("run study.toml --jobs 1 --out alone");
    assert!(!folder.path("company.log").exists());
    assert_eq!(folder.json("run study.toml --jobs 4"), alone);
    assert!(folder.path("company.log").exists() && folder.read("deep/old.txt") == "old\n");
    // What the model wrote is kept, and the copies are not.
    folder.shell(
        "cd study-results && find . -name own.txt | grep -q . && ! find . -name '*.py' | grep .",
    );
}

#[test]
fn drivers_side_by_side_share_no_scratch_file() {
    let folder = Folder::new();
    folder.write(
        "driver.sh",
        r#"awk '$2 == "x" { print $1 }' "$1" >scratch.txt; sleep 0.02; cp scratch.txt "$2""#,
    );
    let study = r#"budget = 16
input = [{ name = "x", distribution = "uniform", lower = 0, upper = 1 }]
model = [{ name = "m", dakota = ["sh", "driver.sh"], cost = 1 }]"#;
    folder.write("study.toml", study);
    assert_eq!(folder.json("run study.toml --jobs 4"), folder.json("run study.toml --out alone"));
}

#[test]
fn a_model_that_reads_what_its_earlier_runs_left_is_noticed() {
    let folder = Folder::powers("", "");
    let restart =
        "y = float(x) ** float(power) * Path('restart').exists()\n    Path('restart').touch()";
    let script = folder.read("power.py").replace("y = float(x) ** float(power)", restart);
    folder.write("power.py", &script);
    folder.fail("run study.toml --jobs 1", &["a file that an earlier run left"]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_passes_through_tee_is_no_change() {
    let folder = Folder::powers("", "");
    folder.shell("for run in 1 2; do $MFMC run study.toml 2>&1 | tee said.txt; grep 'The report' said.txt; done");
    // As on a loaded machine, it is long before `tee` starts.
    let late = "{ n=0; while [ $n -lt 100000 ]; do n=$((n + 1)); done; tee late.txt; }";
    folder.shell(&format!(
        "touch late.txt; for run in 1 2; do $MFMC run study.toml --out late 2>&1 | {late}; \
         grep 'The report' late.txt; done"
    ));
    folder.run();
}

#[test]
fn a_write_to_what_is_too_large_to_copy_is_noticed() {
    let folder = scratch_study("named.txt");
    folder.shell("cd deep && seq 2100 | xargs touch");
    folder.fail("run study.toml --jobs 4", &["deep", "`writes`"]);
    folder.edit("cost = 1", "cost = 1, writes = [\"deep/old.txt\"]");
    assert_eq!(
        estimates(&folder.json("run study.toml --jobs 2 --overspend")),
        estimates(&scratch_study("named.txt").json("run study.toml --jobs 1"))
    );
}

#[test]
fn a_scratch_file_at_a_fixed_place_in_the_folder_is_noticed() {
    let folder = scratch_study("named.txt");
    folder.write(
        "scratch.py",
        &SCRATCH.replace("Path(sys.argv[1])", "Path(os.environ[\"LOGS\"], \"fixed.txt\")"),
    );
    folder.fail("run study.toml --jobs 4", &["fixed.txt"]);
    folder.fail("run study.toml --jobs 4", &["fixed.txt"]);
    let results = folder.json("run study.toml --jobs 4 --rerun m");
    assert_eq!(
        estimates(&results),
        estimates(&scratch_study("named.txt").json("run study.toml --jobs 1"))
    );
}

#[test]
fn nothing_is_written_in_the_folder_of_a_study() {
    let folder = Folder::new();
    folder.shell(
        "mkdir study && cd study && $MFMC init && cp ../driver.py . && \
         sed -i -e 's/= 2000/= 12/' -e 's/, \"sobol\"]/]/' -e '/^name = \"medium\"/,$d' \
         -e 's/^command.*/dakota = [\"python3\", \"-S\", \"driver.py\", \"fine\"]/' study.toml && \
         sed -i '$d' study.toml && touch -d 2020-01-01 . && chmod a-w . *",
    );
    folder.succeed("run study/study.toml --out elsewhere");
    folder.shell("chmod u+w study && [ $(date -r study +%Y) = 2020 ]");
}

/// Runs a command on a terminal, and types the reply in `sys.argv[1]`.
const TERMINAL: &str = r#"
import os, pty, subprocess, sys
keyboard, terminal = pty.openpty()
os.write(keyboard, sys.argv[1].encode() + b"\n")
sys.exit(subprocess.run(sys.argv[2:], stdin=terminal, stderr=terminal).returncode)
"#;

#[test]
fn a_terminal_is_asked() {
    let (folder, run) = (model(), "run study/study.toml");
    folder.write("terminal.py", TERMINAL);
    let old = estimates(&folder.json(run));
    folder.shell(&format!("echo 2 >study/mesh.dat && ! python3 terminal.py what $MFMC {run}"));
    folder.shell(&format!("python3 terminal.py n $MFMC {run}"));
    assert_eq!(estimates(&folder.json(run)), old);
    folder.shell(&format!("echo 3 >study/mesh.dat && python3 terminal.py y $MFMC {run}"));
    assert_eq!(
        estimates(&folder.json(run)),
        estimates(&folder.json(&format!("{run} --out fresh")))
    );
}
