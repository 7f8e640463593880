//! Simulators that crash, hang or print nonsense.

use std::process::Command;

use crate::folder::{Folder, assert_near, number, wait_until};

#[test]
fn a_failure_names_the_model_and_the_input_and_quotes_the_simulator() {
    for (fault, phrase) in [
        ("crash", "exit status: 3"),
        ("nan", "NaN"),
        ("short", "cannot be used"),
        ("garbled", "cannot be used"),
    ] {
        let folder = Folder::powers(fault, "");
        let error = folder.fail("run study.toml", &["\"fine\"", phrase, "| the mesh is tangled"]);
        assert!(error.contains("x = 0.8") || error.contains("x = 0.9"), "{error}");
    }
    Folder::powers("", "crash").fail("run study.toml", &["\"cheap\"", "attempt 3 of 3"]);
}

#[test]
fn a_cheap_model_may_diverge() {
    let folder = Folder::powers("", "nan");
    folder.edit("budget = 60", "budget = 500");
    let results = folder.run();
    assert_near(&results["outputs"][0]["mean"], 1.0 / 6.0);
    assert!(number(&results["models"][1]["failures"]) > 0.0);
    assert!(folder.read("study-results/report.html").contains("pilot median"));
}

#[test]
fn a_passing_fault_changes_no_number() {
    assert_eq!(Folder::powers("flaky", "").run(), Folder::powers("", "").run());
}

#[test]
fn a_missing_program_is_named() {
    let folder = Folder::powers("", "");
    folder.edit("\"python3\"", "\"no-such-solver\"");
    folder.fail("run study.toml", &["\"fine\" cannot start \"no-such-solver\""]);
}

#[test]
fn a_driver_that_writes_fail_stops_the_run_unless_that_means_divergence() {
    let folder = Folder::powers("", "");
    folder.write("fail.sh", "echo FAIL > \"$2\"");
    folder.edit(
        "command = [\"python3\", \"-S\", \"power.py\", \"4\", \"\"]",
        "dakota = [\"sh\", \"fail.sh\"]",
    );
    folder.fail("run study.toml", &["\"cheap\"", "fail_is_nan"]);
    folder.edit("cost = 0.01", "cost = 0.01\nfail_is_nan = true");
    let cheap = &folder.run()["models"][1];
    assert_eq!(cheap["failures"], cheap["evaluations"]);
}

/// Waits for the end of every process that a hanging `power.py` started.
fn wait_for_children(folder: &Folder) {
    for id in folder.read("children.log").lines() {
        wait_until(|| {
            let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        });
    }
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let folder = Folder::powers("hang", "");
    folder.edit("cost = 1.0", "cost = 1.0\ntimeout = 1.5\nretries = 0");
    folder.fail("run study.toml --jobs 1", &["\"fine\"", "x = ", "timed out after 1.5s"]);
    wait_for_children(&folder);
}

#[test]
fn a_second_run_is_refused_and_ctrl_c_ends_the_first() {
    let folder = Folder::powers("", "hang");
    let run = folder.start("run study.toml --jobs 1");
    wait_until(|| !folder.read("children.log").is_empty());
    folder.fail("run study.toml", &["in use by another process"]);

    let signal = format!("kill -INT {}", run.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    wait_for_children(&folder);
    assert_eq!(folder.json("run study.toml --dry-run")["models"][0]["runs"], 0);
}
