//! Rare events, whose search runs the models far from their usual inputs.

use crate::folder::{Folder, assert_near, estimates};

/// It prints its input, and beyond a limit does as it is told: tail.py FAULT.
const TAIL: &str = r#"
import sys
print("y")
for line in sys.stdin.readlines()[1:]:
    is_far = abs(float(line)) > 4.2
    if is_far and sys.argv[1] == "crash":
        sys.exit(3)
    print("nan" if is_far and sys.argv[1] == "nan" else float(line))
"#;

fn tail(fault: &str) -> Folder {
    let folder = Folder::new();
    folder.write("tail.py", TAIL);
    let study = format!(
        r#"budget = 300
statistics = [{{ exceedance = 4 }}]
input = [{{ name = "x", distribution = "normal", mean = 0, std_dev = 1 }}]
model = [{{ name = "m", command = ["python3", "-S", "tail.py", "{fault}"], cost = 1 }}]"#
    );
    folder.write("study.toml", &study);
    folder
}

#[test]
fn a_rare_event_is_found_and_replayed_and_an_extension_says_why_it_costs_more() {
    let folder = tail("none");
    let results = folder.run();
    assert!(results["rare_events"]["shifted"]["could_miss"].is_f64(), "{results}");
    // The normal distribution's mass above 4.
    assert_near(&results["outputs"][0]["exceedances"][0]["probability"], 3.167124183e-5);
    assert_eq!(estimates(&folder.run()), estimates(&results));
    assert!(folder.succeed("report study.toml").contains("could have missed"));

    folder.edit("budget = 300", "budget = 310");
    folder.fail("run study.toml", &["rare events afresh", "--overspend"]);
    folder.edit("budget = 310", "budget = 900");
    assert!(folder.run()["spending"]["samples"].as_f64().unwrap() <= 900.000001);
}

#[test]
fn a_failure_at_a_shifted_point_ends_the_search_and_not_the_study() {
    let [nan, crash] =
        ["nan", "crash"].map(|fault| tail(fault).json("run study.toml --jobs 2 --overspend"));
    assert_eq!(estimates(&nan), estimates(&crash));
    assert!(nan["rare_events"] == "model-failed" && nan["failure"].is_null(), "{nan}");
    assert!(nan["warnings"].to_string().contains("shifted towards a rare event"));
}
