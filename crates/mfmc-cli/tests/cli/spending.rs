//! Every run is accounted for, and the budget is not passed unasked.

use serde_json::Value;

use crate::folder::{Folder, assert_near, estimates, number, wait_until};

fn assert_true_account(folder: &Folder, results: &Value) {
    let paid = folder.calls("5") as f64 + 0.01 * (folder.calls("4") + folder.calls("3")) as f64;
    assert!((number(&results["spent"]) - paid).abs() < 1e-9, "{paid} was paid for {results}");
}

#[test]
fn an_edited_cheap_model_passes_the_budget_only_on_request() {
    let folder = Folder::powers("", "");
    let first = folder.run();
    assert_true_account(&folder, &first);
    folder.edit("\"4\"", "\"3\"");
    // What is left of this budget does not cover the high-fidelity runs that are paid for.
    folder.edit("budget = 60", "budget = 50");
    folder.fail("run study.toml", &["budget of 50", "--overspend", "\"cheap\" has changed"]);
    let status = folder.json("status study.toml");
    assert!(number(&status["spent"]) - number(&status["spending"]["checks"]) <= 60.0 + 1e-9);

    folder.edit("budget = 50", "budget = 60");
    let second = folder.json("run study.toml --rerun cheap");
    assert_true_account(&folder, &second);
    let earlier = 0.01 * number(&first["models"][1]["evaluations"]);
    assert!((number(&second["spending"]["earlier"]) - earlier).abs() < 1e-9);
    assert!(number(&second["cost"]) <= 60.0 + 1e-9 && number(&second["spent"]) > 60.0);
    assert!(folder.read("study-results/report.html").contains("earlier versions"));
    // The agreement holds when the budget is raised.
    folder.edit("budget = 60", "budget = 120");
    assert!(number(&folder.run()["cost"]) > 105.0);
}

#[test]
fn a_raised_budget_covers_the_runs_that_were_put_aside() {
    let folder = Folder::powers("", "");
    folder.run();
    folder.edit("\"4\"", "\"3\"");
    folder.edit("budget = 60", "budget = 200");
    let results = folder.run();
    assert_true_account(&folder, &results);
    let counted = number(&results["spent"]) - number(&results["spending"]["checks"]);
    assert!((175.0..=200.000001).contains(&counted), "{results}");
}

#[test]
fn the_rows_before_a_crash_are_kept() {
    let [sound, folder] = ["", "fifty"].map(|fault| Folder::powers("", fault));
    folder.edit("cost = 0.01", "cost = 0.01\nbatch = 200");
    let (expected, results) = (sound.run(), folder.json("run study.toml --jobs 1"));
    assert_eq!(results["outputs"], expected["outputs"]);
    assert_true_account(&folder, &results);
    // The run that crashed, and the last one before it, which is confirmed alone.
    assert_eq!(folder.calls("4"), sound.calls("4") + 2);
}

#[test]
fn a_slow_first_call_does_not_set_the_cost() {
    let folder = Folder::powers("", "");
    folder.edit("cost = ", "# cost = ");
    folder.edit("budget = 60", "rmse = 0.02");
    let warm_up = "import os, time\nif not os.path.exists('cache'):\n    time.sleep(2)\n    open('cache', 'w')\n";
    folder.write("power.py", &(warm_up.to_owned() + &folder.read("power.py")));
    let results = folder.json("run study.toml --jobs 1");
    // With the two seconds, a sample of the pilot would cost over 0.1.
    assert!(number(&results["models"][0]["cost"]) < 0.02, "{results}");
    assert!(number(&results["spent"]) > 4.0);
}

#[test]
fn a_budget_and_a_target_both_hold_and_a_pilot_stays_small() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 60\nrmse = 1e-9");
    let results = folder.run();
    assert!(results["target_met"] == false && number(&results["cost"]) <= 60.0 + 1e-9);

    folder.edit("budget = 60\nrmse = 1e-9", "budget = 1e5\nrmse = 0.01");
    let results = folder.json("run study.toml --out loose");
    assert!(results["target_met"] == true && number(&results["cost"]) < 1e3);

    folder.shell("$MFMC run study.toml --out told 2>&1 | grep 'The plan is forecast to cost'");

    let before = folder.calls("5");
    folder.edit("budget = 1e5\nrmse = 0.01", "rmse = 1e-5");
    let outlook = folder.json("run study.toml --pilot-only --out tight");
    assert!(folder.calls("5") - before < 500 && number(&outlook["plan"]["cost"]) > 0.0);
}

/// What a study's runs have cost, but for those that stand outside the budget.
fn charged(results: &Value) -> f64 {
    let spending = &results["spending"];
    number(&results["spent"]) - number(&spending["checks"]) - number(&spending["timing"])
}

