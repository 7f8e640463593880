//! The files that a study leaves: what they hold, and whose files they never replace.

use std::path::Path;

use serde_json::Value;

use crate::folder::{Folder, number};

const FILES: [&str; 4] = ["results.json", "report.html", "estimates.csv", "evaluations.csv"];

/// The cells of a file of results that has no quotes, header first.
fn rows(folder: &Folder, name: &str) -> Vec<Vec<String>> {
    let text = folder.read(&format!("study-results/{name}"));
    text.lines().map(|line| line.split(',').map(String::from).collect()).collect()
}

fn count(rows: &[Vec<String>], model: &str, purpose: &str) -> u64 {
    rows.iter().filter(|row| row[0] == model && row[1] == purpose).count() as u64
}

/// What a command that must succeed says on standard error.
fn said(folder: &Folder, line: &str) -> String {
    let output = folder.start(line).wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in: {text:.3000}");
    }
}

#[test]
fn every_run_and_every_estimate_has_a_row() {
    let folder = Folder::powers("pair", "pair");
    let statistics = r#"[{ exceedance = 0.5 }, { quantile = 0.5 }, "covariance", "sobol"]"#;
    folder.edit("budget = 60", &format!("budget = 150\nstatistics = {statistics}"));
    let results = folder.run();

    let runs = rows(&folder, "evaluations.csv");
    assert_eq!(runs[0], ["model", "purpose", "x", "y", "twice"]);
    for (index, (model, power)) in [("fine", 5), ("cheap", 4)].into_iter().enumerate() {
        let own = Vec::from_iter(runs.iter().filter(|row| row[0] == model));
        assert_eq!(own.len(), results["models"][index]["evaluations"]);
        assert_eq!(count(&runs, model, "sobol"), 2 * count(&runs, model, "sample"));
        for row in own {
            let [x, y, twice] = [2, 3, 4].map(|column| row[column].parse::<f64>().unwrap());
            assert!((y - x.powi(power)).abs() < 1e-15 && twice == 2.0 * y, "{row:?}");
        }
    }
    let plain = format!("From {} runs of", count(&runs, "fine", "sample"));
    let page = folder.read("study-results/report.html");
    assert_has(&page, &[&plain, "lead\">The probability that y is above 0.5 is 0.1", "seed is 0"]);
    assert_has(&page, &["uniform: lower = 0.0, upper = 1.0", "Each round", "Predicted"]);

    let estimates = rows(&folder, "estimates.csv");
    assert_eq!(estimates.len(), 1 + 8 + 7);
    let y = &results["outputs"][0];
    for (what, json) in [
        (["y", "mean", "", ""], &y["mean"]),
        (["y", "exceedance", "0.5", ""], &y["exceedances"][0]["probability"]),
        (["y", "covariance", "", "twice"], &y["covariances"][1]),
        (["twice", "sobol_total", "", "x"], &results["outputs"][1]["sobol"][0]["total"]),
    ] {
        let row = estimates.iter().find(|row| row[..4] == what).unwrap();
        let numbers =
            [&json["estimate"], &json["std_error"], &json["interval"][0], &json["interval"][1]];
        assert_eq!([4, 5, 6, 7].map(|at| row[at].parse::<f64>().unwrap()), numbers.map(number));
    }
}

#[test]
fn shifted_points_are_marked_and_stay_out_of_the_histogram() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 300\nstatistics = [{ exceedance = 0.9995 }]");
    assert!(folder.run()["rare_events"]["shifted"].is_object());
    let runs = rows(&folder, "evaluations.csv");
    assert!(count(&runs, "fine", "shifted") > 100);
    let plain = format!("From {} runs of", count(&runs, "fine", "sample"));
    assert_has(&folder.read("study-results/report.html"), &[&plain, "importance sampling"]);
}

#[test]
fn a_model_has_at_most_so_many_rows() {
    let folder = Folder::powers("", "");
    folder.edit("[\"python3\", \"-S\", \"power.py\", \"4\", \"\"]", "[\"sed\", \"1s/x/y/\"]");
    folder.edit("cost = 0.01", "cost = 0.00005");
    folder.edit("budget = 60", "budget = 60\nsampling = \"random\"\npilot = 10");
    folder.edit("cost = 1.0", "cost = 0.5");
    folder.edit("\"5\"", "\"1.001\"");
    assert_has(&said(&folder, "run study.toml"), &["evaluations.csv has 100000 of the"]);
    let runs = rows(&folder, "evaluations.csv");
    assert_eq!(count(&runs, "cheap", "sample"), 100_000);
    for fine in runs.iter().filter(|row| row[..2] == ["fine", "sample"]) {
        assert!(runs.iter().any(|row| row[0] == "cheap" && row[2] == fine[2]), "{fine:?}");
    }
}

