//! The high-fidelity runs of one output: how they are spread, and which inputs they follow.

use mfmc::Sampling;
use report::{Axis, Boxes, Figure, Panel, Series, Style, number};

use super::{Captioned, Contents, interval, pairs};
use crate::output::InputSummary;
use crate::output::findings::Quantity;

/// The most bars of a histogram, and steps of a CDF. More would not show.
const MOST_BINS: f64 = 40.0;
const MOST_STEPS: usize = 128;
/// The ratio of the greatest value to the median from which a linear axis shows little but one bar.
const LONG_TAIL: f64 = 50.0;
/// The inputs that an output is drawn against.
const MAIN_INPUTS: usize = 3;
/// The labels of an input that fit a panel.
const MOST_BOXES: usize = 8;

/// The histogram, and the CDF with its band.
pub(super) fn distribution(contents: &Contents, output: usize) -> Option<Captioned> {
    let (summary, mut sorted) = (contents.summary, contents.columns.output(0, output));
    sorted.retain(|value| value.is_finite());
    sorted.sort_by(f64::total_cmp);
    let (count, least, greatest) = (sorted.len(), *sorted.first()?, *sorted.last()?);
    let is_log = least > 0.0 && greatest > LONG_TAIL * sorted[count / 2];
    let axis = if is_log { Axis::log } else { Axis::linear }(summary.outputs[output].name.clone());

    let outline = histogram(&sorted, is_log);
    let filled = Vec::from_iter(outline.iter().map(|&[_, height]| [0.0, height]));
    let bars = Series::new("", Style::Line, outline).band(filled);

    let margin = band_margin(count, summary.confidence);
    let (steps, band) = cdf(&sorted, margin);
    let mut series = vec![Series::new("", Style::Line, steps).band(band)];
    let (mut points, mut intervals) = (Vec::new(), Vec::new());
    for it in summary.findings(output) {
        let (value, ends) = (it.estimate.estimate, interval(&it.estimate));
        let (point, ends) = match it.quantity {
            Quantity::Quantile(probability) => ([value, probability], [f64::NAN; 2]),
            Quantity::Below(threshold) => ([threshold, value], ends),
            Quantity::Exceedance(threshold) => ([threshold, 1.0 - value], ends.map(|p| 1.0 - p)),
            _ => continue,
        };
        points.push(point);
        intervals.push(ends);
    }
    let has_estimates = !points.is_empty();
    if has_estimates {
        series.push(Series::new("", Style::Markers, points).error_bars(intervals));
    }

    let mut caption = format!(
        "From {count} runs of “{}” alone, at inputs drawn from their distribution. The {} band is ± {}.",
        summary.models[0].work.name,
        summary.level(),
        number(margin, 2)
    );
    if contents
        .drawn
        .iter()
        .find(|it| !summary.outputs[it.1].no_variance)
        .is_some_and(|it| it.1 == output)
    {
        caption += " For that many independent runs, it holds the whole true CDF with at least that \
                    probability (Dvoretzky, Kiefer and Wolfowitz).";
        if summary.sampling == Sampling::Sobol {
            caption += " These runs are more evenly spread, so it errs on the wide side.";
        }
    }
    if has_estimates {
        caption += " The dots are the study's estimates, which use all the runs.";
    }
    let panels = vec![
        Panel::curves(axis.clone(), Axis::linear("Share of the runs"), vec![bars])
            .titled("Histogram"),
        Panel::curves(axis, Axis::linear("Cumulative probability"), series).titled("CDF"),
    ];
    Some((Figure::new(2, panels), caption))
}

