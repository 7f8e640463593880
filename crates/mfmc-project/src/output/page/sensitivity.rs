//! The Sobol indices of one output.

use mfmc::Estimate;
use report::{Axis, Bars, Figure, Panel};

use super::{Captioned, Contents, interval};
use crate::output::summary::Sobol;

pub(super) const MEANING: &str = "A Sobol index is the share of the variance that an input causes \
                                  alone (main), or takes any part in (total).";

const MOST_BARS: usize = 12;

pub(super) fn bars(contents: &Contents, output: usize) -> Option<Captioned> {
    let mut shown = Vec::from_iter(&contents.summary.outputs[output].sobol);
    let mut caption = format!("Sobol indices, with their {} intervals.", contents.summary.level());
    if shown.len() > MOST_BARS {
        shown.sort_by(|a, b| b.total.estimate.total_cmp(&a.total.estimate));
        shown.truncate(MOST_BARS);
        caption += &format!(" These are the {MOST_BARS} inputs that matter most.");
    }
    let bars = |label: &str, index: fn(&Sobol) -> &Estimate| Bars {
        label: label.into(),
        values: shown.iter().map(|it| index(it).estimate).collect(),
        intervals: shown.iter().map(|it| interval(index(it))).collect(),
    };
    let sets = vec![bars("Main", |it| &it.main), bars("Total", |it| &it.total)];
    let inputs = shown.iter().map(|it| it.input.clone()).collect();
    let panel = Panel::bars(inputs, Axis::linear("Share of the variance"), sets);
    (!shown.is_empty()).then(|| (Figure::new(2, vec![panel]), caption))
}
