//! Decoders: the ranking, or assignment, of least cost.

mod block;
mod budget;
mod hungarian;
mod kemeny;
mod ordering;
mod problem;
mod split;
mod weak_order;

pub use hungarian::solve_assignments;
pub use ordering::{Engine, Layout, MAX_ORDERING_ITEMS, Settings, Solution, solve_orderings};

/// A power of two that keeps sums and differences of these values finite.
#[inline(always)]
fn overflow_guard(values: &[f64]) -> f64 {
    let huge = values.iter().fold(false, |huge, x| huge | (x.abs() > 1e290));
    if huge { 0.5f64.powi(64) } else { 1.0 }
}