#[test]
fn files_that_are_not_ours_are_left_alone() {
    let folder = Folder::powers("", "");
    FILES.iter().for_each(|name| folder.write(name, "mine"));
    let first = said(&folder, "run study.toml --out .");
    assert_has(&first, &["the new one is evaluations-2.csv", "kept as report.kept.html"]);
    folder.edit("budget = 60", "budget = 90");
    let results = folder.json("run study.toml --out .");
    let mine = ["results.kept.json", "report.kept.html", "estimates.csv", "evaluations.csv"];
    assert_eq!(mine.map(|name| folder.read(name)), ["mine"; 4]);
    assert_eq!(folder.read("results.json").parse::<Value>().unwrap(), results);
    assert!(
        !folder.path("results.kept-2.json").exists() && !folder.path("estimates-3.csv").exists()
    );

    // A script that reformats the results finds the next run's in the same place.
    folder.write("results.json", &results.to_string());
    folder.edit("budget = 90", "budget = 120");
    let more = folder.json("run study.toml --out .");
    assert_eq!(folder.read("results.json").parse::<Value>().unwrap(), more);
    assert_eq!(folder.read("results.kept-2.json"), results.to_string());
    assert_eq!(folder.read("results.kept.json"), "mine");
    folder.shell("rm results.kept*");
    folder.succeed("run study.toml --out .");

    // The user's own file may be a model's data, whatever its name.
    folder.write("evaluations.csv", "changed");
    folder.fail("run study.toml --out .", &["evaluations.csv", "--keep-runs"]);
}

#[test]
fn our_files_are_replaced_until_they_are_edited_and_are_never_a_change() {
    let folder = Folder::powers("", "");
    let run = |budget: u32| {
        folder.edit("budget = ", &format!("budget = {budget} # "));
        said(&folder, "run study.toml --out .")
    };
    run(40);
    let earlier = FILES.map(|name| folder.read(name));
    assert!(!run(60).contains("warning"));
    assert!(FILES.iter().zip(&earlier).all(|(name, old)| folder.read(name) != *old));

    // One edit keeps the size.
    let edited = [folder.read("estimates.csv").replace("mean", "Mean"), "notes".into()];
    for budget in [80, 100] {
        folder.write("estimates.csv", &edited[0]);
        folder.write("evaluations.csv", &edited[1].repeat(budget));
        assert_has(&run(budget as u32), &["estimates-2.csv", "evaluations-2.csv"]);
        assert_eq!(folder.read("estimates.csv"), edited[0]);
        assert_eq!(folder.read("evaluations.csv"), edited[1].repeat(budget));
    }
    folder.shell("rm estimates.csv evaluations.csv");
    assert!(!run(100).contains("warning"));
    assert_eq!(folder.read("estimates.csv"), folder.read("estimates-2.csv"));
}

#[test]
fn the_results_of_the_first_release_are_kept_beside_the_new_ones() {
    let folder = Folder::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1"));
    let old = folder.read("moments-results/results.json");
    let new = folder.json("run moments.toml");
    assert_eq!(folder.read("moments-results/results.kept.json"), old);
    assert_eq!(folder.read("moments-results/results.json").parse::<Value>().unwrap(), new);
}

#[test]
fn curves_and_fields_are_shown_whole_and_names_stay_text() {
    let folder = Folder::powers("", "");
    folder.edit("\"power.py\", \"5\"", "\"fields.py\", \"0\"");
    folder.edit("\"power.py\", \"4\"", "\"fields.py\", \"0.1\"");
    folder.edit("\"x\"", "\"@x\"");
    folder.edit("\"cheap\"", "\"=1+1\"");
    let shown = folder.succeed("run study.toml");
    assert_has(&shown, &["The mean of u[*] ranges from 0 at u[0] to 19.5", "T_*_*", "of -lift is"]);
    assert!(shown.lines().count() < 30 && !shown.contains("u[20]"), "{shown}");
    let page = folder.read("study-results/report.html");
    assert_has(&page, &["Outputs u[*]", "Second number", "At u[39], where", "Output -lift"]);
    assert!(page.len() < 300_000 && !page.contains("u[20]"), "{}", page.len());

    let (runs, estimates) = (rows(&folder, "evaluations.csv"), rows(&folder, "estimates.csv"));
    assert_eq!([&runs[0][2], &runs[0][73], &runs[runs.len() - 1][0]], ["'@x", "'-lift", "'=1+1"]);
    assert_eq!((estimates.len(), &*estimates[213][0]), (1 + 3 * 71, "'-lift"));
    let sheet = sheet::Sheet::open(folder.path("study-results/evaluations.csv")).unwrap();
    assert_eq!(["@x", "-lift"].map(|name| sheet.column(name).unwrap()), [2, 73]);
}

