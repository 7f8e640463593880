//! A damaged store gives the same numbers, or an error that says so.

use std::fs;

use crate::folder::{Folder, estimates};

const STORE: &str = "study-results/store.sqlite";
const PAGE: usize = 4096;

fn finished() -> (Folder, serde_json::Value, Vec<u8>) {
    let folder = Folder::new();
    let study = r#"budget = 150
input = [{ name = "x", distribution = "uniform", lower = 0, upper = 1 }]
model = [
    { name = "fine", command = ["awk", "{ printf \"%s\\n\", NR == 1 ? \"y\" : $1 ^ 5 }"], cost = 1 },
    { name = "cheap", command = ["awk", "{ printf \"%s\\n\", NR == 1 ? \"y\" : $1 ^ 4 }"], cost = 0.01 },
]"#;
    folder.write("study.toml", study);
    let results = estimates(&folder.run());
    let store = fs::read(folder.path(STORE)).unwrap();
    (folder, results, store)
}

#[test]
fn two_hundred_kinds_of_damage_change_no_number_unnoticed() {
    let (folder, expected, whole) = finished();
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let mut mended = 0;
    for trial in 0..200 {
        let mut store = whole.clone();
        let (place, page) = (below(store.len()), PAGE * below(store.len() / PAGE));
        match trial % 8 {
            0 | 1 => store[place] ^= 1 << below(8),
            // The start of a page holds its structure, and the end its rows.
            2 => store[page + below(24)] ^= 1 << below(8),
            3 => store[page + PAGE - 1 - below(200)] ^= 0xff,
            4 => store[page..page + PAGE].fill(0),
            5 => store[place..].iter_mut().take(512).for_each(|byte| *byte = below(256) as u8),
            6 => store.copy_within(page..page + PAGE, place / PAGE * PAGE),
            _ => store.truncate(place),
        }
        fs::write(folder.path(STORE), store).unwrap();
        let run =
            "run study.toml --json --keep-runs".to_owned() + ["", " --overspend"][trial / 8 % 2];
        let output = folder.start(&run).wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            let results = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(estimates(&results), expected, "trial {trial}: {errors}");
            mended += 1;
        } else if errors.contains("that the damaged store lost") {
            assert_eq!(estimates(&folder.json("run study.toml --keep-runs --overspend")), expected);
            mended += 1;
        } else {
            assert!(
                output.status.code() == Some(1) && errors.contains("damaged"),
                "trial {trial}: {errors}"
            );
        }
    }
    assert!(mended >= 160, "only {mended} stores were mended");
}

#[test]
fn a_batch_with_other_outputs_or_under_another_key_is_named_and_run_again() {
    let (folder, expected, whole) = finished();
    for change in
        ["outputs = zeroblob(length(outputs))", "start = start + 100000, stop = stop + 100000"]
    {
        fs::write(folder.path(STORE), &whole).unwrap();
        let store = rusqlite::Connection::open(folder.path(STORE)).unwrap();
        store.execute(&format!("UPDATE evaluations SET {change} WHERE rowid = 1"), []).unwrap();
        drop(store);
        let output = folder.start("run study.toml --json").wait_with_output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(errors.contains("damaged") && errors.contains("of model \"fine\""), "{errors}");
        // The budget is spent, so running them again needs the user's word.
        assert!(!output.status.success() && errors.contains("--overspend"), "{errors}");
        assert_eq!(estimates(&folder.json("run study.toml --overspend")), expected);
    }
}
