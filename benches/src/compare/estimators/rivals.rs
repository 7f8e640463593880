//! The rivals, and the settings that each tries on a task.

use serde_json::{Value, json};

use super::task::{Question, Task};

pub(super) struct Rival {
    pub(super) name: &'static str,
    /// Its module in `peers/rivals`.
    pub(super) script: &'static str,
    pub(super) question: Question,
    /// Whether its fit takes long enough that it gets fewer seeds.
    pub(super) is_slow: bool,
    /// The arguments of the script. The best on each task stands for the rival.
    pub(super) settings: fn(&Task) -> Vec<Value>,
}

pub(super) const RIVALS: &[Rival] = &[
    Rival {
        name: "SciPy, 8 scrambles",
        script: "scrambles",
        question: Question::Mean,
        is_slow: false,
        settings: |_| vec![json!({ "scrambles": 8 })],
    },
    Rival {
        name: "SciPy, 1 scramble",
        script: "scrambles",
        question: Question::Mean,
        is_slow: false,
        settings: |_| vec![json!({ "scrambles": 1 })],
    },
    Rival {
        name: "QMCPy multilevel",
        script: "multilevel",
        question: Question::Mean,
        is_slow: false,
        settings: multilevel,
    },
    Rival {
        name: "OpenTURNS chaos",
        script: "chaos",
        question: Question::Mean,
        is_slow: true,
        settings: chaos,
    },
    Rival {
        name: "scikit-learn GP",
        script: "process",
        question: Question::Mean,
        is_slow: true,
        settings: |task| if task.budget <= 1000 { vec![json!({})] } else { Vec::new() },
    },
    Rival {
        name: "OpenTURNS FORM",
        script: "form",
        question: Question::RareEvent,
        is_slow: false,
        settings: form,
    },
    Rival {
        name: "SALib",
        script: "indices",
        question: Question::Indices,
        is_slow: false,
        settings: |_| vec![json!({})],
    },
];

/// Nets of order 1 and 2, on each chain of models whose first 16 points the budget pays for.
fn multilevel(task: &Task) -> Vec<Value> {
    let costs = task.costs();
    let fits = |&models: &usize| {
        16.0 * (costs[0] + 2.0 * costs[1..models].iter().sum::<f64>()) <= task.budget.into()
    };
    let orders = |models| [1, 2].map(|order| json!({ "models": models, "order": order }));
    (1..=costs.len()).filter(fits).flat_map(orders).collect()
}

/// A small norm prefers high degrees to interactions. Least-angle regression costs about the cube
/// of the terms, so where runs far outnumber them plain least squares takes over.
fn chaos(task: &Task) -> Vec<Value> {
    let settings = match task.budget {
        runs @ ..=100 => vec![(0.5, 3 * runs, true), (0.75, 3 * runs, true), (1.0, runs, true)],
        101..=1000 => vec![(0.75, 150, true), (0.6, 350, false), (1.0, 350, false)],
        _ => vec![(0.6, 600, false), (1.0, 600, false)],
    };
    let setting = |(norm, terms, sparse)| json!({ "norm": norm, "terms": terms, "sparse": sparse });
    settings.into_iter().map(setting).collect()
}

/// One search or many, on either model. Only a large budget pays for several on the first.
fn form(task: &Task) -> Vec<Value> {
    let affordable = task.budget / (10 * (task.problem.inputs.dimension() as u32 + 1)) / 3;
    let mut settings = vec![(0, 1), (0, affordable.max(1)), (1, 1), (1, 32)];
    settings.dedup();
    settings.iter().map(|(search, starts)| json!({ "search": search, "starts": starts })).collect()
}
