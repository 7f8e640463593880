//! Multi-fidelity Monte Carlo estimators with error bars.
