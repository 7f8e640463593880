//! A Dakota analysis driver, called once a sample as `driver PARAMS RESULTS`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU32, Ordering};

use sheet::loose_name;
use tempfile::TempPath;

use super::process::Process;
use super::{Call, Failure, Outputs, quoting};
use crate::form::{Shown, shown};

/// No more of a results file is read.
const MAX_RESULTS_BYTES: u64 = 16 << 20;

/// What a results file says.
#[derive(Debug, PartialEq)]
enum Results {
    Values(Vec<f64>),
    Fail,
}

pub(super) fn evaluate(
    call: &Call<'_>,
    driver: &[String],
    outputs: &[String],
    inputs: &[f64],
) -> Result<Outputs, Failure> {
    let (simulator, folder) = (call.simulator, &call.workspace().folder);
    // The names that Dakota gives the two files with `file_tag`. Drivers take them apart.
    let named = |id| (id, [format!("params.in.{id}"), format!("results.out.{id}")]);
    let mut ids = std::iter::repeat_with(next_id).map(named);
    let (id, names) =
        ids.find(|(_, names)| !folder.join(&names[1]).exists()).expect("ids do not run out");
    // Both files go when these are dropped.
    let parameters_path = TempPath::try_from_path(folder.join(&names[0]))?;
    let results_path = TempPath::try_from_path(folder.join(&names[1]))?;
    let values = Vec::from_iter(shown(&simulator.forms, inputs));
    fs::write(
        &parameters_path,
        parameters(&simulator.inputs, &values, outputs, id, simulator.aprepro),
    )?;

    let mut process = Process::new(call, &[driver, &names].concat())?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let search = [".".into(), folder.clone()].into_iter().chain(std::env::split_paths(&inherited));
    process.command.env("PATH", std::env::join_paths(search).map_err(io::Error::other)?);
    process.command.env("DAKOTA_PARAMETERS_FILE", &names[0]).env("DAKOTA_RESULTS_FILE", &names[1]);
    // Dakota goes by the results file, unless a driver is killed or exits with -1.
    let ended = process.run(None, |status| status.code().is_some_and(|code| code != 255))?;
    let log = ended.failure.map_or(Ok(ended.log), Err)?;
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

/// An evaluation id that tasks on a cluster are unlikely to share.
fn next_id() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    std::process::id() % 1000 * 1_000_000 + COUNT.fetch_add(1, Ordering::Relaxed)
}

