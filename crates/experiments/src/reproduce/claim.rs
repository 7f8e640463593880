//! A claim of the paper, beside what we find.

use report::{Cell, Table, Tone};
use serde::Serialize;

/// An entry of `claims` in `results.json`.
#[derive(Debug, Clone, Serialize)]
pub struct Claim {
    /// A name that scripts can rely on.
    pub id: &'static str,
    /// What is claimed, in words.
    pub statement: &'static str,
    /// The paper's value, where it gives one.
    pub paper: Option<f64>,
    /// Our value.
    pub ours: f64,
    /// Whether the claim holds.
    pub verdict: Verdict,
    /// Why.
    pub reason: String,
}

/// How a claim stands up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// We find the same, or better.
    Confirmed,
    /// We find the effect, but less of it.
    Partly,
    /// We find something else.
    Differs,
}

impl Verdict {
    /// The verdict from whether the claim holds in full, and whether it holds in part.
    pub(super) fn of(fully: bool, partly: bool) -> Self {
        match (fully, partly) {
            (true, _) => Self::Confirmed,
            (false, true) => Self::Partly,
            (false, false) => Self::Differs,
        }
    }

    /// The verdict on a `claimed` gain, from the `predicted` one and the `most` that the
    /// replicates allow. A prediction that they contradict confirms nothing.
    pub(super) fn of_gain(claimed: f64, predicted: f64, most: f64) -> Self {
        Self::of((claimed..=most).contains(&predicted), predicted.min(most) > 1.0)
    }

    fn cell(self) -> Cell {
        let (tone, word) = match self {
            Self::Confirmed => (Tone::Good, "confirmed"),
            Self::Partly => (Tone::Mixed, "partly"),
            Self::Differs => (Tone::Bad, "differs"),
        };
        Cell::Verdict(tone, word.into())
    }
}

/// The claims in brief, for a terminal.
pub(super) fn summary(claims: &[Claim]) -> Table {
    let mut table = Table::new(["Claim", "Paper", "Ours", "Verdict"]);
    for claim in claims {
        table.row([claim.id.into(), claim.paper.into(), claim.ours.into(), claim.verdict.cell()]);
    }
    table
}

/// The claims in full, for the report.
pub(super) fn table(claims: &[Claim]) -> Table {
    let mut table = Table::new(["Claim", "Paper", "Ours", "Verdict", "Reason"]);
    for Claim { statement, paper, ours, verdict, reason, .. } in claims {
        let (statement, reason) = ((*statement).into(), reason.as_str().into());
        table.row([statement, (*paper).into(), (*ours).into(), verdict.cell(), reason]);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_that_the_replicates_contradict_is_not_confirmed() {
        assert_eq!(Verdict::of_gain(30.0, 1390.0, 2700.0), Verdict::Confirmed);
        assert_eq!(Verdict::of_gain(30.0, 1390.0, 12.3), Verdict::Partly);
        assert_eq!(Verdict::of_gain(30.0, 1390.0, 0.9), Verdict::Differs);
        assert_eq!(Verdict::of_gain(30.0, 6.2, 2700.0), Verdict::Partly);
    }
}
