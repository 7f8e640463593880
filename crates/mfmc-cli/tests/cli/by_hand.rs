//! `mfmc export` and `mfmc import`.

use std::process::Command;

use crate::folder::Folder;

/// Exports, evaluates the Ishigami models and imports, until no run is missing. Returns the rounds.
pub(crate) fn complete(folder: &Folder) -> usize {
    let mut rounds = 0;
    loop {
        let export = folder.succeed("export study.toml");
        if export.lines().count() == 1 {
            return rounds;
        }
        rounds += 1;
        folder.write("export.csv", &export);
        let mut python = Command::new("python3");
        let output =
            python.args(["by_hand.py", "export.csv"]).current_dir(folder.path("")).output();
        folder.write("done.csv", &String::from_utf8(output.unwrap().stdout).unwrap());
        folder.succeed("import study.toml done.csv");
    }
}

/// A study whose high-fidelity model is run by hand, and the ids of its first export.
fn exported() -> (Folder, Vec<String>) {
    let folder = Folder::powers("", "");
    folder.edit("command = [\"python3\", \"-S\", \"power.py\", \"5\", \"\"]", "manual = true");
    let export = folder.succeed("export study.toml");
    let ids =
        export.lines().skip(1).map(|line| line.split(',').next().unwrap().to_owned()).collect();
    (folder, ids)
}

#[test]
fn a_fixed_pilot_is_followed_by_one_round() {
    let folder = Folder::new();
    folder.succeed("init");
    folder.edit("budget = 2000", "budget = 40\npilot = 8");
    folder.edit(", \"sobol\"]", "]");
    folder.edit("command = ", "manual = true # ");
    assert_eq!(complete(&folder), 2);
}

#[test]
fn outputs_may_come_in_parts_and_be_corrected() {
    let (folder, ids) = exported();
    folder.write("done.csv", &format!("ID;y\n{};0,5\n{};\n", ids[1], ids[0]));
    assert!(folder.succeed("import study.toml done.csv").starts_with("Imported 1 runs; 0 were"));
    assert!(folder.succeed("import study.toml done.csv").starts_with("Imported 0 runs; 1 were"));
    let export = folder.succeed("export study.toml");
    assert!(export.lines().count() == ids.len() && !export.contains(&format!("{},", ids[1])));

    folder.write("done.csv", &format!("id,y\n{},0.25\n", ids[1]));
    folder.fail("import study.toml done.csv", &["line 2", "[0.5]", "--replace"]);
    folder.succeed("import study.toml done.csv --replace");
    assert!(folder.succeed("import study.toml done.csv").starts_with("Imported 0 runs; 1 were"));

    // The other model runs as far as it can.
    folder.fail("run study.toml", &["runs by hand"]);
    assert_eq!(folder.calls("4"), ids.len() as u64 + 1);
}

#[test]
fn a_file_with_a_doubtful_row_is_refused_whole() {
    let (folder, ids) = exported();
    let (first, second) = (&ids[0], &ids[1]);
    for (text, phrase) in [
        (format!("id,y\n{first},1\n{second}000,1\n"), "line 3: the id"),
        (format!("id,y\n{first},1\n{second},NaN\n"), "line 3, column \"y\""),
        (format!("id,x,y\n{first},,1\n{second},1.50,1\n"), "keep each row together"),
        (format!("id,y\n{first},1\n{first},2\n"), "line 3 has [2.0]"),
        (format!("id,y,seconds\n{first},1,20\n"), "could be the output"),
        ("y\n1\n".to_owned(), "no column is named \"id\""),
    ] {
        folder.write("done.csv", &text);
        folder.fail("import study.toml done.csv", &["nothing was imported", phrase]);
    }
    assert_eq!(folder.succeed("export study.toml").lines().count(), 1 + ids.len());

    folder.write("done.csv", &format!("id,y\n{first},1\n"));
    folder.edit("upper = 1", "upper = 2");
    folder.fail("import study.toml done.csv", &["not exported for this study"]);
}
