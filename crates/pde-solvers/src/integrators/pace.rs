//! Where each lane's next step ends, and whether it is kept: the rules of all adaptive methods.

use super::{Control, Outcome};
use crate::error::require;
use crate::{Real, Result, System};

/// A step that would leave less than a twentieth of itself before a stop goes all the way.
pub(super) const STRETCH: f64 = 1.05;
/// The shortest step, as a part of the time: about fifty of the clock's last digits.
const SHORTEST: f64 = 1e-14;
/// Steps that have grown to this many times the shortest have left a jump behind. That takes four
/// good steps in a row, which a solution that blows up does not give.
const RECOVERED: f64 = 1e3;
/// An input is looked at in at least this many steps of the span, as by default in Simulink.
const LEAST_STEPS: f64 = 50.0;

/// The step that each lane tries next.
pub(super) struct Trial<V: Real> {
    /// The lanes that have neither failed nor reached their stop.
    pub(super) running: V::Mask,
    pub(super) length: V,
    /// The time at the step's end.
    pub(super) arrival: V,
    /// Where the step ends just before a breakpoint.
    at_breakpoint: V::Mask,
    /// The time from which a lane goes on: just after such a breakpoint, or else the arrival.
    pub(super) departure: V,
}

/// What becomes of a [`Trial`].
pub(super) struct Verdict<V: Real> {
    pub(super) accepted: V::Mask,
    /// Where the step has reached a jump, so that earlier slopes say nothing of later ones.
    pub(super) jumped: V::Mask,
    stuck: V::Mask,
}

/// The step that each lane would like to take.
pub(super) struct Pace<V: Real> {
    pub(super) wanted: V,
    /// Where a step was kept in spite of its error, and the steps have not recovered since.
    forced: V::Mask,
    longest: f64,
    span: f64,
    end: f64,
}

impl<V: Real> Pace<V> {
    pub(super) fn new(
        system: &impl System,
        control: &Control,
        times: &[f64],
        first_step: V,
    ) -> Result<Self> {
        let (mut longest, end) = (system.longest_step(), times[times.len() - 1]);
        require(longest > 0.0, "the longest step", longest, "positive")?;
        let (forced, span) = (first_step.less(first_step), end - times[0]);
        if longest.is_infinite() && system.has_input() && !control.is_fixed() {
            longest = span / LEAST_STEPS;
        }
        Ok(Self { wanted: first_step, forced, longest: longest / STRETCH, span, end })
    }

    /// The next step towards `stop`, or towards a breakpoint before it. With `even`, the steps
    /// that are left to get there are of equal length.
    #[inline(always)]
    pub(super) fn propose(
        &self,
        system: &impl System<Value = V>,
        outcome: &Outcome<V>,
        stop: f64,
        even: bool,
    ) -> Trial<V> {
        // The input is asked for on one side of a breakpoint at a time, whichever side its value at
        // the point belongs to. The gap allows for the rounding of a stage's time.
        let (time, running, stop) = (outcome.time, outcome.running(stop), V::splat(stop));
        let breakpoint = system.next_breakpoint(time + time.abs() * (16.0 * f64::EPSILON));
        let gap = (breakpoint.abs() + time.abs()) * (4.0 * f64::EPSILON);
        let breaks = time.less(breakpoint - gap) & (breakpoint - gap).less(stop);
        let target = V::select(breaks, breakpoint - gap, stop);

        let mut wanted = self.wanted.at_most(V::splat(self.longest));
        if even {
            wanted = (target - time) / ((target - time) / wanted).map(f64::ceil);
        }
        let (length, arrival) = outcome.step_towards(target, wanted);
        let at_breakpoint = breaks & !arrival.less(target);
        let departure = V::select(at_breakpoint, breakpoint + gap, arrival);
        Trial { running, length, arrival, at_breakpoint, departure }
    }

    /// Keeps the steps whose scaled `error` is below 1.
    ///
    /// No step across a jump from rest meets a relative tolerance, so one failure of the shortest
    /// step is kept too. A second one before the steps recover means that the solution blows up.
    #[inline(always)]
    pub(super) fn judge(&mut self, trial: &Trial<V>, error: V) -> Verdict<V> {
        let shortest = self.shortest(trial.arrival);
        let passed = trial.running & error.less(V::splat(1.0));
        let cornered = trial.running & !passed & !(shortest * 2.0).less(trial.length);
        // From a state of zero the error may be infinite, but a step that gives NaN is never kept.
        let forced = cornered & V::splat(0.0).less(error) & !self.forced;
        self.forced = forced | (self.forced & self.wanted.less(shortest * RECOVERED));
        let jumped = forced | (passed & trial.at_breakpoint);
        Verdict { accepted: passed | forced, jumped, stuck: cornered & !forced }
    }

    /// Moves the clocks on, fails the lanes that cannot go on, and takes `next` as the wanted step.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        (trial, verdict): (&Trial<V>, &Verdict<V>),
        next: V,
        outcome: &mut Outcome<V>,
        state: &mut [V],
    ) {
        outcome.time = V::select(verdict.accepted, trial.departure, outcome.time);
        let next = next.at_least(self.shortest(outcome.time));
        self.wanted = V::select(trial.running, next, self.wanted);
        outcome.count_step(trial.running, verdict.stuck, self.end, state);
    }

    /// Near t = 0 the clock is finer than any use, so a billionth of the span stands in for it.
    #[inline(always)]
    fn shortest(&self, time: V) -> V {
        (time.abs() + 1e-9 * self.span) * SHORTEST
    }
}
