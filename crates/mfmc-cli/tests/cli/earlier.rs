//! `earlier_runs`: a file of runs that the user had already.

use serde_json::Value;

use crate::folder::{Folder, assert_near, estimates, number};

/// A study of x²⁰ that is too small to learn that polynomial by itself.
fn study(file: &str) -> Folder {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", &format!("budget = 24\nearlier_runs = \"{file}\""));
    folder.edit("\"5\"", "\"20\"");
    folder
}

/// A file as a study writes it, in which the cheap model's rows would mislead.
fn runs(count: u32) -> String {
    let row = |index: u32| {
        let x = (f64::from(index) + 0.5) / f64::from(count);
        format!("fine,{x},{}\ncheap,{x},{}\n", x.powi(20), 100.0 * (40.0 * x).sin())
    };
    format!("model,x,y\n{}fine,0.123,\n", String::from_iter((0..count).map(row)))
}

fn error(results: &Value) -> f64 {
    assert_near(&results["outputs"][0]["mean"], 1.0 / 21.0);
    number(&results["outputs"][0]["mean"]["std_error"])
}

#[test]
fn earlier_runs_cut_the_error_and_their_file_is_no_part_of_a_model() {
    let (folder, without) = (study("old.csv"), study("old.csv"));
    without.edit("earlier_runs", "# earlier_runs");
    for folder in [&folder, &without] {
        folder.write("old.csv", &runs(400));
    }
    let (results, plain) = (folder.run(), without.run());
    assert!(error(&results) < 0.1 * error(&plain), "{} and {}", error(&results), error(&plain));
    assert_eq!(estimates(&folder.run()), estimates(&results));

    folder.write("old.csv", &runs(500));
    let again = folder.run();
    assert!(error(&again) < 0.1 * error(&plain) && number(&again["spending"]["samples"]) <= 24.0);
}

#[test]
fn the_studys_own_file_changes_no_rerun() {
    let folder = study("study-results/evaluations.csv");
    folder.edit("earlier_runs", "# earlier_runs");
    let first = folder.run();
    folder.edit("# earlier_runs", "earlier_runs");
    assert_eq!(estimates(&folder.run()), estimates(&first));

    // A copy is any other file, of whose rows none is fit for these samples.
    folder.write("copy.csv", &folder.read("study-results/evaluations.csv"));
    folder.write(
        "copy.toml",
        &folder.read("study.toml").replace("study-results/evaluations", "copy"),
    );
    let copied = folder.json("run copy.toml");
    assert_eq!((&copied["earlier_runs"], &copied["outputs"]), (&0.into(), &first["outputs"]));

    // Another seed learns from what the file held, and goes on doing so once that is rewritten.
    folder.edit("budget = 24", "budget = 24\nseed = 1");
    let second = folder.json("run study.toml --overspend");
    // With one input, some rows lie within six digits of the new samples by chance.
    let share = number(&second["earlier_runs"]) / number(&first["models"][0]["evaluations"]);
    assert!((0.5..=1.0).contains(&share), "{share}");
    let again = folder.run();
    assert_eq!(estimates(&again), estimates(&second));
    assert_eq!(again["spending"]["samples"], second["spending"]["samples"]);
}

#[test]
fn a_file_of_no_use_is_refused_with_the_cause() {
    let folder = study("old.csv");
    folder.fail("run study.toml", &["earlier_runs", "old.csv"]);
    for (right, wrong, cause) in [
        ("model,x", "model,u", "\"x\""),
        ("fine", "finest", "no row has the high-fidelity model's name"),
        ("0.123", "about 0.1", "line 22"),
    ] {
        folder.write("old.csv", &runs(10).replace(right, wrong));
        folder.fail("run study.toml", &[cause]);
    }
    assert_eq!(folder.calls("20"), 0);
    folder.write("old.csv", &runs(10).replace("x,y", "x,w"));
    folder.fail("run study.toml", &["no column for the output \"y\""]);
}

#[test]
fn the_file_is_part_of_a_model_as_soon_as_that_names_it() {
    let folder = study("old.csv");
    folder.write("old.csv", &runs(10));
    folder.run();
    folder.edit("\"4\", \"\"", "\"4\", \"old.csv\"");
    folder.succeed("run study.toml --overspend");
    folder.write("old.csv", &runs(20));
    folder.fail("run study.toml", &["old.csv has changed"]);
}
