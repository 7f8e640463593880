//! The `reproduce` command, on its quicker half.

use std::mem::discriminant;
use std::path::Path;

use experiments::{Equation, reproduce};
use serde_json::Value;

fn run(out: &Path, costs: Option<&Path>, threads: usize) -> experiments::Result<()> {
    let args = reproduce::Args {
        equation: Some(Equation::Burgers),
        quick: true,
        seed: 0,
        replicates: None,
        costs: costs.map(Into::into),
        out: out.into(),
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| reproduce::run(&args, &mut std::io::sink()))
}

/// `results.json`, without the part that depends on the clock.
fn results(out: &Path) -> Value {
    let text = std::fs::read_to_string(out.join("results.json")).unwrap();
    let mut results: Value = serde_json::from_str(&text).unwrap();
    results.as_object_mut().unwrap().remove("timings");
    results
}

#[test]
fn a_run_writes_its_files_and_replays_bit_for_bit_on_one_thread() {
    let folder = tempfile::tempdir().unwrap();
    let (first, second) = (folder.path().join("first"), folder.path().join("second"));
    run(&first, None, 2).unwrap();
    for name in ["table5.csv", "figure1.svg", "figure5.png", "figure7.svg", "report.html"] {
        assert!(first.join(name).metadata().unwrap().len() > 100, "{name}");
    }
    let found = results(&first);
    let claims = found["claims"].as_array().unwrap();
    let mean = claims.iter().find(|claim| claim["id"] == "burgers-mean").unwrap();
    assert!((mean["ours"].as_f64().unwrap() - 0.276460822).abs() < 2.8e-7);

    run(&second, Some(&first.join("costs.json")), 1).unwrap();
    assert!(found == results(&second));
}

/// Requires `new` to have every key of `old`, with a value of the same type.
fn assert_holds_the_keys(new: &Value, old: &Value, path: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().for_each(|(key, old)| {
            let path = format!("{path}/{key}");
            assert_holds_the_keys(new.get(key).expect(&path), old, &path);
        }),
        (Value::Array(new), Value::Array(old)) => {
            new.iter()
                .zip(old)
                .take(1)
                .for_each(|(new, old)| assert_holds_the_keys(new, old, path));
        }
        _ => assert_eq!(discriminant(new), discriminant(old), "{path}"),
    }
}

/// Release 0.1.0 wrote the folder `version-1`, with the arguments of [`run`].
#[test]
fn the_files_of_version_1_replay_with_their_keys_and_values() {
    let stored = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workspace/version-1"));
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), Some(&stored.join("costs.json")), 2).unwrap();
    let costs = |folder: &Path| std::fs::read_to_string(folder.join("costs.json")).unwrap();
    assert_eq!(costs(folder.path()), costs(stored));

    let (new, old) = (results(folder.path()), results(stored));
    assert_holds_the_keys(&new, &old, "");
    // The references, a ratio of the costs, and a replicate of plain Monte Carlo.
    for pointer in [
        "/burgers/reference/mean",
        "/burgers-3/reference/total/1",
        "/claims/2/ours",
        "/burgers/curves/0/points/4/estimates/2",
    ] {
        let [new, old] = [&new, &old].map(|all| all.pointer(pointer).unwrap().as_f64().unwrap());
        assert!((new / old - 1.0).abs() < 1e-6, "{pointer}: {new} is not {old}");
    }
}

#[test]
fn a_failed_run_leaves_earlier_results_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (out, costs) = (folder.path().join("out"), folder.path().join("costs.json"));
    std::fs::create_dir(&out).unwrap();
    std::fs::write(out.join("figure1.svg"), "earlier").unwrap();

    for (file, cause) in [
        (r#"{"version": 1, "seconds": {}}"#, "no cost for"),
        (r#"{"version": 1, "seconds": {"a": -1}}"#, "not positive"),
        (r#"{"version": 2, "seconds": {}}"#, "version is 2"),
    ] {
        std::fs::write(&costs, file).unwrap();
        let error = run(&out, Some(&costs), 2).unwrap_err();
        assert!(std::error::Error::source(&error).unwrap().to_string().contains(cause));
        assert_eq!(std::fs::read_dir(&out).unwrap().count(), 1);
        assert_eq!(std::fs::read_to_string(out.join("figure1.svg")).unwrap(), "earlier");
    }
}