#[test]
fn labels_are_shown_as_text_and_the_runs_can_be_fed_back() {
    let folder = Folder::new();
    let study = r#"budget = 60
input = [
    { name = "x", distribution = "uniform", lower = 0, upper = 1 },
    { name = "model", distribution = "categorical", values = ["=<oak>", "steel"], weights = [1, 3] },
    { name = "bolts", distribution = "integer", lower = 2, upper = 4 },
]
output = [{ name = "z", statistics = [{ below = 3 }] }]
outputs = ["y", "z"]
model = [
    { name = "+fine", command = ["awk", "-F,", "{ print NR == 1 ? \"y,z\" : $1 + length($2) \",\" $1 * $3 }"], cost = 1 },
    { name = "cheap", command = ["awk", "-F,", "{ print NR == 1 ? \"y,z\" : length($2) \",\" $1 }"], cost = 0.1 },
]"#;
    folder.write("study.toml", study);
    let shown = folder.succeed("run study.toml");
    assert_has(&shown, &["The mean of y is 5.7", "The probability that z is below 3.0 is 0."]);
    let page = folder.read("study-results/report.html");
    assert_has(&page, &["one of =&lt;oak&gt; (25.0%), steel (75.0%)", ">steel</text>", "2 to 4"]);
    let runs = rows(&folder, "evaluations.csv");
    assert_eq!(runs[0], ["mfmc_model", "purpose", "x", "model", "bolts", "y", "z"]);
    for row in &runs[1..] {
        assert!(["'=<oak>", "steel"].contains(&&*row[3]) && row[4].len() == 1, "{row:?}");
    }

    let again = format!("seed = 1\nearlier_runs = \"study-results/evaluations.csv\"\n{study}");
    folder.write("study.toml", &again);
    let fine = runs.iter().filter(|row| row[0] == "'+fine").count();
    // A few lie so near the new study's own samples that it leaves them out.
    let used = number(&folder.json("run study.toml --out other")["earlier_runs"]);
    assert!((0.8..=1.0).contains(&(used / fine as f64)), "{used} of {fine}");
}

#[test]
fn an_exact_surrogate_gives_no_absurd_figures() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 200");
    let shown = folder.succeed("run study.toml");
    assert_has(&shown, &["The mean of y is 0.16666667, to the last digit", "Next to no error"]);
    assert!(!shown.contains("times as much"), "{shown}");
    assert_has(&folder.read("study-results/report.html"), &[">regressor<", "no weight of its own"]);
}

#[test]
fn more_budget_buys_about_what_is_predicted() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 200\nsampling = \"random\"");
    let shown = folder.succeed("run study.toml");
    let (_, predicted) = shown.split_once(" to about ").expect(&shown);
    let predicted: f64 = predicted.trim_end().trim_end_matches('.').parse().unwrap();
    folder.edit("budget = 200", "budget = 800");
    let ratio = number(&folder.run()["outputs"][0]["mean"]["std_error"]) / predicted;
    assert!((0.7..1.4).contains(&ratio), "{ratio}");
}

#[test]
fn a_missed_target_costs_about_what_is_predicted() {
    let folder = Folder::powers("pair", "pair");
    folder.edit("budget = 60", "budget = 200\nsampling = \"random\"\nrmse = 1");
    folder.edit("[[input]]", "[[output]]\nname = \"twice\"\nrelative_error = 0.008\n[[input]]");
    let short = folder.run();
    let predicted = number(&short["target_cost"]);
    assert!(short["target_met"] == false && predicted > 400.0, "{predicted}");
    assert_has(&folder.succeed("report study.toml"), &["target is predicted to take a budget"]);
    folder.edit("budget = 200", "");
    let met = folder.run();
    let ratio = number(&met["cost"]) / predicted;
    assert!(met["target_cost"].is_null() && (0.5..2.0).contains(&ratio), "{ratio}");
}
