"""A rare event's probability by OpenTURNS: FORM, then importance sampling at its design points.

FORM runs on the model `search`, from so many random `starts`. The rest of the budget samples the
high-fidelity model, from unit normals at the distinct design points, weighted by probability.
"""

import numpy as np
import openturns as ot
from study import Estimate, Study

ot.Log.Show(ot.Log.NONE)


def estimate(study: Study, search: int, starts: int) -> list[Estimate]:
    assert all(study.is_normal), "the inputs must be those of the standard space"
    ot.RandomGenerator.SetSeed(study.seed)
    inputs, spent = ot.Normal(study.dimension), 0.0

    def event(model: int) -> ot.ThresholdEvent:
        def run(sample: ot.Sample) -> object:
            nonlocal spent
            spent += study.costs[model] * len(sample)
            return study.run(np.array(sample), model)[:, None]

        function = ot.MemoizeFunction(ot.PythonFunction(study.dimension, 1, func_sample=run))
        # One run for each input, where the default takes two.
        steps = [1e-6] * study.dimension
        function.setGradient(
            ot.NonCenteredFiniteDifferenceGradient(steps, function.getEvaluation())
        )
        output = ot.CompositeRandomVector(function, ot.RandomVector(inputs))
        return ot.ThresholdEvent(output, ot.Greater(), study.threshold)

    # A design point need only be near enough to sample around.
    solver = ot.AbdoRackwitz()
    for tolerance in ("Absolute", "Relative", "Residual", "Constraint"):
        getattr(solver, f"setMaximum{tolerance}Error")(1e-2)
    searched = event(search)
    found: list[ot.FORMResult] = []
    # Starts as far out as the design points meet each branch of a limit state more often.
    for start in inputs.getSample(starts) * 3:
        solver.setStartingPoint(start)
        form = ot.FORM(solver, searched)
        form.run()
        point = form.getResult().getStandardSpaceDesignPoint()
        if all((point - it.getStandardSpaceDesignPoint()).norm() > 1 for it in found):
            found.append(form.getResult())
    mixture = ot.Mixture(
        [ot.Normal(it.getStandardSpaceDesignPoint(), [1] * study.dimension) for it in found],
        [it.getEventProbability() for it in found],
    )

    sampling = ot.ProbabilitySimulationAlgorithm(event(0), ot.ImportanceSamplingExperiment(mixture))
    sampling.setBlockSize(int(study.budget - spent))
    sampling.setMaximumOuterSampling(1)
    sampling.run()
    result = sampling.getResult()
    return [(result.getProbabilityEstimate(), result.getConfidenceLength(0.95) / 2)]
