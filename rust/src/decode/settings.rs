//! What a caller asks of the ordering solvers, and what they answer.

use std::time::Duration;

use crate::simd::Backend;

/// How one problem is stored.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// K × K preferences; the diagonal is ignored, if finite.
    Matrix,
    /// The margin of i over j, for i < j: the Kemeny embedding.
    Margins,
    /// The matrix without its diagonal: the weak-order embedding.
    OffDiagonal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    /// The best mix of the Kemeny engines.
    Kemeny,
    /// Kemeny by dynamic programming over subsets alone, up to 24 items.
    SubsetProgram,
    /// Kemeny by branch and bound alone.
    BranchAndBound,
    /// The best ranking with ties.
    WeakOrder,
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub layout: Layout,
    pub engine: Engine,
    /// Work for each problem, in units of about a nanosecond.
    pub work: u64,
    /// For the whole batch.
    pub time_limit: Option<Duration>,
    pub backend: Backend,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Solution {
    pub cost: f64,
    pub lower_bound: f64,
    pub optimal: bool,
}
