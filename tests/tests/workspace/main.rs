//! The crates together: the cases' statistics, and the commands behind `cargo xtask`.

mod burgers2d;
mod cases;
mod reproduce;
mod solve;
