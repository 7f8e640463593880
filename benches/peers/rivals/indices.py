"""Each input's main and total Sobol index by SALib, with its bootstrap intervals."""

from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling
from study import Estimate, Study


def estimate(study: Study) -> list[Estimate]:
    count = study.dimension
    problem = {"num_vars": count, "names": list(map(str, range(count))), "bounds": [[0, 1]] * count}
    samples = 2 ** ((study.budget // (count + 2)).bit_length() - 1)
    # SALib takes a seed of 0 for none.
    options = {"calc_second_order": False, "seed": study.seed + 1}
    outputs = study.run(study.standard(sampling.sample(problem, samples, **options)))
    found = analysis.analyze(problem, outputs, **options)
    return [(found[it][i], found[f"{it}_conf"][i]) for i in range(count) for it in ("S1", "ST")]
