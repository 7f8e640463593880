//! The simplest grid in two dimensions.

/// The periodic unit square, with `side` × `side` nodes that are numbered row by row from (0, 0).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PeriodicSquare {
    /// The number of nodes along each axis.
    pub side: usize,
}

impl PeriodicSquare {
    /// The number of nodes.
    pub fn nodes(self) -> usize {
        self.side.saturating_mul(self.side)
    }

    /// The x and the y of a node.
    #[inline(always)]
    pub fn position(self, node: usize) -> [f64; 2] {
        [node % self.side, node / self.side].map(|index| index as f64 / self.side as f64)
    }

    /// The five-point stencil: the node, those before and after it in x, and then those in y.
    pub fn stencil(self, node: usize) -> [usize; 5] {
        let (side, x, y) = (self.side, node % self.side, node / self.side);
        let at = |dx: usize, dy: usize| (y + dy) % side * side + (x + dx) % side;
        [node, at(side - 1, 0), at(1, 0), at(0, side - 1), at(0, 1)]
    }

    /// The entries of the five-point Laplacian of one `field`.
    pub fn laplacian(self, field: usize) -> impl Iterator<Item = (usize, usize, f64)> {
        let (first, scale) = (field * self.nodes(), self.nodes() as f64);
        (0..self.nodes()).flat_map(move |node| {
            let weighted = self.stencil(node).into_iter().zip([-4.0, 1.0, 1.0, 1.0, 1.0]);
            weighted.map(move |(other, weight)| (first + node, first + other, weight * scale))
        })
    }
}
