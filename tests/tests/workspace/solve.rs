//! The `solve` command.

use std::error::Error;

use experiments::{Equation, solve};

/// What the command prints, or its error with the cause.
fn run(equation: Equation, csv: &str) -> Result<Vec<f64>, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rows.csv");
    std::fs::write(&file, csv).unwrap();
    let mut printed = Vec::new();
    if let Err(error) = solve::run(&solve::Args { equation, file }, &mut printed) {
        assert!(printed.is_empty());
        return Err(format!("{error}: {}", error.source().unwrap()));
    }
    Ok(String::from_utf8(printed).unwrap().lines().map(|line| line.parse().unwrap()).collect())
}

#[test]
fn each_row_gives_its_converged_output() {
    // From SciPy's Radau, and from 6,000 steps of splitting in NumPy.
    let burgers = run(Equation::Burgers, "viscosity,left,right\n0.1,1.1,-0.9\n1,1,-1\n").unwrap();
    let nls = run(Equation::Nls, "offset,amplitude,width\n0.02,2.2,1.1\n").unwrap();
    let converged = [0.372398421330607, 0.2607584732420075, 7.900447867199876];
    assert_eq!((burgers.len(), nls.len()), (2, 1));
    for (found, converged) in burgers.iter().chain(&nls).zip(converged) {
        assert!((found / converged - 1.0).abs() < 1e-6);
    }
}

#[test]
fn a_spreadsheet_s_file_gives_the_same_outputs() {
    let clean = run(Equation::Burgers, "viscosity,left,right\n0.25,1.1,-0.9\n");
    let saved =
        run(Equation::Burgers, "My runs;;\r\n;;\r\nRight;Left;Viscosity\r\n-0,9;1,1;0,25\r\n");
    assert!(clean.is_ok() && clean == saved, "{saved:?}");
}

#[test]
fn a_bad_row_is_named() {
    for (row, cause) in [("-0.1,1,-1", "viscosity must be positive"), ("0.1,NaN,-1", "NaN")] {
        let csv = format!("viscosity,left,right\n0.5,1,-1\n{row}\n");
        let error = run(Equation::Burgers, &csv).unwrap_err();
        assert!(error.contains("rows.csv") && error.contains("line 3"), "{error}");
        assert!(error.contains(cause), "{error}");
    }
    assert!(run(Equation::Nls, "offset,amplitude\n0,2\n").unwrap_err().contains("width"));
}
