//! What release 0.1.0 stored opens whole. `tests/version-1/write.py` wrote the stores with it.

use std::path::Path;

use serde_json::Value;

use crate::folder::{Folder, assert_near, number};

/// The mean of `y` with the inputs `a` and `b`: E(a + b/2 + ab).
const MEAN: f64 = 1.5;

fn fixtures() -> Folder {
    Folder::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1"))
}

fn stored_results(folder: &Folder, study: &str) -> Value {
    folder.read(&format!("{study}-results/results.json")).parse().unwrap()
}

/// Checks every estimate within `old` against the one in the same place in `new`.
fn assert_close(study: &str, old: &Value, new: &Value) {
    if let Some(error) = old["std_error"].as_f64() {
        let distance = (number(&new["estimate"]) - number(&old["estimate"])).abs();
        assert!(distance <= 0.5 * error, "{study}: {old} became {new}");
    }
    for (key, part) in old.as_object().into_iter().flatten() {
        assert_close(study, part, &new[key]);
    }
    for (index, part) in old.as_array().into_iter().flatten().enumerate() {
        assert_close(study, part, &new[index]);
    }
}

fn runs(results: &Value) -> Vec<f64> {
    results["models"].as_array().unwrap().iter().map(|it| number(&it["evaluations"])).collect()
}

#[test]
fn a_finished_study_reopens_with_no_new_sample() {
    let folder = fixtures();
    for study in [
        "moments",
        "sobol",
        "tails",
        "distributions",
        "correlated",
        "measured",
        "target",
        "one-model",
        "no-pilot",
        "reused-pilot",
        "known-mean",
        "wrapped",
        "edited-back",
        "extended",
        "by-hand",
    ] {
        let old = stored_results(&folder, study);
        let new = folder.json(&format!("run {study}.toml"));
        assert_eq!(runs(&new), runs(&old), "{study}");
        assert_eq!(folder.json(&format!("report {study}.toml")), new, "{study}");
        assert!((number(&new["cost"]) / number(&old["cost"]) - 1.0).abs() < 1e-12, "{study}");
        assert_close(study, &old["outputs"], &new["outputs"]);
    }
}

#[test]
fn a_store_whose_model_has_changed_since_is_not_trusted() {
    for study in ["moments", "wrapped"] {
        let folder = fixtures();
        folder.write("model.py", &folder.read("model.py").replace("x[0] * x[-1]", "x[0]"));
        folder.fail(&format!("run {study}.toml"), &["now gives y =", "--rerun"]);
    }
}

#[test]
fn an_extended_study_takes_every_stored_sample_as_paid() {
    let folder = fixtures();
    let old = stored_results(&folder, "moments");
    folder.write("moments.toml", &folder.read("moments.toml").replace("= 80", "= 400"));
    let new = folder.json("run moments.toml");
    assert_near(&new["outputs"][0]["mean"], MEAN);
    for group in old["plan"]["groups"].as_array().unwrap() {
        let groups = new["plan"]["groups"].as_array().unwrap();
        let kept = groups.iter().find(|it| it["models"] == group["models"]).unwrap();
        assert!(number(&kept["samples"]) >= number(&group["samples"]), "{group} became {kept}");
    }
}

#[test]
fn an_unfinished_study_keeps_its_pilot() {
    let folder = fixtures();
    let first_round = folder.json("run unfinished.toml --dry-run");
    assert!(!first_round["plan"].is_null(), "{first_round}");
    let results = folder.json("run unfinished.toml");
    assert_near(&results["outputs"][0]["mean"], MEAN);
    assert!(number(&results["cost"]) <= 100.0 * (1.0 + 1e-12));
}

#[test]
fn exported_rows_still_import_and_count() {
    let folder = fixtures();
    let imported = folder.succeed("import exported.toml exported.csv");
    assert!(imported.starts_with("Imported 87 runs"), "{imported}");
    assert_eq!(folder.succeed("export exported.toml").lines().count(), 1);
    // The same study was finished in another store.
    let (old, new) = (stored_results(&folder, "by-hand"), folder.json("run exported.toml"));
    assert_eq!(runs(&new), runs(&old));
    assert_near(&new["outputs"][0]["mean"], number(&old["outputs"][0]["mean"]["estimate"]));
}

#[test]
fn a_noisy_model_is_not_taken_for_the_stored_one_unasked() {
    let folder = fixtures();
    folder.write("model.py", &folder.read("model.py").replace("x[0] * x[-1]", "x[0]"));
    let study = folder.read("moments.toml");
    folder.write("moments.toml", &study.replace("command =", "noisy = true, command ="));
    folder.fail("run moments.toml", &["no repeated sample can check", "--rerun"]);
}

#[test]
fn the_store_is_kept_as_it_was_before_its_conversion() {
    let folder = fixtures();
    folder.shell("cp moments-results/store.sqlite before.log && $MFMC status moments.toml");
    folder.shell("cmp before.log moments-results/store.version-1.sqlite");
}
