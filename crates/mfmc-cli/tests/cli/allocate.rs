//! `mfmc allocate`.

use crate::folder::{Folder, number};

#[test]
fn two_models_reach_the_known_optimum() {
    let folder = Folder::new();
    folder.write("c.csv", "Covariance\n\n;fine;cheap\nfine;4;1,98\ncheap;1,98;1\n");
    let plan = folder.json("allocate --covariance c.csv --costs 1,0.01 --budget 1e4 --method mfmc");
    // σ² (√(1 − ρ²) + ρ √w)² / budget, with ρ = 0.99 and w = 0.01.
    let optimum = 4.0 * ((1.0 - 0.99_f64.powi(2)).sqrt() + 0.099).powi(2) / 1e4;
    assert!((number(&plan["variance"]) / optimum - 1.0).abs() < 1e-4, "{plan}");
    assert!(number(&plan["cost"]) <= 1e4 * (1.0 + 1e-12));
    assert_eq!(plan["groups"][0]["models"], serde_json::json!([0, 1]));

    folder.write("r.csv", "cheap,fine,model\n1.98,4,fine\n1,1.98,cheap\n");
    let line = "allocate --covariance r.csv --costs 1,0.01 --budget 1e4 --method mfmc";
    assert_eq!(folder.json(line), plan);

    let text = folder.succeed("allocate --covariance c.csv --costs 1,2 --rmse 0.1");
    assert!(text.contains("\"cheap\" is left out") && text.contains("Cost 400.000"), "{text}");
}

#[test]
fn a_pilot_plans_as_its_covariance_does() {
    let folder = Folder::new();
    folder.write("c.csv", "2.5,2.25\n2.25,2.5\n");
    folder.write("p.csv", "id,cheap,seconds,fine\n1,2,9,1\n2,1,9,2\n3,3,9,3\n4,4,9,4\n5,5,8,5\n");
    let plan = |source| {
        folder.json(&format!("allocate {source} --costs 1,0.01 --budget 100 --method blue"))
    };
    let (exact, piloted) = (plan("--covariance c.csv"), plan("--pilot p.csv --columns fine,cheap"));
    assert!((number(&exact["variance"]) / number(&piloted["variance"]) - 1.0).abs() < 1e-9);

    folder.write("p.csv", "1,2\n2,1\n3,3\n4,5\n10,11\n");
    folder.fail("allocate --pilot p.csv --costs 1,0.01 --budget 100", &["line 5 is the sum"]);
}

#[test]
fn bad_input_names_its_cause() {
    let folder = Folder::new();
    for (covariance, options, phrase) in [
        ("1,2\n2,1", "--costs 1,0.1 --budget 50", "semi-definite"),
        ("1,0.5\n0.5,x", "--costs 1,0.1 --budget 50", "line 2, column 2"),
        ("1,0.5\n0.5,1", "--costs 1 --budget 50", "--costs has 1"),
        ("1,0.5\n0.5,1", "--costs 1,-1 --budget 50", "positive"),
        ("1,0.5\n0.5,1", "--costs 1,0.1 --budget 0.5", "at least"),
    ] {
        folder.write("c.csv", covariance);
        folder.fail(&format!("allocate --covariance c.csv {options}"), &[phrase]);
    }
}
