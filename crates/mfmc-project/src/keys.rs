//! The keys under which the store keeps things. A change to any of them orphans every store.
//!
//! A key is the BLAKE3 hash, in hexadecimal, of a JSON text without spaces. Members come in the
//! order written here. A float has the fewest digits that read back exactly, as in `1.0`, `1e-7`
//! and `1e+21`, and is `null` if it is not finite, as is anything that is not given.

use std::path::Path;

use mfmc::{Distribution, Input, Method, OutputGoal, Statistic, Stream};
use serde_json::Value;

use crate::earlier::Earlier;
use crate::form::Form;
use crate::simulator::{Backend, Reading, Take, Template};
use crate::store::SeriesId;
use crate::study::{ModelSettings, SEED_LIMIT, Study};

/// `[seed, names, distributions, correlation matrix]`: all that the samples depend on.
pub(crate) fn design(study: &Study) -> String {
    // Inputs that are alike share the work.
    let inputs = Vec::from_iter(study.inputs.distributions().iter().zip(&study.forms));
    let alike = inputs.chunk_by(|a, b| a == b);
    let distributions = list(alike.flat_map(|run| vec![input(run[0]); run.len()]));
    let correlation = list(study.correlation.iter().map(|row| json(&row[..])));
    hash(&list([json(study.seed), json(&study.input_names[..]), distributions, correlation]))
}

/// `[design, Sobol statistics]`: all that the points of a sample depend on.
pub(crate) fn layout(study: &Study, design: &str) -> String {
    hash(&list([json(design), list(study.aim.sobol_statistics().into_iter().map(statistic))]))
}

/// `[how it is called, version, digests of its files]`: a model as the study describes it.
pub(crate) fn fingerprint(model: &ModelSettings, digests: &[&str]) -> String {
    let call = match &model.backend {
        Some(call) => object([("Ok", backend(call))]),
        // Only its name tells one model that is run by hand from another.
        None => object([("Err", json(&*model.name))]),
    };
    hash(&list([call, json(model.version.clone()), json(digests)]))
}

/// Another key, for a second thing that would have had this one.
pub(crate) fn next(key: &str) -> String {
    hash(&json(key))
}

/// The first 48 bits of `[model, design, stream, first sample]`. The sample is there so that the
/// key changes with the generator.
pub(crate) fn series(model: &str, design: &str, stream: Stream, first: &[f64]) -> SeriesId {
    let key = hash(&list([json(model), json(design), json(stream.id()), json(first)]));
    SeriesId::from_str_radix(&key[..12], 16).expect("a hash is hexadecimal")
}

/// `[layout, [model, cost, mean] of each model, aim, outputs]`: all that a plan depends on. The aim
/// has `on_failure`, the outputs' goals and the key of the `earlier` runs only if the study does.
pub(crate) fn definition(
    study: &Study,
    layout: &str,
    models: &[&str],
    earlier: Option<&str>,
) -> String {
    let model = |(key, model): (&&str, &ModelSettings)| {
        list([json(*key), json(model.cost), json(model.mean.clone())])
    };
    let aim = &study.aim;
    let goal = [("budget", aim.budget), ("rmse", aim.rmse), ("relative_error", aim.relative_error)];
    let goal = goal.into_iter().filter_map(|(name, value)| Some((name, json(value?))));
    let output = |(name, goal): &(String, OutputGoal)| {
        let statistics = list(goal.statistics.iter().map(statistic));
        list([json(&**name), statistics, json(goal.rmse), json(goal.relative_error)])
    };
    let outputs = (!aim.outputs.is_empty()).then(|| list(aim.outputs.iter().map(output)));
    let aim = object(
        [
            ("goal", object(goal)),
            ("statistics", list(aim.statistics.iter().map(statistic))),
            ("method", json(method(aim.method))),
            ("min_samples", json(aim.min_samples)),
            ("pilot", json(aim.pilot)),
            ("reuse_pilot", json(aim.reuse_pilot)),
        ]
        .into_iter()
        .chain(aim.continues.then(|| ("on_failure", json("continue"))))
        .chain(outputs.map(|goals| ("outputs", goals)))
        .chain(earlier.map(|key| ("earlier_runs", json(key)))),
    );
    let models = list(models.iter().zip(&study.models).map(model));
    hash(&list([json(layout), models, aim, json(study.outputs.clone())]))
}

