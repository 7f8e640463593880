//! The numbers that the paper prints. They are shown and examined, and never used in an estimate.

/// Tables 1 to 4, for the full model and POD-DEIM.
pub(super) mod nls {
    pub(crate) const MEAN: f64 = 450.1967;
    pub(crate) const GAIN: f64 = 30.0;
    pub(crate) const LARGEST_BUDGET: f64 = 1e5;
    /// The budget at which the text says that MFMC reaches a mean squared error of 0.1.
    pub(crate) const QUOTED_BUDGET: f64 = 300.0;
    pub(crate) const ALPHAS: [f64; 2] = [1.0, 0.2082];
    pub(crate) const COSTS: [f64; 2] = [480.0, 3.0];
    pub(crate) const SAMPLES: [u64; 2] = [204, 698];
    pub(crate) const CORRELATIONS: [f64; 2] = [1.0, 0.9989];
    pub(crate) const VARIANCES: [f64; 2] = [214.1663, 214.31];
    pub(crate) const PILOTS: [usize; 3] = [100, 500, 1000];
    pub(crate) const PILOT_CORRELATIONS: [f64; 3] = [0.1904, 0.1968, 0.2082];
    pub(crate) const PILOT_VARIANCES: [[f64; 2]; 3] =
        [[212.3323, 317.5544], [218.7528, 336.1835], [232.9878, 337.2713]];
}

/// Table 5, for the full model, DEIM, and operator inference with DEIM.
pub(super) mod burgers {
    pub(crate) const GAIN: f64 = 100.0;
    pub(crate) const PILOT: usize = 20_000;
    pub(crate) const ALPHAS: [f64; 3] = [1.0, 0.0233, 0.0221];
    pub(crate) const COSTS: [f64; 3] = [385.0, 1e-3, 1e-4];
    pub(crate) const SAMPLES: [u64; 3] = [2597, 8475, 11_784];
}
