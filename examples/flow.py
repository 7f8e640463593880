"""Groundwater flows through a square of rock whose permeability is a log-normal random field.

How much flows, and how likely is it to be over twice the flow through uniform rock? The model is
Darcy's law, solved with scikit-fem on three meshes. Run it with `python examples/flow.py`.
"""

from collections.abc import Callable

import mfmc
import numpy as np
import scipy.stats
import skfem
from skfem.helpers import dot, grad

# The field is a sum of cosine waves, of which the shorter are weaker.
WAVES = [(i, j) for i in range(3) for j in range(3)]
diffusion = skfem.BilinearForm(lambda u, v, w: w.permeability * dot(grad(u), grad(v)))


def solver(cells: int) -> Callable[[np.ndarray], float]:
    """The flow from a pressure of 1 on the left to 0 on the right, on cells × cells squares."""
    grid = np.linspace(0, 1, cells + 1)
    basis = skfem.Basis(skfem.MeshTri.init_tensor(grid, grid), skfem.ElementTriP1())
    x, y = np.pi * np.asarray(basis.global_coordinates())
    modes = np.stack([np.cos(i * x) * np.cos(j * y) / (2 + i + j) for i, j in WAVES], axis=-1)
    inlet, outlet = (basis.doflocs[0] == side for side in (0, 1))
    fixed = np.flatnonzero(inlet | outlet)

    def flow(weights: np.ndarray) -> float:
        matrix = diffusion.assemble(basis, permeability=np.exp(modes @ weights))
        pressure = skfem.solve(*skfem.condense(matrix, x=inlet.astype(float), D=fixed))
        return pressure @ matrix @ pressure

    return flow


# The costs are about those of the solves, as parts of the finest.
models = [
    mfmc.Model(solver(cells), cost=cost, name=f"{cells} by {cells}")
    for cells, cost in [(64, 1), (16, 0.1), (4, 0.05)]
]
results = mfmc.estimate(
    models,
    {f"wave {i} {j}": scipy.stats.norm(0, 1) for i, j in WAVES},
    budget=150,
    outputs=["flow"],
    statistics=["mean", {"exceedance": 2}],
    title="Flow through random rock",
    out="flow-results",
)
print(results)
