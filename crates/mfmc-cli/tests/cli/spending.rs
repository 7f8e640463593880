//! Every run is accounted for, and the budget is not passed unasked.

use serde_json::Value;

use crate::folder::{Folder, number};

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

    let before = folder.calls("5");
    folder.edit("budget = 1e5\nrmse = 0.01", "rmse = 1e-5");
    let outlook = folder.json("run study.toml --pilot-only --out tight");
    assert!(folder.calls("5") - before < 500 && number(&outlook["plan"]["cost"]) > 0.0);
}
