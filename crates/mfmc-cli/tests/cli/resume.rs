//! Runs are never lost, repeated or stale.

use std::collections::HashSet;
use std::time::Duration;

use crate::folder::{Folder, number, wait_until};

fn assert_no_repeats(folder: &Folder) {
    let log = folder.read("calls.log");
    assert_eq!(log.lines().count(), HashSet::<&str>::from_iter(log.lines()).len());
}

#[test]
fn a_rerun_repeats_nothing_even_with_measured_costs() {
    let folder = Folder::powers("", "");
    folder.edit("cost = ", "# cost = ");
    folder.edit("budget = 60", "rmse = 0.02");
    assert_eq!(folder.run(), folder.run());
    assert_no_repeats(&folder);
}

#[test]
fn a_larger_budget_uses_every_earlier_run() {
    let folder = Folder::powers("", "");
    let first = folder.run();
    folder.edit("budget = 60", "budget = 300");
    let second = folder.run();
    assert_no_repeats(&folder);
    assert_eq!(second["models"][0]["evaluations"], folder.calls("5"));
    assert_eq!(second["models"][1]["evaluations"], folder.calls("4"));
    assert!((299.0..=300.000001).contains(&number(&second["cost"])));

    folder.edit("budget = 300", "budget = 60");
    assert_eq!(folder.run(), first);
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
    let after = folder.run();
    assert_ne!(after["models"][1]["correlation"], before["models"][1]["correlation"]);
    assert_eq!(after["models"][0]["evaluations"], folder.calls("5"));
}

#[test]
fn a_new_high_fidelity_model_gets_the_whole_budget() {
    let folder = Folder::powers("", "");
    folder.run();
    folder.edit("\"5\"", "\"6\"");
    assert_eq!(folder.run(), folder.json("run study.toml --out fresh"));
}

#[test]
fn a_changed_script_input_or_seed_gets_no_stale_values() {
    let folder = Folder::powers("", "");
    folder.run();
    let changes: [&dyn Fn(); 3] = [
        &|| folder.write("power.py", &folder.read("power.py").replace("x **", "2 * x **")),
        &|| folder.edit("upper = 1", "upper = 2"),
        &|| folder.edit("budget", "seed = 1\nbudget"),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        change();
        assert_eq!(folder.run(), folder.json(&format!("run study.toml --out fresh{index}")));
    }
}

#[test]
fn a_file_that_the_model_writes_is_no_part_of_it() {
    let folder = Folder::powers("", "");
    folder.edit(
        "\"python3\", \"-S\", \"power.py\", \"5\", \"\"",
        "\"sh\", \"-c\", \"python3 -S power.py 5 | tee -a copy.txt\"",
    );
    assert_eq!(folder.run(), folder.run());
    assert_no_repeats(&folder);

    // Here the file is older than the store, so it could as well be an input.
    folder.fail("run study.toml --out other", &["copy.txt", "`writes`"]);
    folder.edit("cost = 1.0", "cost = 1.0\nwrites = [\"copy.txt\"]");
    folder.succeed("run study.toml --out other");
}

#[test]
fn a_model_may_be_the_whole_folder_without_the_study_and_its_results() {
    let folder = Folder::powers("", "");
    folder.edit("cost =", "files = [\".\"]\nwrites = [\"calls.log\"]\ncost =");
    folder.run();
    folder.edit("budget = 60", "budget = 90");
    folder.run();
    assert_no_repeats(&folder);

    folder.write("mesh.dat", "finer");
    assert!(folder.json("run study.toml --dry-run")["plan"].is_null());
}

#[test]
fn twenty_kills_change_no_number_and_repeat_only_the_batches_in_flight() {
    const KILLS: u64 = 20;
    let [left_alone, killed] = [(); 2].map(|()| Folder::powers("slow", "slow"));
    let expected = left_alone.run();
    killed.edit("cost = 1.0", "cost = 1.0\nbatch = 1");
    killed.edit("cost = 0.01", "cost = 0.01\nbatch = 100");
    for kill in 0..KILLS {
        let begun = killed.calls("");
        let mut run = killed.start("run study.toml --jobs 1");
        // The first kills hit the making of the store, and the others every phase of a batch.
        if kill >= 4 {
            wait_until(|| killed.calls("") > begun);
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
    assert_eq!(killed.run(), expected);
    let repeats = |power| killed.calls(power) - left_alone.calls(power);
    assert!(repeats("5") + repeats("4").div_ceil(100) <= KILLS);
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
