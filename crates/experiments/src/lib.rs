//! The PDE cases of mfmc, and the tables and figures of its paper.
