//! The error against the cost: over all the problems, and on each.

use report::{Axis, Figure, Panel, Series, Style};

use super::OURS;
use super::contest::Contest;
use super::rivals::RIVALS;
use super::score::{Score, geometric_mean, mean};
use super::task::Question;

/// The figure of the README.
pub(super) fn overview(contests: &[Contest]) -> Figure {
    let on = |question| contests.iter().filter(|it| it.task.question == question).collect();
    let [means, events, indices]: [Vec<_>; 3] =
        [Question::Mean, Question::RareEvent, Question::Indices].map(on);
    let coverage = |scores: &[(&Contest, &Score)]| {
        100.0 * mean(scores.iter().filter_map(|(_, score)| score.coverage))
    };
    let panels = vec![
        errors(&means).titled(format!("The mean of {} smooth problems", count(&means))),
        panel(&means, Axis::linear("Mean coverage (%)"), coverage).titled("Its 95% intervals"),
        errors(&events).titled(format!("{} rare events", count(&events))),
        errors(&indices).titled(format!("Sobol indices of {} problems", count(&indices))),
    ];
    Figure::new(2, panels)
}

/// A panel for each question of each problem.
pub(super) fn problems(contests: &[Contest]) -> Figure {
    let title = |it: &Contest| format!("{}: {}", it.task.problem.name, it.task.question.name());
    let panel = |budgets: &[Contest]| {
        errors(&budgets.iter().collect::<Vec<_>>()).titled(title(&budgets[0]))
    };
    Figure::new(3, contests.chunk_by(|a, b| title(a) == title(b)).map(panel).collect())
}

fn count(contests: &[&Contest]) -> usize {
    contests.len() / contests[0].task.question.budgets().len()
}

/// The geometric mean of the errors.
fn errors(contests: &[&Contest]) -> Panel {
    let label = match contests[0].task.question {
        Question::Mean => "RMSE / standard deviation",
        Question::RareEvent => "RMSE / probability",
        Question::Indices => "RMSE",
    };
    panel(contests, Axis::log(label), |scores| {
        geometric_mean(scores.iter().map(|(contest, score)| score.rmse / contest.task.unit()))
    })
}

/// A curve for each method that has a value, which pools its scores at each budget.
fn panel(contests: &[&Contest], y: Axis, pool: impl Fn(&[(&Contest, &Score)]) -> f64) -> Panel {
    let methods = [OURS].into_iter().chain(RIVALS.iter().map(|it| it.name));
    let curve = |(colour, method): (usize, &str)| {
        let point = |&budget: &u32| {
            let here = contests.iter().filter(|it| it.task.budget == budget);
            let scores: Vec<_> = here.filter_map(|&it| Some((it, it.of(method)?))).collect();
            Some([budget.into(), pool(&scores)]).filter(|point| point[1].is_finite())
        };
        let points: Vec<_> = contests[0].task.question.budgets().iter().filter_map(point).collect();
        let style = if method == OURS { Style::LineAndMarkers } else { Style::Line };
        (!points.is_empty()).then(|| Series::new(method, style, points).colour(colour))
    };
    let series = methods.enumerate().filter_map(curve).collect();
    Panel::curves(Axis::log("Budget (high-fidelity runs)"), y, series)
}