/// The rows of earlier runs, as the store would keep them.
pub(crate) fn earlier(runs: &Earlier) -> String {
    hash(&serde_json::to_string(runs).expect("plain data has a JSON form"))
}

fn backend(backend: &Backend) -> String {
    object([match backend {
        Backend::Command(words) => ("Command", json(&words[..])),
        Backend::Dakota { driver, outputs } => {
            ("Dakota", object([("driver", json(&driver[..])), ("outputs", json(&outputs[..]))]))
        }
        Backend::Deck(deck) => {
            let path = |path: &Path| json(path.to_string_lossy());
            let template = |it: &Template| list([path(&it.path), json(&*it.digest)]);
            let reading = |it: &Reading| {
                let take = it.take.map(|take| match take {
                    Take::First => "first",
                    Take::Last => "last",
                });
                let file = it.file.as_deref().map_or(json(()), path);
                list([json(&*it.name), file, json(&*it.pattern), json(take)])
            };
            let parts = [
                ("command", json(&deck.command[..])),
                ("templates", list(deck.templates.iter().map(template))),
                ("read", list(deck.readings.iter().map(reading))),
            ];
            ("Deck", object(parts))
        }
        Backend::UmBridge(server) => {
            let mut config = Value::from(server.config.clone());
            config.sort_all_objects();
            let (url, model) = (json(&*server.url), json(server.model.clone()));
            ("UmBridge", object([("url", url), ("model", model), ("config", json(config))]))
        }
        Backend::Function(function) => ("Function", json(function.key())),
        Backend::Builtin(solver) => (
            "Builtin",
            object([
                ("equation", json(&*solver.equation)),
                ("nodes", json(solver.nodes)),
                ("parameters", json(&solver.parameters[..])),
                ("release", json("0.1.0")),
            ]),
        ),
    }])
}

/// A seed is written as the uniform distribution that it is the whole part of. A list is the hash of
/// its `[value, weight]` pairs in ascending order.
fn input((input, form): (&Input, &Form)) -> String {
    let shown = match form {
        Form::Seed => {
            return distribution(&Distribution::Uniform { lower: 1.0, upper: SEED_LIMIT as f64 });
        }
        Form::Real => None,
        Form::Whole => Some(("whole", json(true))),
        Form::Labels(labels) => Some(("labels", json(&labels[..]))),
    };
    let drawn = match input {
        Input::Continuous(continuous) => return distribution(continuous),
        Input::Bounded { distribution: unbounded, lower, upper } => {
            ("bounded", list([distribution(unbounded), json(*lower), json(*upper)]))
        }
        Input::Constant { value } => ("constant", json(*value)),
        Input::Integer { lower, upper } => ("integer", json([*lower, *upper])),
        Input::Discrete { values, weights } => {
            let mut pairs = Vec::from_iter(values.iter().zip(&**weights).map(|(&x, &w)| [x, w]));
            pairs.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
            ("discrete", json(hash(&list(pairs.into_iter().map(json)))))
        }
    };
    object([drawn].into_iter().chain(shown))
}

fn distribution(distribution: &Distribution) -> String {
    use Distribution::*;
    let (name, parameters): (_, &[_]) = match *distribution {
        Uniform { lower, upper } => ("uniform", &[("lower", lower), ("upper", upper)]),
        Normal { mean, std_dev } => ("normal", &[("mean", mean), ("std_dev", std_dev)]),
        TruncatedNormal { mean, std_dev, lower, upper } => (
            "truncated-normal",
            &[("mean", mean), ("std_dev", std_dev), ("lower", lower), ("upper", upper)],
        ),
        LogNormal { log_mean, log_std_dev } => {
            ("log-normal", &[("log_mean", log_mean), ("log_std_dev", log_std_dev)])
        }
        LogUniform { lower, upper } => ("log-uniform", &[("lower", lower), ("upper", upper)]),
        Triangular { lower, mode, upper } => {
            ("triangular", &[("lower", lower), ("mode", mode), ("upper", upper)])
        }
        Beta { alpha, beta, lower, upper } => {
            ("beta", &[("alpha", alpha), ("beta", beta), ("lower", lower), ("upper", upper)])
        }
        Gamma { shape, scale } => ("gamma", &[("shape", shape), ("scale", scale)]),
        Weibull { shape, scale } => ("weibull", &[("shape", shape), ("scale", scale)]),
        Gumbel { location, scale } => ("gumbel", &[("location", location), ("scale", scale)]),
    };
    let parameters = parameters.iter().map(|&(key, value)| (key, json(value)));
    object([("distribution", json(name))].into_iter().chain(parameters))
}