#[test]
fn failures_come_out_of_the_budget_unless_the_user_agrees() {
    let folder = Folder::powers("flaky", "flaky");
    let results = folder.run();
    assert_true_account(&folder, &{
        // The attempts that failed logged no sample.
        let mut logged = results.clone();
        logged["spent"] =
            (number(&results["spent"]) - number(&results["spending"]["failures"])).into();
        logged
    });
    assert!(charged(&results) <= 60.000001 && number(&results["cost"]) > 54.0, "{results}");
    assert!(results["warnings"].to_string().contains("--overspend"), "{results}");
    assert_eq!(estimates(&folder.run()), estimates(&results));
    assert_eq!(estimates(&folder.json("report study.toml")), estimates(&results));
    let finished = folder.json("run study.toml --overspend");
    assert_eq!(estimates(&finished), estimates(&Folder::powers("", "").run()));
}

/// It gives x⁵ or x⁴, and crashes on its first attempt at one input in sixteen: POWER.
const FICKLE: &str = r#"
NR == 1 { print "y"; next }
{
    print power >>(ENVIRON["LOGS"] "/calls.log")
    mark = ENVIRON["LOGS"] "/failed-" power $1 ".log"
    if (int($1 * 4096) % 16 == 3 && (getline <mark) < 0) { print "" >mark; exit 3 }
    printf "%.17g\n", $1 ^ power
}"#;

#[test]
fn a_study_that_keeps_failing_uses_what_the_budget_lasts_for() {
    for (goal, budget, jobs) in [
        ("method = \"mc\"", 100.0, 1),
        ("sampling = \"random\"", 100.0, 2),
        ("statistics = [\"sobol\"]", 300.0, 3),
        ("rmse = 1e-12", 100.0, 2),
    ] {
        let folder = Folder::powers("", "");
        folder.write("fickle.awk", FICKLE);
        folder.edit("budget = 60", &format!("budget = {budget}\n{goal}"));
        folder.edit(r#""python3", "-S", "power.py", ""#, r#""awk", "-F,", "-v", "power="#);
        folder.edit(r#", ""]"#, r#", "-f", "fickle.awk"]"#);
        folder.edit("cost = 0.01", "cost = 0.1");
        let results = folder.json(&format!("run study.toml --jobs {jobs}"));
        let paid = folder.calls("5") as f64 + 0.1 * folder.calls("4") as f64;
        assert!(paid - number(&results["spending"]["checks"]) <= budget + 1e-6, "{results}");
        assert!(results["warnings"].to_string().contains("--overspend"), "{results}");
        assert!(number(&results["cost"]) > 0.75 * budget, "{results}");
        assert_near(&results["outputs"][0]["mean"], 1.0 / 6.0);
        assert_eq!(estimates(&folder.json("report study.toml")), estimates(&results));
    }
}

/// A study of one model with a measured cost, each of whose runs starts with a script.
fn measured(budget: f64, script: &str) -> Folder {
    let folder = Folder::new();
    folder.write("model.sh", &format!("echo 5 >>\"$LOGS/calls.log\"\n{script}\ncat"));
    let study = r#"input = [{ name = "x", distribution = "uniform", lower = 0, upper = 1 }]
model = [{ name = "m", command = ["sh", "model.sh"], batch = 1 }]"#;
    folder.write("study.toml", &format!("budget = {budget}\n{study}"));
    folder
}

#[test]
fn no_run_starts_once_slow_runs_have_taken_the_budget() {
    let folder = measured(3.0, "[ $(wc -l <\"$LOGS/calls.log\") -le 10 ] || sleep 0.5");
    let results = folder.json("run study.toml --jobs 1");
    // The plan is for hundreds of runs, and six of the slow ones are all that there is time for.
    assert!(folder.calls("5") <= 16, "{results}");
    assert_eq!(estimates(&folder.json("report study.toml")), estimates(&results));

    let folder = measured(0.5, "sleep 0.2");
    folder
        .fail("run study.toml --jobs 1", &["took longer", "The rest of this round", "--overspend"]);
    assert!(folder.calls("5") <= 2);
}

#[test]
fn a_pause_is_no_part_of_a_cost() {
    let folder = measured(1.0, "until [ -e \"$LOGS/go.log\" ]; do sleep 0.01; done");
    folder.edit("budget = 1", "rmse = 0.1");
    let run = folder.start("run study.toml --jobs 1 --json");
    wait_until(|| folder.calls("5") > 0);
    folder.shell(&format!(
        "sleep 0.1; kill -STOP {0}; sleep 5; kill -CONT {0}; touch go.log",
        run.id()
    ));
    let results: Value = serde_json::from_slice(&run.wait_with_output().unwrap().stdout).unwrap();
    assert!(charged(&results) < 5.0, "{results}");
}

#[test]
fn a_budget_that_is_too_small_is_told_one_that_is_enough() {
    let folder = Folder::powers("", "");
    folder.run();
    folder.edit("budget = 60", "budget = 30");
    let error = folder.fail("run study.toml", &["a budget of 30 is too small"]);
    let least = error.split("at least ").nth(1).unwrap().split(". ").next().unwrap();
    assert!(least.len() <= 5, "{error}");
    folder.edit("budget = 30", &format!("budget = {least}"));
    folder.run();
}
