//! Simulators that crash, hang or print nonsense.

use std::process::Command;

use crate::folder::{Folder, assert_near, estimates, number, wait_until};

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
}

#[test]
fn a_cheap_model_that_always_crashes_on_some_inputs_has_diverged_there() {
    let few = |fault| {
        let folder = Folder::powers("", fault);
        folder.edit("cost = 0.01", "cost = 0.1");
        folder
    };
    let expected = few("nan").run();
    assert!(number(&expected["models"][1]["failures"]) > 0.0);
    // The second goes on past a bad input, so its rows are not those of the first samples.
    for fault in ["crash", "skip"] {
        let results = few(fault).json("run study.toml --jobs 2 --overspend");
        assert_eq!(estimates(&results), estimates(&expected), "{fault}");
    }
    let silent = few("silent");
    let results = silent.run();
    silent.edit("cost = 0.1", "cost = 0.1\ntimeout = 100");
    silent.fail("run study.toml", &["`timeout`", "[\"cheap\"]", "--rerun"]);
    assert_near(&results["outputs"][0]["mean"], 1.0 / 6.0);
    assert!(number(&results["models"][1]["failures"]) > 0.0);
}

#[test]
fn a_rerun_does_not_lift_the_limit_on_failures() {
    let folder = Folder::powers("crash", "");
    folder.edit("budget = 60", "budget = 40\non_failure = \"continue\"");
    folder.edit("cost = 1.0", "cost = 1.0\nretries = 4");
    folder.fail("run study.toml --jobs 1 --rerun fine", &["attempts that failed", "--overspend"]);
}

#[test]
fn a_cheap_model_that_stops_working_has_not_diverged() {
    let folder = Folder::powers("", "");
    let expected = folder.json("run study.toml --out elsewhere");
    let outage = "import os, sys\nassert sys.argv[1] == '5' or not os.path.exists(os.environ['LOGS'] + '/out.log')\n";
    folder.write("power.py", &(outage.to_owned() + &folder.read("power.py")));
    for stage in ["--pilot-only", "--jobs 2"] {
        folder.write("out.log", "");
        folder.fail("run study.toml --keep-runs", &["\"cheap\"", "attempt 3 of 3"]);
        folder.shell("rm out.log");
        folder.succeed(&format!("run study.toml {stage}"));
    }
    assert_eq!(estimates(&folder.run()), estimates(&expected));
}

#[test]
fn noise_is_noticed_and_works_once_declared() {
    let folder = Folder::powers("noisy", "");
    folder.fail("run study.toml", &["\"fine\" is noisy", "noisy = true"]);
    folder.edit("cost = 1.0", "cost = 1.0\nnoisy = true");
    assert_eq!(folder.run()["outputs"], folder.run()["outputs"]);

    folder.edit("budget = 60", "budget = 4000\nstatistics = [\"sobol\"]");
    folder.fail("run study.toml", &["distribution = \"seed\""]);
    folder.edit("upper = 1", "upper = 1\n[[input]]\nname = \"s\"\ndistribution = \"seed\"");
    // The variance of x⁵ is 25/396, and that of the noise 1/16.
    let share = 25.0 / 396.0 / (25.0 / 396.0 + 1.0 / 16.0);
    assert_near(&folder.run()["outputs"][0]["sobol"][0]["total"], share);
}

#[test]
fn a_flood_of_messages_is_capped_and_a_closed_standard_error_is_borne() {
    let folder = Folder::powers("flood", "");
    folder.edit("cost = 1.0", "cost = 1.0\nretries = 0");
    let error = folder.fail("run study.toml --jobs 1", &["the last words, after 0 stored bytes"]);
    assert!(error.len() < 10_000);

    let folder = Folder::powers("flaky", "");
    let mut child = folder.start("run study.toml");
    drop(child.stderr.take());
    assert!(child.wait_with_output().unwrap().status.success());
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
fn a_passing_fault_changes_no_number_where_the_budget_allows() {
    let [flaky, sound] = ["flaky", ""].map(|fault| {
        let folder = Folder::powers(fault, fault);
        folder.edit("budget = 60", "budget = 600\nrmse = 0.001");
        estimates(&folder.run())
    });
    assert_eq!(flaky, sound);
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
fn a_second_run_is_refused_and_ctrl_c_or_a_hang_up_ends_the_first() {
    for signal in ["INT", "HUP"] {
        let folder = Folder::powers("", "hang");
        let run = folder.start_with_hang_up("SIG_DFL", "run study.toml --jobs 1");
        wait_until(|| !folder.read("children.log").is_empty());
        folder.fail("run study.toml", &["in use by another process"]);
        wait_until(|| folder.json("status study.toml")["models"][1]["running"] == 1);
        let status = folder.json("status study.toml");
        assert!(status["state"] == "running" && number(&status["spent"]) > 0.0, "{status}");

        folder.shell(&format!("kill -{signal} {}", run.id()));
        assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
        wait_for_children(&folder);
        assert_eq!(folder.json("run study.toml --dry-run")["models"][0]["runs"], 0);
    }
}

#[test]
fn a_run_under_nohup_outlives_a_hang_up() {
    let folder = Folder::powers("slow", "slow");
    let run = folder.start_with_hang_up("SIG_IGN", "run study.toml --jobs 1");
    wait_until(|| folder.calls("5") > 0);
    folder.shell(&format!("kill -HUP {}", run.id()));
    assert!(run.wait_with_output().unwrap().status.success());
}

#[test]
fn a_driver_gets_what_dakota_gives_it() {
    let folder = Folder::new();
    folder.shell(
        r#"mkdir study && cd study
        cat >helper <<'END'
#!/bin/sh
awk '$2 == "x" { print 7 + $4, "Cost"; print 3 + $4, "Mass" }' "$DAKOTA_PARAMETERS_FILE"
END
        chmod +x helper
        echo 'helper >"$DAKOTA_RESULTS_FILE"; exit 1' >driver.sh
        cat >study.toml <<'END'
budget = 20
outputs = ["mass", "cost"]
input = [{ name = "x", distribution = "uniform", lower = 0, upper = 1 }]
model = [{ name = "m", dakota = ["sh", "driver.sh"], aprepro = true, cost = 1 }]
END"#,
    );
    let outputs = &folder.json("run study/study.toml")["outputs"];
    assert_near(&outputs[0]["mean"], 3.5);
    assert_near(&outputs[1]["mean"], 7.5);
    folder.shell("sed -i 's/exit 1/exit 255/' study/driver.sh");
    folder.fail("run study/study.toml --overspend", &["exit status: 255"]);
}

#[test]
fn on_request_a_study_goes_on_where_the_high_fidelity_model_fails() {
    let [nan, crash] = ["nan", "crash"].map(|fault| {
        let folder = Folder::powers(fault, "");
        folder.edit("budget = 60", "budget = 100\non_failure = \"continue\"");
        folder.json("run study.toml --jobs 2 --overspend")
    });
    assert_eq!(estimates(&nan), estimates(&crash));
    assert_near(&nan["failure"]["probability"], 0.2);
    assert_near(&nan["outputs"][0]["mean"], 0.8_f64.powi(5) / 6.0);
    let inputs = nan["failure"]["inputs"].as_array().unwrap();
    assert!(!inputs.is_empty() && inputs.iter().all(|input| number(&input[0]) > 0.8));
}
