//! Time integrators and solvers for nonlinear PDEs, with samples in SIMD lanes.
