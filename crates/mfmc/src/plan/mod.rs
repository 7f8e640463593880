//! The choice of groups, sample counts and weights that meets a goal best.
//!
//! For a covariance, `planner` lets `search` choose the groups, starting from `relaxation` and moving
//! among `neighbours`; `counts` gives them samples; `blue` and `chain` give them weights. A study
//! knows more than a covariance. It has a `forecast`, for which `allocation` sets the counts anew.

mod allocation;
mod blue;
mod chain;
mod counts;
mod forecast;
mod goal;
mod groups;
mod neighbours;
mod paid;
mod paper;
mod planner;
mod problem;
mod relaxation;
mod search;

pub(crate) use allocation::{Allocation, Slot};
pub(crate) use counts::Limit;
pub(crate) use forecast::{Forecast, PRIOR_DECAY, Trend};
pub use goal::Goal;
pub(crate) use goal::{BUDGET_SLACK, by_cost, check_costs, check_counts, group_cost};
pub(crate) use groups::Weighting;
pub use groups::{Group, LeftOut, Method, Plan, Reason};
pub use paid::Paid;
pub use paper::MfmcOptimum;
pub use planner::Planner;