/// The outline of √n bars of equal width, whose heights add up to 1.
fn histogram(sorted: &[f64], is_log: bool) -> Vec<[f64; 2]> {
    let (count, least, greatest) = (sorted.len(), sorted[0], sorted[sorted.len() - 1]);
    let bins = (count as f64).sqrt().ceil().min(MOST_BINS) as usize;
    let edge = |bin: usize| match bin as f64 / bins as f64 {
        share if is_log => least.powf(1.0 - share) * greatest.powf(share),
        share => least * (1.0 - share) + greatest * share,
    };
    let before = |bin: usize| match bin {
        0 => 0,
        _ if bin == bins => count,
        _ => sorted.partition_point(|&value| value < edge(bin)),
    };
    let bar = |bin: usize| {
        let height = before(bin + 1).saturating_sub(before(bin)) as f64 / count as f64;
        [[edge(bin), height], [edge(bin + 1), height]]
    };
    [[edge(0), 0.0]].into_iter().chain((0..bins).flat_map(bar)).chain([[edge(bins), 0.0]]).collect()
}

/// The ε of Dvoretzky, Kiefer and Wolfowitz, with Massart's constant: P(sup |Fₙ − F| > ε) ≤ 2 exp(−2nε²).
fn band_margin(count: usize, confidence: f64) -> f64 {
    ((2.0 / (1.0 - confidence)).ln() / (2.0 * count as f64)).sqrt()
}

/// The corners of the empirical CDF, and the band at each. Where steps are merged, the band holds
/// that of every one of them.
fn cdf(sorted: &[f64], margin: f64) -> (Vec<[f64; 2]>, Vec<[f64; 2]>) {
    let count = sorted.len();
    let mut knots = Vec::from_iter(sorted.iter().step_by(count.div_ceil(MOST_STEPS)).copied());
    knots.push(sorted[count - 1]);
    knots.dedup();
    let share = |runs: usize| runs as f64 / count as f64;
    let band = |low: f64, high: f64| [(low - margin).max(0.0), (high + margin).min(1.0)];
    let (mut points, mut bands) = (vec![[knots[0], 0.0]], vec![band(0.0, 0.0)]);
    for pair in knots.windows(2) {
        let from = share(sorted.partition_point(|&value| value <= pair[0]));
        let to = share(sorted.partition_point(|&value| value < pair[1]));
        points.extend([[pair[0], from], [pair[1], to]]);
        bands.extend([band(from, to); 2]);
    }
    points.push([sorted[count - 1], 1.0]);
    bands.push(band(1.0, 1.0));
    (points, bands)
}

