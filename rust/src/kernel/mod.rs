//! Kernels on rankings (Jiao and Vert 2015, 2018), and the statistics that share their driver.

mod average;
mod cells;
mod explicit;
mod features;
mod gram;
mod kendall;
mod mirror;
mod subsets;
mod weighted;
mod weighted_tau;

pub use kendall::Statistic;
pub use weighted_tau::WeightedTau;

use crate::error::ensure;
use crate::simd::Backend;
use crate::{Batch, Result, Runner};
use explicit::Explicit;
use features::{AverageFeatures, MatrixFeatures, TensorFeatures, increasing_tuples};
use gram::Job;
use weighted::Weights;

/// Up to this many items, the explicit embedding of a weighted kernel beats its sweep (up to half
/// as many for the average kernel, whose sweep only counts)...
const EXPLICIT_ITEMS: usize = 128;
/// ...provided that each side has this many rankings to share the cost of embedding.
const EXPLICIT_ROWS: usize = 32;
/// Up to this many tuples of items, subsets are counted through their explicit embedding.
const EXPLICIT_TUPLES: usize = 2048;

/// A function of two rankings. Weights are by position, best first, in row-major order.
#[derive(Clone, Debug)]
pub enum Kernel {
    Kendall(Statistic),
    /// The mean of the top-k kernels.
    Average,
    /// U\[a, b\] = u\[a\] + u\[b\].
    Additive(Vec<f64>),
    /// U\[a, b\] = u\[a\] · u\[b\]. With ones and then zeros, it is the top-k kernel.
    Multiplicative(Vec<f64>),
    /// K_U for any matrix U.
    Matrix(Vec<f64>),
    /// G_U for a tensor U.
    Tensor {
        weights: Vec<f64>,
        order: u32,
    },
    /// The number of subsets of this size that both rankings order alike.
    Subsets(u32),
    /// The symmetric weighted τ.
    WeightedTau(WeightedTau),
}

/// Which values of a kernel to compute.
#[derive(Clone, Copy)]
pub enum Pairs<'a> {
    /// Each ranking against each other and itself.
    Within(Batch<'a>),
    Between(Batch<'a>, Batch<'a>),
    /// Each ranking against itself.
    Diagonal(Batch<'a>),
}

/// How to compute a kernel that has more than one algorithm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// Whichever is faster at this size.
    Auto,
    /// O(K log K) for each pair of rankings.
    Sweep,
    /// Packed bits or the explicit embedding, wherever that is possible.
    Embedding,
    /// For the Kendall statistics, a merge sort of many pairs at once. For the others, the sweep.
    Merge,
    /// For the Kendall statistics, contingency tables, if the ties allow. For the others, the sweep.
    Table,
    /// For the Kendall statistics, bit planes, if every ranking has few levels. Otherwise the sweep.
    Planes,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// Every value is divided by this.
    pub divisor: f64,
    pub strategy: Strategy,
    pub backend: Backend,
}

impl Options {
    pub fn new(divisor: f64) -> Result<Self> {
        Ok(Self { divisor, strategy: Strategy::Auto, backend: Backend::current()? })
    }

    fn embeds(&self, is_faster: bool) -> bool {
        self.strategy == Strategy::Embedding || self.strategy == Strategy::Auto && is_faster
    }
}

impl<'a> Pairs<'a> {
    fn sides(&self) -> [Batch<'a>; 2] {
        match *self {
            Pairs::Within(x) | Pairs::Diagonal(x) => [x, x],
            Pairs::Between(x, y) => [x, y],
        }
    }

    fn are_many(&self) -> bool {
        let enough = |side: &Batch| side.n_rows() >= EXPLICIT_ROWS;
        !matches!(self, Pairs::Diagonal(_)) && self.sides().iter().all(enough)
    }

    fn are_full(&self, runner: &Runner) -> Result<bool> {
        for side in self.sides() {
            for row in 0..side.n_rows() {
                runner.check()?;
                if !side.ranking(row, runner)?.is_full() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

impl Kernel {
    /// Writes the kernel's values to `out`, row-major.
    pub fn evaluate(
        &self,
        pairs: Pairs,
        options: Options,
        out: &mut [f64],
        runner: &Runner,
    ) -> Result<()> {
        let [x, y] = pairs.sides();
        x.ensure_same_items(&y)?;
        let k = x.n_items();
        self.ensure_fits(k)?;
        let job = Job { pairs, options, runner };
        let embeds = |most_items: usize| options.embeds(k <= most_items && pairs.are_many());
        let by_matrix = |entry: &dyn Fn(usize, usize) -> f64, out: &mut [f64]| {
            job.run(&Explicit(MatrixFeatures::new(k, entry)?), out)
        };
        match self {
            Kernel::Kendall(statistic) => kendall::evaluate(job, *statistic, out),
            Kernel::Average if embeds(EXPLICIT_ITEMS / 2) && pairs.are_full(runner)? => {
                job.run(&Explicit(AverageFeatures::new(k)?), out)
            }
            Kernel::Average => job.run(&average::Average { k }, out),
            Kernel::Additive(u) if embeds(EXPLICIT_ITEMS) => by_matrix(&|a, b| u[a] + u[b], out),
            Kernel::Additive(u) => job.run(&Weights::additive(u, runner)?, out),
            Kernel::Multiplicative(u) if embeds(EXPLICIT_ITEMS) => {
                by_matrix(&|a, b| u[a] * u[b], out)
            }
            Kernel::Multiplicative(u) => job.run(&Weights::multiplicative(u), out),
            Kernel::Matrix(weights) => by_matrix(&|a, b| weights[a * k + b], out),
            Kernel::Tensor { weights, .. } => job.run(&Explicit(TensorFeatures(weights)), out),
            Kernel::WeightedTau(tau) => job.run(tau, out),
            Kernel::Subsets(order) => match k.checked_pow(*order) {
                Some(len @ ..=EXPLICIT_TUPLES) if embeds(EXPLICIT_ITEMS) => {
                    job.run(&Explicit(TensorFeatures(&increasing_tuples(k, *order, len)?)), out)
                }
                _ => job.run(&subsets::Subsets { k, order: *order }, out),
            },
        }
    }

    fn ensure_fits(&self, k: usize) -> Result<()> {
        ensure!(k >= 2, "a ranking needs at least two items");
        let (weights, order) = match self {
            Kernel::Kendall(_) | Kernel::Average => return Ok(()),
            Kernel::Subsets(order) => return subsets::ensure_countable(k, *order as usize),
            Kernel::Additive(weights) | Kernel::Multiplicative(weights) => (weights, 1),
            Kernel::WeightedTau(tau) => (&tau.discount, 1),
            Kernel::Matrix(weights) => (weights, 2),
            Kernel::Tensor { weights, order } => (weights, *order),
        };
        ensure!(
            order > 0 && k.checked_pow(order) == Some(weights.len()),
            "expected {k}^{order} weights, got {}",
            weights.len()
        );
        Ok(())
    }
}
