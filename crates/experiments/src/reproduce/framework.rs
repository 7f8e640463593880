//! The method as a diagram: figure 1.

use report::{Node, Panel};

use super::document::Document;
use crate::Result;

pub(super) fn describe(document: &mut Document) -> Result<()> {
    let node = |text: &str, column, row, colour| Node { text: text.into(), column, row, colour };
    let nodes = vec![
        node("Nonlinear PDE\nwith random inputs", 0.0, 0.0, 0),
        node("Full model\ndy/dt = Ay + F(y) + Bu", 1.0, 0.0, 0),
        node("Snapshots\nstates and\nnonlinear terms", 2.0, 0.0, 1),
        node("Reduced models\nPOD, DEIM,\noperator inference", 3.0, 0.0, 1),
        node("Pilot\nvariances, correlations\nand costs", 3.0, 1.0, 2),
        node("Allocation\nweights (eq. 8) and\nsample counts (eq. 9)", 2.0, 1.0, 2),
        node("Sampling\nfew full runs,\nmany reduced ones", 1.0, 1.0, 2),
        node("Unbiased estimates\nmean, variance and\nSobol indices (eq. 5)", 0.0, 1.0, 3),
    ];
    let mut arrows: Vec<_> = (1..nodes.len()).map(|next| (next - 1, next)).collect();
    arrows.push((1, 6));

    document.page.heading("The method").paragraph(
        "Multi-fidelity Monte Carlo (MFMC) estimates with many runs of cheap reduced models, and \
         corrects their error with a few runs of the full model on the same inputs. A poor reduced \
         model costs efficiency but adds no bias. Equation numbers are the paper's.",
    );
    document.figure(1, &Panel::diagram(nodes, arrows).into(), "From an equation to its statistics.")
}
