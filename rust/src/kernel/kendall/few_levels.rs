//! The Kendall statistics by bit planes. They skip the sort that the other methods start with, so
//! they are tried first, for the whole matrix, and given up at the first row that has too many levels.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::statistic::{Statistic, Sums};
use crate::inversions::planes::{Planes, Table};
use crate::kernel::gram::{Job, Tile, TileKernel};
use crate::ranking::n_pairs;
use crate::simd::Backend;
use crate::{Batch, Error, Result, Runner, Values};

struct FewLevels {
    statistic: Statistic,
    k: usize,
    most_levels: usize,
    backend: Backend,
    has_given_up: AtomicBool,
}

/// Fills `out` and returns true, or returns false if some ranking has too many levels.
pub(super) fn try_planes(
    job: Job,
    statistic: Statistic,
    most_levels: usize,
    out: &mut [f64],
) -> Result<bool> {
    let k = job.pairs.sides()[0].n_items();
    let backend = job.options.backend;
    let kernel = FewLevels { statistic, k, most_levels, backend, has_given_up: false.into() };
    match job.run(&kernel, out) {
        Err(Error::Invalid(_)) if kernel.has_given_up.into_inner() => Ok(false),
        result => result.map(|()| true),
    }
}

impl TileKernel for FewLevels {
    type Row = Planes;

    fn row_bytes(&self) -> usize {
        self.most_levels * (self.k / 8 + 56) + 100
    }

    fn value_nanos(&self) -> f64 {
        20.0 + self.k as f64 / 16.0
    }

    fn prepare(&self, batch: &Batch, row: usize, runner: &Runner) -> Result<Planes> {
        let planes = self.backend.vectorize(
            #[inline(always)]
            || match batch.row(row) {
                Values::Real(values) => Planes::new(values, self.most_levels, runner),
                Values::Whole(values) => Planes::new(values, self.most_levels, runner),
            },
        )?;
        planes.filter(|planes| planes.is_complete || !self.statistic.interleaves()).ok_or_else(
            || {
                self.has_given_up.store(true, Relaxed);
                Error::Invalid("a ranking does not suit bit planes".into())
            },
        )
    }

    fn fill(&self, tile: Tile<Planes>) -> Result<()> {
        let mut table = Table::default();
        tile.fill_pairs(|x, y| {
            let counts = self.backend.vectorize(
                #[inline(always)]
                || x.count(y, &mut table),
            );
            let sums = Sums::new(counts, x.strict_pairs + y.strict_pairs);
            Ok(self.statistic.value(sums, n_pairs(self.k) as f64))
        })
    }
}