/// A parameters file in Dakota's standard or APREPRO format, which asks for no derivatives.
fn parameters(
    names: &[String],
    values: &[Shown<'_>],
    outputs: &[String],
    id: u32,
    aprepro: bool,
) -> String {
    let heading =
        |count: usize, tags: [&str; 2]| (count.to_string(), tags[usize::from(aprepro)].to_owned());
    let mut lines = vec![heading(names.len(), ["variables", "DAKOTA_VARS"])];
    lines.extend(values.iter().map(|it| written(it, aprepro)).zip(names.iter().cloned()));
    lines.push(heading(outputs.len(), ["functions", "DAKOTA_FNS"]));
    lines.extend(
        (1..).zip(outputs).map(|(number, name)| ("1".into(), format!("ASV_{number}:{name}"))),
    );
    // Only continuous variables have derivatives.
    let reals = (1..).zip(names).zip(values).filter(|(_, value)| matches!(value, Shown::Real(_)));
    lines.push(heading(reals.clone().count(), ["derivative_variables", "DAKOTA_DER_VARS"]));
    lines.extend(
        (1..).zip(reals).map(|(number, ((place, name), _))| {
            (format!("{place}"), format!("DVV_{number}:{name}"))
        }),
    );
    lines.push(heading(0, ["analysis_components", "DAKOTA_AN_COMPS"]));
    lines.push(heading(id as usize, ["eval_id", "DAKOTA_EVAL_ID"]));
    lines.push(heading(0, ["metadata", "DAKOTA_METADATA"]));
    let line = |(value, tag): &(String, String)| match aprepro {
        true => format!("{:20}{{ {:15} = {value:>22} }}\n", "", descriptor(tag)),
        false => format!("{value:>43} {}\n", descriptor(tag)),
    };
    lines.iter().map(line).collect()
}

/// A real has all its digits, and an exponent with a sign and two digits, as C++ prints it. APREPRO
/// has text in quotes of either kind.
fn written(value: &Shown<'_>, aprepro: bool) -> String {
    match value {
        Shown::Label(label) if aprepro && label.contains('"') => format!("'{label}'"),
        Shown::Label(label) if aprepro => format!("\"{label}\""),
        Shown::Whole(_) | Shown::Label(_) => value.to_string(),
        Shown::Real(value) => {
            let text = format!("{value:.16e}");
            let parts = text
                .split_once('e')
                .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
            parts.map_or(text.clone(), |(digits, power)| format!("{digits}e{power:+03}"))
        }
    }
}

/// A name as Dakota allows it: one word.
fn descriptor(name: &str) -> String {
    name.replace(char::is_whitespace, "_")
}

/// Reads values, each with an optional label. They go by their labels if every output has one, in
/// any letter case. Otherwise they are in order, as for Dakota, unless a label contradicts that.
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
    let labels = Vec::from_iter(entries.iter().map(|(_, label)| label.unwrap_or_default()));
    for spelling in [descriptor, loose_name] {
        let labelled = |name: &String| {
            let mut found = (0..labels.len()).filter(|&it| spelling(labels[it]) == spelling(name));
            found.next().filter(|_| found.next().is_none()).map(|it| entries[it].0)
        };
        if let Some(values) = outputs.iter().map(labelled).collect() {
            return Ok(Results::Values(values));
        }
    }
    for (label, own) in labels.iter().zip(outputs) {
        // A name of one or two letters is in many a label by chance.
        let names = |name: &&String| {
            let (label, name) = (loose_name(label), loose_name(name));
            label == name || (name.len() > 2 && label.contains(&name))
        };
        if let Some(other) = outputs.iter().find(names).filter(|_| !names(&own)) {
            return Err(format!(
                "the value in the place of {own:?} has the label `{label:.40}`, like {other:?}; \
                 label every value with its output's name"
            ));
        }
    }
    Ok(Results::Values(entries.iter().map(|entry| entry.0).collect()))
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
            "-20 TotalDrag\n1.5 Lift\n",
        ] {
            assert_eq!(parse(text, &outputs()), Ok(Results::Values(vec![1.5, -20.0])), "{text}");
        }
        assert_eq!(parse("\nFAILED to converge", &outputs()), Ok(Results::Fail));
        for text in [
            "",
            "1.5",
            "1 2 3",
            "lift 1.5\ndrag 2",
            "1.5 f1\n***** f2",
            "-20 drag\n1.5 lift",
            "-20 cd\n1.5 lift_force",
            "1 lift\n2 lift",
        ] {
            assert!(parse(text, &outputs()).is_err(), "{text}");
        }
    }

    #[test]
    fn parameters_are_counted_blocks() {
        let words = |aprepro| {
            let values = [Shown::Real(0.1), Shown::Whole(42)];
            let text = parameters(&["x 1".into(), "s".into()], &values, &["f".into()], 7, aprepro);
            Vec::from_iter(text.split_whitespace()).join(" ")
        };
        assert_eq!(
            words(false),
            "2 variables 1.0000000000000001e-01 x_1 42 s 1 functions 1 ASV_1:f \
             1 derivative_variables 1 DVV_1:x_1 0 analysis_components 7 eval_id 0 metadata"
        );
        assert_eq!(
            words(true),
            "{ DAKOTA_VARS = 2 } { x_1 = 1.0000000000000001e-01 } { s = 42 } { DAKOTA_FNS = 1 } \
             { ASV_1:f = 1 } { DAKOTA_DER_VARS = 1 } { DVV_1:x_1 = 1 } { DAKOTA_AN_COMPS = 0 } \
             { DAKOTA_EVAL_ID = 7 } { DAKOTA_METADATA = 0 }"
        );
    }

    #[test]
    fn a_label_is_quoted_for_aprepro_alone() {
        let text = |aprepro| parameters(&["m".into()], &[Shown::Label("oak")], &[], 1, aprepro);
        assert!(text(false).contains(" oak m\n") && text(true).contains(" \"oak\" }\n"));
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
