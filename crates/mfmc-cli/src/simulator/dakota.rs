//! A Dakota analysis driver, called once a sample as `driver PARAMS RESULTS`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempPath;

use super::{Failure, Outputs, Simulator, process, quoting};

/// No more of a results file is read.
const MAX_RESULTS_BYTES: u64 = 16 << 20;

/// What a results file says.
#[derive(Debug, PartialEq)]
enum Results {
    Values(Vec<f64>),
    Fail,
}

pub(super) fn evaluate(
    simulator: &Simulator,
    driver: &[String],
    outputs: &[String],

    inputs: &[f64],
) -> Result<Outputs, Failure> {
    let (id, mut file) = create_parameters_file(&simulator.folder)?;
    let names = file_names(id);
    // Both files go when these are dropped.
    let _parameters_path = TempPath::try_from_path(simulator.folder.join(&names[0]))?;
    let results_path = TempPath::try_from_path(simulator.folder.join(&names[1]))?;
    file.write_all(parameters(&simulator.inputs, inputs, outputs, id).as_bytes())?;
    drop(file);

    let log = process::run(simulator, &[driver, &names].concat(), Stdio::null(), None)?;
    let failed = |problem: String| Failure::Run(quoting(&problem, &log));
    let mut bytes = Vec::new();
    File::open(&results_path)
        .and_then(|file| file.take(MAX_RESULTS_BYTES).read_to_end(&mut bytes))
        .map_err(|error| failed(format!("left no results file: {error}")))?;
    let values = match parse(&String::from_utf8_lossy(&bytes), outputs) {
        Ok(Results::Values(values)) => values,
        Ok(Results::Fail) if simulator.fail_is_nan => vec![f64::NAN; outputs.len()],
        Ok(Results::Fail) => {
            let remedy = "if that means that a cheap model diverged, set `fail_is_nan = true`";
            return Err(failed(format!("wrote `fail`; {remedy}")));
        }
        Err(problem) => {
            return Err(failed(format!("wrote results that cannot be used: {problem}")));
        }
    };
    Ok(Outputs { names: outputs.to_vec(), values, log })
}

/// The names that Dakota gives the two files with `file_tag`. Drivers take them apart.
fn file_names(id: u32) -> [String; 2] {
    [format!("params.in.{id}"), format!("results.out.{id}")]
}

/// Claims an evaluation id that no other driver in the folder has, even one from a killed run.
fn create_parameters_file(folder: &Path) -> io::Result<(u32, File)> {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    loop {
        let id = std::process::id() % 1000 * 1_000_000 + COUNT.fetch_add(1, Ordering::Relaxed);
        let [parameters, results] = file_names(id).map(|name| folder.join(name));
        if results.exists() {
            continue;
        }
        match File::create_new(parameters) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map(|file| (id, file)),
        }
    }
}

/// A parameters file in Dakota's standard format, which asks for values and no derivatives.
fn parameters(names: &[String], values: &[f64], outputs: &[String], id: u32) -> String {
    let mut text = String::new();
    let mut line = |value: String, tag: &str| text += &format!("{value:>43} {}\n", descriptor(tag));
    line(names.len().to_string(), "variables");
    for (name, value) in names.iter().zip(values) {
        line(format!("{value:.16e}"), name);
    }
    line(outputs.len().to_string(), "functions");
    for (number, name) in (1..).zip(outputs) {
        line("1".into(), &format!("ASV_{number}:{name}"));
    }
    line(names.len().to_string(), "derivative_variables");
    for (number, name) in (1..).zip(names) {
        line(number.to_string(), &format!("DVV_{number}:{name}"));
    }
    line("0".into(), "analysis_components");
    line(id.to_string(), "eval_id");
    line("0".into(), "metadata");
    text
}

/// A name as Dakota allows it: one word.
fn descriptor(name: &str) -> String {
    name.replace(char::is_whitespace, "_")
}

/// Reads values, each with an optional label. They are in the order of `outputs`, unless every
/// output's name is among the labels.
fn parse(text: &str, outputs: &[String]) -> Result<Results, String> {
    if text.trim_start().get(..4).is_some_and(|start| start.eq_ignore_ascii_case("fail")) {
        return Ok(Results::Fail);
    }
    let mut entries: Vec<(f64, Option<&str>)> = Vec::new();
    // Derivatives follow the values, in brackets.
    for word in text.split_whitespace().take_while(|word| !word.starts_with('[')) {
        // Fortran marks a double's exponent with a D.
        match (word.replace(['D', 'd'], "e").parse(), entries.last_mut()) {
            (Ok(value), _) => entries.push((value, None)),
            (Err(_), Some((_, label @ None))) => *label = Some(word),
            (Err(_), _) => return Err(format!("`{word:.40}` is not a number")),
        }
    }
    if entries.len() != outputs.len() {
        let (found, expected) = (entries.len(), outputs.len());
        return Err(format!("there are {found} values, and the study's `outputs` has {expected}"));
    }
    let labels: HashMap<&str, f64> =
        entries.iter().filter_map(|&(value, label)| Some((label?, value))).collect();
    let by_label: Option<Vec<f64>> =
        outputs.iter().map(|name| labels.get(descriptor(name).as_str()).copied()).collect();
    Ok(Results::Values(by_label.unwrap_or_else(|| entries.iter().map(|entry| entry.0).collect())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{config, damaged};

    fn outputs() -> [String; 2] {
        ["lift".into(), "total drag".into()]
    }

    #[test]
    fn results_are_read_as_drivers_write_them() {
        for text in [
            "1.5\n-20\n",
            "  1.5e0 f1\r\n -2.0D+01 f2\r\n[ 1 2 ]\n",
            "1.5 -20",
            "-20 total_drag\n1.5 lift\n",
        ] {
            assert_eq!(parse(text, &outputs()), Ok(Results::Values(vec![1.5, -20.0])), "{text}");
        }
        assert_eq!(parse("\nFAILED to converge", &outputs()), Ok(Results::Fail));
        for text in ["", "1.5", "1 2 3", "lift 1.5\ndrag 2", "1.5 f1\n***** f2"] {
            assert!(parse(text, &outputs()).is_err(), "{text}");
        }
    }

    #[test]
    fn parameters_are_counted_blocks() {
        let text = parameters(&["x 1".into()], &[0.1], &["f".into()], 7);
        let words: Vec<&str> = text.split_whitespace().collect();
        assert_eq!(
            words.join(" "),
            "1 variables 1.0000000000000001e-1 x_1 1 functions 1 ASV_1:f 1 derivative_variables \
             1 DVV_1:x_1 0 analysis_components 7 eval_id 0 metadata"
        );
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn damaged_results_give_an_error_or_all_values(
            text in damaged("1.5D0 lift\n-20 f2\n[ 1 ]"),
        ) {
            if let Ok(Results::Values(values)) = parse(&text, &outputs()) {
                prop_assert_eq!(values.len(), 2);
            }
        }
    }
}
