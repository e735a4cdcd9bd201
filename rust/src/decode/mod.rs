//! Decoders: the ranking, or assignment, of least cost.

mod block;
mod budget;
mod component;
mod hungarian;
mod kemeny;
mod ordering;
mod problem;
mod settings;
mod split;
mod tiers;
mod weak_order;

pub use hungarian::solve_assignments;
pub use ordering::{MAX_ORDERING_ITEMS, solve_orderings};
pub use settings::{Engine, Layout, Settings, Solution};

/// A power of two that keeps sums and differences of these values finite.
#[inline(always)]
fn overflow_guard(values: &[f64]) -> f64 {
    let huge = values.iter().fold(false, |huge, x| huge | (x.abs() > 1e290));
    if huge { 0.5f64.powi(64) } else { 1.0 }
}
