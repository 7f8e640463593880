//! Input decks: `templates` and `read`. The simulator is `awk`, and `.ci/ngspice` tests a real one.

use std::fs;
use std::os::unix::fs::symlink;

use crate::folder::{Folder, assert_near, estimates};
use crate::slurm::{SBATCH, install};

/// It fails if its folder has been used before, and prints Fortran's exponents.
const DECK: &str = r#"BEGIN {
    if ((getline used < "used") > 0) exit 3
    print "yes" > "used"
    x = {{ x }}
    y = sprintf("%.15E", x * x + length("{{ word }}"))
    sub(/E/, "D", y)
    printf "y = %s\r\n", y
    print "peak", 2 * x > "out/peak.txt"
}"#;

fn deck() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("out")).unwrap();
    folder.write("out/peak.txt", "peak 99\n");
    folder.write("deck.awk", DECK);
    let study = r#"budget = 40
input = [
    { name = "x", distribution = "uniform", lower = 0, upper = 1 },
    { name = "word", distribution = "categorical", values = ["$(touch a)", "b; `c`"] },
]
[[model]]
name = "awk"
command = ["awk", "-f", "deck.awk"]
templates = ["./deck.awk"]
read = { y = { pattern = '^y = (\S+)$' }, peak = { file = "out/peak.txt", pattern = 'peak (\S+)' } }
cost = 1.0
retries = 1
"#;
    folder.write("study.toml", study);
    folder
}

#[test]
fn each_run_fills_in_a_fresh_folder_here_and_on_slurm() {
    let folder = deck();
    let results = folder.run();
    assert_eq!(results["outputs"][0]["name"], "y");
    assert_near(&results["outputs"][0]["mean"], 1.0 / 3.0 + 8.0);
    assert_near(&results["outputs"][1]["mean"], 1.0);
    assert_eq!(
        (folder.read("deck.awk"), folder.read("out/peak.txt")),
        (DECK.into(), "peak 99\n".into())
    );

    // A run by hand in the study's folder changes no model.
    folder.write("out/peak.txt", "peak 5\n");
    assert_eq!(estimates(&folder.run()), estimates(&results));

    folder.edit("budget", "engine = \"slurm\"\nbudget");
    folder.write("../states.log", "");
    install(&folder, "sbatch", SBATCH);
    install(&folder, "squeue", "");
    assert_eq!(estimates(&folder.json("run study.toml --out cluster")), estimates(&results));
}

#[test]
fn a_template_and_its_reading_are_part_of_the_model() {
    let folder = deck();
    folder.run();
    folder.write("deck.awk", &DECK.replace("2 * x", "2 * x, 3 * x"));
    folder.fail("run study.toml", &["deck.awk has changed, and with it model \"awk\""]);
    assert_near(&folder.json("run study.toml --overspend")["outputs"][1]["mean"], 1.0);
    folder.edit("peak (", "peak \\S+ (");
    assert_near(&folder.json("run study.toml --overspend")["outputs"][1]["mean"], 1.5);
}

#[test]
fn a_stale_result_is_never_read_and_the_failed_folder_is_kept() {
    let folder = deck();
    folder.write("deck.awk", &DECK.replace("print \"peak\"", "if (x < 0.8) print \"peak\""));
    let error = folder.fail("run study.toml", &["left no out/peak.txt", "| y = ", "kept as"]);
    let kept = error.split_once("kept as ").unwrap().1.lines().next().unwrap();
    let x = error.split_once("x = ").unwrap().1.split(',').next().unwrap();
    assert!(folder.read(&format!("{kept}/deck.awk")).contains(&format!("x = {x}\n")), "{error}");
    assert!(folder.read(&format!("{kept}/mfmc-stdout.txt")).starts_with("y = "));
    assert!(!folder.read(&format!("{kept}/study.toml")).is_empty());
}

#[test]
fn nothing_is_written_or_removed_through_a_link() {
    let folder = deck();
    fs::rename(folder.path("deck.awk"), folder.path("../deck.awk")).unwrap();
    symlink(folder.path("../deck.awk"), folder.path("deck.awk")).unwrap();
    assert_near(&folder.run()["outputs"][1]["mean"], 1.0);
    assert_eq!(folder.read("../deck.awk"), DECK);

    fs::rename(folder.path("out"), folder.path("../out")).unwrap();
    symlink("../out", folder.path("out")).unwrap();
    folder.fail("run study.toml --out other", &["out/peak.txt", "is a link"]);
    assert_eq!(folder.read("../out/peak.txt"), "peak 99\n");
}

#[test]
fn a_mistake_in_a_deck_names_its_cause() {
    for (right, wrong, cause) in [
        ("name = \"x\"", "name = \"u\"", "deck.awk, line 4: {{ x }} is not one of the inputs"),
        ("./deck.awk", "../deck.awk", "in the study's folder"),
        ("./deck.awk", "lost.awk", "cannot read lost.awk"),
        ("templates", "# templates", "needs both"),
        ("\"-f\"", "\"-vx={{ x }}\", \"-f\"", "into the `templates` alone"),
        ("out/peak.txt", "deck.awk", "from a template"),
        ("peak (", "peak ((", "unclosed group"),
        ("budget = 40", "budget = 40\noutputs = [\"gain\"]", "lacks the output \"gain\""),
        ("^y = ", "^z = ", "matches nothing"),
        ("'peak (\\S+)'", "'(\\d)'", "takes only"),
    ] {
        let folder = deck();
        folder.edit(right, wrong);
        folder.fail("run study.toml", &[cause]);
    }
}
