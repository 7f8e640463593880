//! Studies that go well.

use crate::folder::{Folder, assert_near, estimates, number};

#[test]
fn the_first_study_runs_as_it_is_and_finds_the_closed_forms() {
    let folder = Folder::new();
    folder.succeed("init");
    folder.fail("init", &["exists already"]);
    let results = folder.run();
    let output = &results["outputs"][0];
    assert_near(&output["mean"], 2.5);
    assert_near(&output["variance"], 10.844587940719);
    let fourth = std::f64::consts::PI.powi(4);
    let parts = [0.5 * (1.0 + 0.02 * fourth).powi(2), 25.0 / 8.0, 0.08 * fourth * fourth / 225.0];
    let [first, second, joint] = parts.map(|part| part / parts.iter().sum::<f64>());
    let indices = [[first, first + joint], [second, second], [0.0, joint]];
    for (input, [main, total]) in indices.into_iter().enumerate() {
        assert_eq!(output["sobol"][input]["input"], format!("z{}", input + 1));
        assert_near(&output["sobol"][input]["main"], main);
        assert_near(&output["sobol"][input]["total"], total);
    }
    assert!(number(&results["cost"]) <= 2000.0 * (1.0 + 1e-12));
    assert_eq!(
        folder.read("study-results/results.json").parse::<serde_json::Value>().unwrap(),
        results
    );
    assert_eq!(folder.read("study-results/report.html").matches("<svg").count(), 11);
}

#[test]
fn a_driver_and_runs_by_hand_give_the_same_numbers_as_a_command() {
    let [command, dakota, by_hand] = [(); 3].map(|()| {
        let folder = Folder::new();
        folder.succeed("init");
        // A driver starts a process for every run, so the runs are few.
        folder.edit("budget = 2000", "budget = 24");
        folder.edit(", \"sobol\"]", "]");
        folder.edit("cost = 0.001", "cost = 0.5");
        folder.edit("cost = 0.05", "cost = 0.2");
        folder
    });
    let expected = command.run();
    assert!(number(&expected["models"][1]["evaluations"]) >= 8.0);

    dakota.edit(
        "command = [\"python3\", \"ishigami.py\"",
        "dakota = [\"python3\", \"-S\", \"driver.py\"",
    );
    assert_eq!(dakota.run(), expected);

    by_hand.edit("command = ", "manual = true # ");
    by_hand.fail("run study.toml", &["runs by hand", "mfmc export"]);
    crate::by_hand::complete(&by_hand);
    assert_eq!(estimates(&by_hand.run()), estimates(&expected));
}

#[test]
fn several_outputs_and_tail_statistics_reach_a_target_error() {
    let folder = Folder::powers("pair", "pair");
    let statistics = "statistics = [\"mean\", { quantile = 0.5 }, { exceedance = 0.03125 }]";
    folder.edit("budget = 60", &format!("rmse = 0.004\n{statistics}"));
    let outputs = &folder.run()["outputs"];
    assert_eq!(outputs[1]["name"], "twice");
    assert_near(&outputs[1]["mean"], 1.0 / 3.0);
    assert!(number(&outputs[1]["mean"]["std_error"]) <= 0.004);
    assert_near(&outputs[0]["quantiles"][0]["value"], 0.03125);
    assert_near(&outputs[0]["exceedances"][0]["probability"], 0.5);

    folder.edit("rmse", "outputs = [\"lift\"]\nrmse");
    folder.fail("run study.toml", &["\"fine\"", "twice", "lift"]);
}

#[test]
fn the_built_in_solvers_take_their_parameters_by_name() {
    let folder = Folder::new();
    let study = r#"budget = 300
input = [{ name = "viscosity", distribution = "uniform", lower = 0.1, upper = 1 }]
model = [
    { name = "full", builtin = "burgers", cost = 1 },
    { name = "coarse", builtin = "burgers", nodes = 17, cost = 0.1 },
]"#;
    folder.write("study.toml", study);
    // The mean from Gauss quadrature over the viscosity. The solver's own error outweighs the study's.
    let mean = number(&folder.run()["outputs"][0]["mean"]["estimate"]);
    assert!((mean - 0.276460822).abs() < 1e-8, "{mean}");

    folder.edit("\"burgers\"", "\"nls\"");
    folder.fail("run study.toml", &["line 4", "amplitude", "no \"viscosity\""]);
}

#[test]
fn the_builtin_flow_in_two_dimensions_takes_its_coefficients_by_name() {
    let folder = Folder::new();
    let study = r#"budget = 60
input = [{ name = "b1", distribution = "uniform", lower = -1e-3, upper = 1e-3 }]
model = [{ name = "full", builtin = "burgers-2d", nodes = 64, cost = 1 }]"#;
    folder.write("study.toml", study);
    // The continuum's energy, which this grid exceeds by 0.7%.
    let mean = folder.run()["outputs"][0]["mean"]["estimate"].as_f64().unwrap();
    assert!((mean / 0.18069 - 1.007).abs() < 1e-3, "{mean}");
}

