"""The mean of OpenTURNS' sparse polynomial chaos, which has no interval.

The candidates are the first `terms` in the order of the `norm` of their degrees. If `sparse`,
least-angle regression picks among them by the leave-one-out error (Blatman and Sudret 2011).
"""

import openturns as ot
from study import Estimate, Study

# Beyond this, polynomials of one input make the least-squares problem singular.
MAX_DEGREE = 30


def estimate(study: Study, norm: float, terms: int, sparse: bool) -> list[Estimate]:
    ot.ResourceMap.SetAsString("LeastSquaresMetaModelSelection-DecompositionMethod", "Cholesky")
    marginals = [ot.Normal() if normal else ot.Uniform(0, 1) for normal in study.is_normal]
    families = [ot.HermiteFactory() if it else ot.LegendreFactory() for it in study.is_normal]
    order = ot.HyperbolicAnisotropicEnumerateFunction(study.dimension, norm)
    basis = ot.OrthogonalProductPolynomialFactory(families, order)
    terms = next((term for term in range(terms) if max(order(term)) > MAX_DEGREE), terms)
    inputs = study.design()
    data = ot.Sample(inputs), ot.Sample(study.run(inputs)[:, None]), ot.JointDistribution(marginals)
    if sparse:
        selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
        strategies = ot.FixedStrategy(basis, terms), ot.LeastSquaresStrategy(selection)
        fit = ot.FunctionalChaosAlgorithm(*data, *strategies)
    else:
        fit = ot.LeastSquaresExpansion(*data, basis, terms, "Cholesky")
    fit.run()
    return [(ot.FunctionalChaosRandomVector(fit.getResult()).getMean()[0], None)]
