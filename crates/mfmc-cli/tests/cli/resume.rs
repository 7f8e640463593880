//! Runs are never lost, repeated or stale.

use std::collections::HashSet;
use std::time::Duration;

use crate::folder::{Folder, estimates, number, wait_until};

/// The samples that were run with a power. No more than so many `checks` may have repeated one.
fn samples(folder: &Folder, power: &str, checks: u64) -> u64 {
    let log = folder.read("calls.log");
    let samples =
        HashSet::<&str>::from_iter(log.lines().filter(|it| it.starts_with(power))).len() as u64;
    assert_eq!(folder.calls(power), samples + checks);
    samples
}

/// A study keeps up to three high-fidelity runs to check cheap models, and no later one uses those.
fn assert_uses_all_but_checks(folder: &Folder, results: &serde_json::Value) {
    let unused = samples(folder, "5", 2) as f64 - number(&results["models"][0]["evaluations"]);
    assert!((0.0..=3.0).contains(&unused), "{unused} runs are not in {results}");
}

#[test]
fn a_rerun_repeats_nothing_even_with_measured_costs() {
    let folder = Folder::powers("", "");
    folder.edit("cost = ", "# cost = ");
    folder.edit("budget = 60", "rmse = 0.02");
    assert_eq!(estimates(&folder.run()), estimates(&folder.run()));
    assert!(samples(&folder, "5", 2) > 0 && samples(&folder, "4", 2) > 0);
}

#[test]
fn a_larger_budget_uses_every_earlier_run() {
    let folder = Folder::powers("", "");
    let first = folder.run();
    folder.edit("budget = 60", "budget = 300");
    let second = folder.run();
    assert_uses_all_but_checks(&folder, &second);
    assert_eq!(second["models"][1]["evaluations"], samples(&folder, "4", 2));
    assert!((295.0..=300.000001).contains(&number(&second["cost"])), "{second}");
    assert!(number(&second["spending"]["samples"]) <= 300.000001, "{second}");

    folder.edit("budget = 300", "budget = 60");
    assert_eq!(estimates(&folder.run()), estimates(&first));
    folder.edit("budget = 60", "budget = 61");
    folder.fail("run study.toml", &["count towards it"]);
}

#[test]
fn editing_a_cheap_model_keeps_the_high_fidelity_runs() {
    let folder = Folder::powers("", "");
    folder.write("cheap.py", &folder.read("power.py"));
    folder.edit("\"power.py\", \"4\"", "\"cheap.py\", \"4\"");
    let before = folder.run();
    folder.write("cheap.py", &folder.read("power.py").replace("float(power)", "4.5"));
    // For all that mfmc knows, the fine model imports it.
    folder.fail("run study.toml", &["cheap.py has changed", r#"["fine", "cheap"]"#]);
    folder.fail("run study.toml --rerun cheap", &["cheap.py has changed", r#"["fine"]"#]);
    let after = folder.json("run study.toml --rerun cheap --keep-runs");
    assert_ne!(after["models"][1]["correlation"], before["models"][1]["correlation"]);
    let unused = folder.calls("5") as f64 - number(&after["models"][0]["evaluations"]);
    // The sample that was repeated, and those that checked the earlier cheap model.
    assert!((1.0..=4.0).contains(&unused), "{after}");
}

#[test]
fn a_new_high_fidelity_model_gets_the_whole_budget() {
    let folder = Folder::powers("", "");
    folder.run();
    folder.edit("\"5\"", "\"6\"");
    let [rerun, fresh] =
        ["--rerun fine", "--out fresh"].map(|it| folder.json(&format!("run study.toml {it}")));
    assert_eq!(estimates(&rerun), estimates(&fresh));
}

#[test]
fn a_file_that_the_model_names_and_writes_is_no_part_of_it() {
    let folder = Folder::powers("", "");
    folder.shell("mkdir study && mv study.toml power.py study && touch study/old.txt");
    let command =
        "\"sh\", \"-c\", \"python3 -S power.py 5 | tee -a old.txt new.txt ../outside.txt\"";
    let study = folder.read("study/study.toml");
    folder.write(
        "study/study.toml",
        &study.replace("\"python3\", \"-S\", \"power.py\", \"5\", \"\"", command),
    );
    let [first, second] = [(); 2].map(|()| estimates(&folder.json("run study/study.toml")));
    assert_eq!(first, second);
    assert_eq!(first["models"][0]["evaluations"], samples(&folder, "5", 2));
}

#[test]
fn a_model_may_be_the_whole_folder_without_the_study_and_its_results() {
    let folder = Folder::powers("", "");
    folder.edit("cost =", "files = [\".\"]\ncost =");
    folder.run();
    folder.edit("budget = 60", "budget = 90");
    folder.run();
    assert!(samples(&folder, "5", 2) > 0);

    folder.write("mesh.dat", "finer");
    assert!(folder.json("run study.toml --dry-run --overspend")["plan"].is_null());
}

#[test]
fn twenty_kills_change_no_number_and_repeat_only_the_batches_in_flight() {
    const KILLS: u64 = 20;
    let [left_alone, killed] = [(); 2].map(|()| Folder::powers("slow", "slow"));
    let expected = estimates(&left_alone.run());
    killed.edit("cost = 1.0", "cost = 1.0\nbatch = 1");
    killed.edit("cost = 0.01", "cost = 0.01\nbatch = 100");
    for kill in 0..KILLS {
        let begun = killed.calls("start");
        let mut run = killed.start("run study.toml --jobs 1 --keep-runs");
        // The first kills hit the making of the store, and the others every phase of a batch.
        if kill >= 4 {
            wait_until(|| killed.calls("start") > begun);
        }
        std::thread::sleep(Duration::from_millis(if kill < 4 {
            3 * kill
        } else {
            kill * 37 % 130
        }));
        assert!(run.try_wait().unwrap().is_none(), "the study ended too soon");
        run.kill().unwrap();
        run.wait().unwrap();
    }
    let results = killed.run();
    assert_eq!(estimates(&results), expected);
    assert!(number(&results["spending"]["failures"]) > 0.0);
    let repeats = |power| killed.calls(power) - left_alone.calls(power);
    assert!(repeats("5") + repeats("4").div_ceil(100) <= KILLS);
}

#[test]
fn an_emptied_store_is_not_taken_for_a_new_one() {
    let folder = Folder::powers("", "");
    folder.run();
    folder.write("study-results/store.sqlite", "");
    folder.fail("run study.toml", &["is damaged", "it is empty"]);
}

#[test]
fn a_store_of_another_format_is_refused() {
    let folder = Folder::powers("", "");
    folder.succeed("run study.toml --dry-run");
    let store = rusqlite::Connection::open(folder.path("study-results/store.sqlite")).unwrap();
    store.pragma_update(None, "user_version", 99).unwrap();
    drop(store);
    folder.fail("run study.toml", &["format 99"]);
}