#[test]
fn a_batch_spans_the_points_of_a_sobol_design() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 200\npilot = 10\nstatistics = [\"sobol\"]");
    folder.edit("cost =", "batch = 1000\ncost =");
    folder.succeed("run study.toml --pilot-only --keep-runs");
    assert_eq!([folder.calls("5"), folder.calls("4"), folder.calls("start")], [30, 30, 2]);
}

#[test]
fn a_dry_run_shows_what_the_run_then_does() {
    let folder = Folder::powers("", "");
    let pilot = folder.json("run study.toml --dry-run");
    assert!(pilot["plan"].is_null() && folder.calls("") == 0);

    let plan = folder.json("run study.toml --pilot-only");
    assert_eq!(folder.calls("5") - 1, pilot["models"][0]["runs"]);
    assert_eq!(folder.json("run study.toml --dry-run"), plan);

    // Later rounds revise the plan, so only the next one is certain.
    let said = folder.start("run study.toml").wait_with_output().unwrap().stderr;
    let said = String::from_utf8(said).unwrap();
    let runs: f64 = [0, 1].iter().map(|&model| number(&plan["models"][model]["runs"])).sum();
    let round = said.lines().find_map(|line| line.strip_prefix("Sampling: ")).expect(&said);
    assert_eq!(round.replace(',', ""), format!("{runs} runs"));
    let cost = number(&folder.json("report study.toml")["cost"]);
    assert!((number(&plan["plan"]["cost"]) / cost - 1.0).abs() < 0.1, "{plan} cost {cost}");
}

#[test]
fn names_stay_text() {
    let name = "=<script>\"it's\"; DROP TABLE $(x)";
    let folder = Folder::powers("", "");
    folder.edit("\"x\"", &format!("{name:?}"));
    folder.edit("\"cheap\"", &format!("{name:?}"));
    folder
        .edit("budget = 60", &format!("budget = 200\ntitle = {name:?}\nstatistics = [\"sobol\"]"));
    let results = folder.run();
    assert_eq!(results["models"][1]["name"], name);
    assert_eq!(results["outputs"][0]["sobol"][0]["input"], name);
    let page = folder.read("study-results/report.html");
    assert!(page.contains("=&lt;script&gt;") && !page.contains("<script"));

    folder.edit("command = ", "manual = true # ");
    let export = folder.succeed("export study.toml --overspend");
    assert!(export.starts_with("id,model,\"'=<script>\"\"it's") && !export.contains("\"="));
}

#[test]
fn shells_get_completions() {
    assert!(Folder::new().succeed("completions bash").contains("--dry-run"));
}

#[test]
fn further_statistics_find_their_closed_forms_and_a_store_keeps_its_sampling() {
    let folder = Folder::powers("pair", "pair");
    let statistics = r#"["skewness", "kurtosis", "covariance", { below = 0.25 }, { cvar = 0.5 }]"#;
    folder
        .edit("budget = 60", &format!("budget = 400\nconfidence = 0.9\nstatistics = {statistics}"));
    folder.edit("\"5\"", "\"1\"");
    let results = folder.run();
    let uniform = &results["outputs"][0];
    assert_near(&uniform["skewness"], 0.0);
    assert_near(&uniform["kurtosis"], 1.8);
    assert_near(&uniform["covariances"][1], 1.0 / 6.0);
    assert_near(&uniform["below"][0]["probability"], 0.25);
    assert_near(&uniform["cvars"][0]["value"], 0.75);
    assert!(folder.succeed("report study.toml").contains("90% interval"));

    folder.edit("budget", "sampling = \"random\"\nbudget");
    assert_eq!(estimates(&folder.run()), estimates(&results));
    assert_eq!(folder.json("run study.toml --out other")["sampling"], "random");
}

#[test]
fn a_column_that_the_study_leaves_out_may_hold_text() {
    let [plain, folder] = [(); 2].map(|()| Folder::powers("", ""));
    let script =
        folder.read("power.py").replace("else \"y\"]", "else \"Solving for y\\ny,status\"]");
    folder.write("power.py", &script.replace("repr(y))", "f\"{y},{'ok' * (y < 0.1)}\")"));
    folder.edit("budget = 60", "budget = 60\noutputs = [\"y\"]");
    let results = folder.run();
    assert_eq!(results["outputs"], plain.run()["outputs"]);
    assert_eq!(results["spending"]["failures"], 0.0);
    assert_eq!(folder.run()["outputs"], results["outputs"]);
}

#[test]
fn a_mistyped_output_folder_is_named_and_not_made() {
    let folder = Folder::powers("", "");
    folder.edit("budget = 60", "budget = 60\nearlier_runs = \"typo/evaluations.csv\"");
    let status = folder.json("status study.toml --out typo");
    assert_eq!(status["state"], "not begun: typo has no store");
    assert!(number(&status["models"][0]["pending"]) > 0.0, "{status}");
    folder.fail("report study.toml --out typo", &["typo has no store"]);
    folder.fail("import study.toml runs.csv --out typo", &["typo has no store"]);
    assert!(!folder.path("typo").exists());
}
