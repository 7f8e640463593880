//! Inputs that are whole numbers, labels or measured values, and goals for single outputs.

use crate::folder::{Folder, assert_near, estimates, number};

/// The mean of `y`: 2.5 bolts times the mean factor 0.75, and the mean load.
const MEAN: f64 = 2.5 * 0.75 + 3.0;

fn kinds() -> Folder {
    let folder = Folder::new();
    folder.write("loads.csv", "day;Load\n1;1,5\n2;2,5\n3;5,0\n4;\n");
    let study = r#"budget = 80
[[input]]
name = "bolts"
distribution = "integer"
lower = 1
upper = 4
[[input]]
name = "material"
distribution = "categorical"
values = ["oak, dry", "=steel", "average"]
weights = [2, 1, 1]
[[input]]
name = "load"
distribution = "empirical"
file = "loads.csv"
column = "load"
[[model]]
name = "fine"
command = ["python3", "-S", "kinds.py", "0"]
cost = 1.0
"#;
    folder.write("study.toml", study);
    folder
}

#[test]
fn a_command_gets_labels_and_whole_numbers_and_new_values_make_runs_stale() {
    let folder = kinds();
    folder.edit("budget = 80", "budget = 80\noutputs = [\"y\"]");
    let results = folder.run();
    assert_near(&results["outputs"][0]["mean"], MEAN);

    // The order of the rows is nothing to the samples, but a model might read the file.
    folder.write("loads.csv", "load\n5.0\n1.5\n2.5\n");
    folder.fail("run study.toml", &["loads.csv has changed"]);
    assert_eq!(estimates(&folder.json("run study.toml --keep-runs")), estimates(&results));

    folder.write("loads.csv", "load\n105.0\n101.5\n102.5\n");
    folder.fail("run study.toml", &["--overspend"]);
    assert_near(&folder.json("run study.toml --overspend")["outputs"][0]["mean"], MEAN + 100.0);

    folder.edit("\"average\"", "\"pine\"");
    folder.fail("run study.toml --overspend", &["material = pine", "KeyError"]);
}

#[test]
fn runs_by_hand_keep_their_labels_and_whole_numbers() {
    let folder = kinds();
    folder.edit("command = ", "manual = true # ");
    let export = folder.succeed("export study.toml");
    assert!(export.contains(",'=steel,") && export.contains(",\"oak, dry\","), "{export}");
    let row = |label| export.lines().find(|it| it.contains(label)).unwrap();
    let done =
        format!("id,model,bolts,material,load,y\n{},1\n{},2\n", row("steel"), row("average"));
    let bolts = row("steel").split(',').nth(2).unwrap().parse::<i32>().unwrap();
    for (right, wrong) in [
        ("'=steel".to_owned(), "average".to_owned()),
        (format!("fine,{bolts},'"), format!("fine,{},'", bolts + 1)),
    ] {
        folder.write("done.csv", &done.replace(&right, &wrong));
        folder.fail("import study.toml done.csv", &["line 2", "was exported with"]);
    }
    folder.write("done.csv", &done);
    assert!(folder.succeed("import study.toml done.csv").starts_with("Imported 2 runs"));
}

#[test]
fn an_output_has_its_own_goal_under_a_name_that_only_the_model_tells() {
    let folder = kinds();
    folder.edit("budget = 80", "");
    let table =
        "[[output]]\nname = \"Z\"\nstatistics = [{ exceedance = 0.0 }]\nrelative_error = 0.03";
    folder.edit("[[model]]", &format!("{table}\n[[model]]"));
    folder.fail("run study.toml", &["\"Z\"", "\"y\", \"z\""]);

    folder.edit("\"Z\"", "\"z\"");
    let results = folder.run();
    assert_eq!(results["target_met"], true);
    assert_eq!(results["spending"]["samples"], results["cost"]);
    assert!(results["outputs"][1]["exceedances"][0].is_null());
    // Three of the twelve pairs of bolts and loads outweigh the factor −2.
    let (probability, truth) = (&results["outputs"][2]["exceedances"][0]["probability"], 0.8125);
    assert_near(probability, truth);
    assert!(number(&probability["std_error"]) < 0.03 * truth);
    assert_eq!(estimates(&folder.run()), estimates(&results));
}

#[test]
fn the_studys_own_runs_are_read_back_with_their_labels() {
    let folder = kinds();
    folder.edit("budget = 80", "budget = 80\nearlier_runs = \"study-results/evaluations.csv\"");
    let noise = "[[input]]\nname = \"model\"\ndistribution = \"normal\"\nmean = 0\nstd_dev = 1";
    folder.edit("[[model]]", &format!("{noise}\n[[model]]"));
    let first = folder.run();
    folder.edit("budget = 80", "budget = 80\nseed = 1");
    let second = folder.json("run study.toml --overspend");
    assert_eq!(second["earlier_runs"], first["models"][0]["evaluations"]);
    assert_near(&second["outputs"][1]["mean"], MEAN);
}

#[test]
fn failed_inputs_are_listed_as_the_model_got_them() {
    let folder = kinds();
    folder.edit("budget = 80", "budget = 80\noutputs = [\"y\"]\non_failure = \"continue\"");
    folder.write("kinds.py", &folder.read("kinds.py").replace("3.0", "float('nan')"));
    let results = folder.run();
    let inputs = results["failure"]["inputs"].as_array().unwrap();
    assert!(!inputs.is_empty(), "{results}");
    assert!(inputs.iter().all(|it| it[0].is_i64() && it[1] == "=steel"), "{inputs:?}");
}