/// The output against the inputs with the largest total Sobol indices, or else with the largest
/// correlation ratios.
pub(super) fn against_inputs(contents: &Contents, output: usize) -> Option<Captioned> {
    let Contents { summary, columns, points, .. } = contents;
    let (values, output) = (columns.output(0, output), &summary.outputs[output]);
    let total = |name: &str| output.sobol.iter().find(|it| it.input == name).map(|it| it.total);
    let has_indices = summary.inputs.iter().all(|input| total(&input.name).is_some());
    let mut ranked = Vec::new();
    for (index, input) in summary.inputs.iter().enumerate() {
        let runs = pairs(&columns.input(index), &values);
        if runs.iter().any(|run| run[0] != runs[0][0]) {
            let total = total(&input.name).filter(|_| has_indices);
            ranked.push((total.map_or_else(|| correlation_ratio(runs), |it| it.estimate), index));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let panel = |&(_, index): &(f64, usize)| {
        let (input, runs) = (&summary.inputs[index], pairs(&columns.input(index), &values));
        if !input.labels.is_empty() {
            return by_label(input, &runs, Axis::linear(&output.name));
        }
        let series = Series::new("", Style::Scatter, runs.into_iter().take(*points));
        Panel::curves(Axis::linear(&input.name), Axis::linear(&output.name), vec![series])
    };
    let panels = Vec::from_iter(ranked.iter().take(MAIN_INPUTS).map(panel));
    let which = match ranked.len() {
        0 => return None,
        1..=MAIN_INPUTS => "each input",
        _ if has_indices => "the inputs with the largest total Sobol indices",
        _ => "the inputs that seem, from these runs, to explain the most by themselves",
    };
    let runs = match values.iter().filter(|value| value.is_finite()).count() > *points {
        true => format!("The first {points} of those runs"),
        false => "The same runs".into(),
    };
    let has_boxes =
        ranked.iter().take(MAIN_INPUTS).any(|it| !summary.inputs[it.1].labels.is_empty());
    let boxes =
        if has_boxes { " A box spans the quartiles of all the runs with its label." } else { "" };
    Some((Figure::new(3, panels), format!("{runs}, against {which}.{boxes}")))
}

/// A box for each of the labels that the runs have most often.
fn by_label(input: &InputSummary, runs: &[[f64; 2]], y: Axis) -> Panel {
    let mut samples = vec![Vec::new(); input.labels.len()];
    runs.iter().for_each(|&[label, value]| samples[label as usize].push(value));
    let mut shown = Vec::from_iter(input.labels.iter().cloned().zip(samples));
    let mut title = input.name.clone();
    if shown.len() > MOST_BOXES {
        shown.sort_by_key(|(_, values)| std::cmp::Reverse(values.len()));
        shown.truncate(MOST_BOXES);
        title += &format!(": the {MOST_BOXES} most common");
    }
    let (labels, samples) = shown.into_iter().unzip();
    Panel::boxes(labels, y, vec![Boxes { label: String::new(), samples }], Vec::new()).titled(title)
}

/// The share of the variance of y that lies between ∛n classes of x. Unlike a correlation, it also
/// sees a dependence that rises and falls.
fn correlation_ratio(mut points: Vec<[f64; 2]>) -> f64 {
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let count = points.len() as f64;
    let mean = points.iter().map(|point| point[1] / count).sum::<f64>();
    let total: f64 = points.iter().map(|point| (point[1] - mean).powi(2)).sum();
    let between = |class: &[[f64; 2]]| {
        class.iter().map(|point| point[1] - mean).sum::<f64>().powi(2) / class.len() as f64
    };
    let size = (count / count.cbrt().ceil()).ceil() as usize;
    points.chunks(size).map(between).sum::<f64>() / total.max(f64::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use mfmc::{Distribution, Inputs, Stream};

    use super::*;

    fn uniform(seed: u64, sampling: Sampling, count: u64) -> Vec<f64> {
        let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }]).unwrap();
        inputs.draw(seed, Stream::PILOT.with(sampling), 0..count)
    }

    #[test]
    fn the_band_holds_the_whole_cdf_as_often_as_it_says() {
        let coverage = |sampling, count| {
            let holds = |&seed: &u64| {
                let mut sorted = uniform(seed, sampling, count);
                sorted.sort_by(f64::total_cmp);
                let (points, bands) = cdf(&sorted, band_margin(sorted.len(), 0.8));
                points
                    .iter()
                    .zip(bands)
                    .all(|(point, [low, high])| (low..=high).contains(&point[0]))
            };
            (0..400).filter(holds).count() as f64 / 400.0
        };
        // The bound is nearly sharp, and 400 trials have a standard error of 0.02.
        assert!((0.76..0.9).contains(&coverage(Sampling::Random, 100)));
        assert!(coverage(Sampling::Random, 500) > 0.76 && coverage(Sampling::Sobol, 100) > 0.8);
    }

    #[test]
    fn ties_make_one_step_and_every_run_is_in_a_bar() {
        let sorted = [1.0, 1.0, 1.0, 100.0];
        assert_eq!(cdf(&sorted, 0.1).0, [[1.0, 0.0], [1.0, 0.75], [100.0, 0.75], [100.0, 1.0]]);
        let bars = [[1.0, 0.75], [10.0, 0.75], [10.0, 0.25], [100.0, 0.25]];
        assert_eq!(histogram(&sorted, true)[1..5], bars);
    }

    #[test]
    fn an_input_with_no_trend_can_still_explain_the_output() {
        let [x, other] = [1, 2].map(|seed| uniform(seed, Sampling::Random, 1000));
        let y = Vec::from_iter(x.iter().map(|x| (x - 0.5).powi(2)));
        assert!(correlation_ratio(pairs(&x, &y)) > 0.9);
        assert!(correlation_ratio(pairs(&other, &y)) < 0.03);
    }
}