fn statistic(statistic: &Statistic) -> String {
    match statistic {
        Statistic::Mean => json("mean"),
        Statistic::Variance => json("variance"),
        Statistic::StdDev => json("std-dev"),
        Statistic::Skewness => json("skewness"),
        Statistic::Kurtosis => json("kurtosis"),
        Statistic::Covariance => json("covariance"),
        Statistic::Below(threshold) => object([("below", json(*threshold))]),
        Statistic::Cvar(probability) => object([("cvar", json(*probability))]),
        Statistic::Sobol => json("sobol"),
        Statistic::SobolGroups(groups) => object([("sobol-groups", json(groups.clone()))]),
        Statistic::Exceedance(threshold) => object([("exceedance", json(*threshold))]),
        Statistic::Quantile(probability) => object([("quantile", json(*probability))]),
    }
}

fn method(method: Method) -> &'static str {
    match method {
        Method::Auto => "auto",
        Method::Blue => "blue",
        Method::Mfmc => "mfmc",
        Method::Mlmc => "mlmc",
        Method::Mc => "mc",
    }
}

fn json(value: impl Into<Value>) -> String {
    value.into().to_string()
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let members = members.into_iter().map(|(name, value)| format!("\"{name}\":{value}"));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The stores in the command's tests pin the keys of commands, runs by hand and whole studies.
    #[test]
    fn keys_are_those_of_the_first_release() {
        let text = r#"budget = 100
            input = [{ name = "viscosity", distribution = "uniform", lower = 1e-7, upper = 1e21 }]
            model = [
                { name = "a", builtin = "burgers", nodes = 17 },
                { name = "b", dakota = ["sh"], version = "two" },
                { name = "c", umbridge.url = "http://127.0.0.1:1", umbridge.config = { z = [1, 0.5], a = true } },
            ]"#;
        let study = Study::parse(text, ".").unwrap();
        let starts = study.models.iter().map(|model| fingerprint(model, &[])[..12].to_owned());
        assert_eq!(Vec::from_iter(starts), ["928797fa87ba", "2b0bd039b755", "29d2800afa24"]);
        assert_eq!(&design(&study)[..12], "798218c5a5c6");
    }

    #[test]
    fn later_kinds_keep_their_keys() {
        let text = r#"relative_error = 0.1
            input = [
                { name = "a", distribution = "gamma", shape = 2, scale = 1, upper = 9 },
                { name = "b", distribution = "constant", value = 2.5 },
                { name = "c", distribution = "integer", lower = 1, upper = 6, count = 2 },
                { name = "d", distribution = "categorical", values = ["x", "y"], weights = [1, 3] },
            ]
            output = [{ name = "y", statistics = ["variance"], rmse = 0.5 }]
            [[model]]
            name = "m"
            command = ["m"]
            templates = ["deck"]
            read.y = { file = "out", pattern = '(.+)', take = "last" }"#;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("deck"), "{{ a }}").unwrap();
        let study = Study::parse(text, folder.path()).unwrap();
        let keys = [
            design(&study),
            fingerprint(&study.models[0], &[]),
            definition(&study, "", &[""], Some("")),
        ];
        assert_eq!(
            keys.map(|key| key[..12].to_owned()),
            ["fa07ce6072ab", "d4427e7fa73e", "615e19e8edbd"]
        );
    }
}
