//! Which trajectories to hold out in turn, so that λ is judged on data that its fit has not seen.

use faer::Mat;

use super::Trajectory;

/// The most folds. Each costs about one more fit.
const FOLDS: usize = 4;

/// The trajectories that one fit sees, and those that it is asked to predict.
pub(super) struct Fold<'a> {
    pub(super) seen: Vec<Trajectory<'a>>,
    pub(super) unseen: Vec<Trajectory<'a>>,
}

/// Folds that hold out whole values of the parameters, if there are three or more values, and
/// otherwise some of the trajectories that share one. There are none if neither is possible.
///
/// An `interpolated` model always keeps its first and last value: it is not meant to extrapolate.
pub(super) fn folds<'a>(trajectories: &[Trajectory<'a>], interpolated: bool) -> Vec<Fold<'a>> {
    let groups = by_parameters(trajectories);
    let mut labelled = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let is_end = index == 0 || index + 1 == groups.len();
        let label = |member: usize| match groups.len() {
            3.. => (!(interpolated && is_end)).then_some(index % FOLDS),
            _ => (group.len() > 1).then_some(member % FOLDS),
        };
        labelled.extend(group.iter().enumerate().map(|(member, &data)| (label(member), data)));
    }
    let fold = |number: usize| {
        let side = |held: bool| {
            let members = labelled.iter().filter(|(label, _)| (*label == Some(number)) == held);
            members.map(|&(_, data)| data).collect()
        };
        Fold { seen: side(false), unseen: side(true) }
    };
    (0..FOLDS).map(fold).filter(|fold| !fold.unseen.is_empty()).collect()
}

/// The mean of two trajectories.
pub(super) struct Midway<'a> {
    times: &'a [f64],
    states: Mat<f64>,
    inputs: Mat<f64>,
    parameters: Vec<f64>,
}

impl Midway<'_> {
    pub(super) fn trajectory(&self) -> Trajectory<'_> {
        let states = Trajectory::new(self.times, self.states.as_ref());
        states.with_inputs(self.inputs.as_ref()).with_parameters(&self.parameters)
    }
}

/// With only two trajectories, an interpolated model has none to spare. If they share their times,
/// their mean is a rough guide to the solution between them.
pub(super) fn midway<'a>(trajectories: &[Trajectory<'a>]) -> Option<Midway<'a>> {
    let [first, second] = trajectories else { return None };
    let parameters = first.parameters.iter().zip(second.parameters);
    (first.times == second.times).then(|| Midway {
        times: first.times,
        states: 0.5 * (first.states + second.states),
        inputs: 0.5 * (first.inputs + second.inputs),
        parameters: parameters.map(|(first, second)| first.midpoint(*second)).collect(),
    })
}

/// The trajectories that share their parameters, in ascending order of those.
pub(super) fn by_parameters<'a>(trajectories: &[Trajectory<'a>]) -> Vec<Vec<Trajectory<'a>>> {
    let mut sorted = trajectories.to_vec();
    sorted.sort_by(|a, b| a.parameters.partial_cmp(b.parameters).expect("parameters are finite"));
    sorted.chunk_by(|a, b| a.parameters == b.parameters).map(<[_]>::to_vec).collect()
}
