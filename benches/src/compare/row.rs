//! One comparison, and the table and plot of them all.

use report::{Axis, Bars, Cell, Figure, Panel, Table, Tone};

/// What one side achieved.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) seconds: f64,
    /// Its error, by the measure that the row's group defines.
    pub(crate) error: f64,
}

/// The same work, done by us and by a peer.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    /// The work. Rows whose work agrees up to the first comma share a panel of the plot.
    pub(crate) work: String,
    pub(crate) peer: String,
    pub(crate) ours: Timing,
    pub(crate) theirs: Timing,
    /// The largest error that we may have. A peer with fixed steps may have twice as much, which
    /// only saves it time.
    pub(crate) tolerance: f64,
    /// The least ratio of their time to ours, or `None` for a row that only informs.
    pub(crate) target: Option<f64>,
}

impl Row {
    pub(crate) fn ratio(&self) -> f64 {
        self.theirs.seconds / self.ours.seconds
    }

    pub(crate) fn passes(&self) -> bool {
        self.verdict().0 != Tone::Bad
    }

    fn verdict(&self) -> (Tone, &'static str) {
        let accurate =
            self.ours.error <= self.tolerance && self.theirs.error <= 2.0 * self.tolerance;
        match self.target {
            _ if !accurate => (Tone::Bad, "inaccurate"),
            Some(target) if self.ratio() >= target => (Tone::Good, "met"),
            Some(_) => (Tone::Bad, "missed"),
            None => (Tone::Mixed, "for information"),
        }
    }

    /// The panel, and the label within it.
    fn place(&self) -> (&str, String) {
        match self.work.split_once(", ") {
            Some((panel, detail)) => (panel, detail.to_owned()),
            None => (&self.work, self.peer.clone()),
        }
    }
}

pub(crate) fn table(rows: &[Row]) -> Table {
    let mut table = Table::new([
        "Work",
        "Peer",
        "Ours (s)",
        "Peer (s)",
        "Our error",
        "Peer's error",
        "Ratio",
        "Target",
        "Verdict",
    ]);
    for row in rows {
        let (tone, verdict) = row.verdict();
        table.row([
            row.work.as_str().into(),
            row.peer.as_str().into(),
            Cell::Rounded(row.ours.seconds, 3),
            Cell::Rounded(row.theirs.seconds, 3),
            Cell::Rounded(row.ours.error, 2),
            Cell::Rounded(row.theirs.error, 2),
            Cell::Rounded(row.ratio(), 3),
            row.target.map(|target| Cell::Rounded(target, 2)).into(),
            Cell::Verdict(tone, verdict.into()),
        ]);
    }
    table
}

/// The rows that have a target, each beside it.
pub(crate) fn figure(rows: &[Row]) -> Figure {
    let rows: Vec<_> = rows.iter().filter(|row| row.target.is_some()).collect();
    let panel = |rows: &[&Row]| {
        let bars = |label: &str, values| Bars { label: label.into(), values, ..Bars::default() };
        let sets = vec![
            bars("Measured", rows.iter().map(|row| row.ratio()).collect()),
            bars("Target", rows.iter().filter_map(|row| row.target).collect()),
        ];
        let labels = rows.iter().map(|row| row.place().1).collect();
        Panel::bars(labels, Axis::linear("Peer's time over ours"), sets).titled(rows[0].place().0)
    };
    Figure::new(3, rows.chunk_by(|a, b| a.place().0 == b.place().0).map(panel).collect())
}
