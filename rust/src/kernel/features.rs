//! The explicit embeddings Φ^U of Jiao and Vert (2018).

use super::cells::Bucketed;
use super::explicit::{Features, SparseRow};
use crate::memory::filled;
use crate::{Ranking, Result, Runner};

/// Checks for an interruption once every this many lines of features.
const LINES_PER_CHECK: usize = 64;

/// Pushes `weight(place of i, place of j)` for every ordered pair of different items.
fn push_pairs(
    places: &[u32],
    row: &mut SparseRow,
    runner: &Runner,
    weight: impl Fn(usize, usize) -> f64,
) -> Result<()> {
    let mut index = 0;
    for (i, &a) in places.iter().enumerate() {
        if (i + 1) % LINES_PER_CHECK == 0 {
            runner.check()?;
        }
        for &b in places[..i].iter().chain(&places[i + 1..]) {
            row.push(index, weight(a as usize, b as usize));
            index += 1;
        }
    }
    Ok(())
}

/// U\[σ(i), σ(j)\] · 1\[σ(i) < σ(j)\], or with ties its mean over the ways to break them.
pub(super) struct MatrixFeatures<'a> {
    pub entry: &'a (dyn Fn(usize, usize) -> f64 + Sync),
    pub k: usize,
}

impl Features for MatrixFeatures<'_> {
    fn max_nonzero(&self) -> usize {
        self.k * self.k
    }

    fn embed(&self, ranking: Ranking, row: &mut SparseRow, runner: &Runner) -> Result<()> {
        if ranking.is_full() {
            let weight = |a, b| if a < b { (self.entry)(a, b) } else { 0.0 };
            return push_pairs(&ranking.places, row, runner, weight);
        }
        let ranking = Bucketed::new(ranking)?;
        let n = ranking.n_buckets();
        let mut means = filled(n * n, 0.0)?;
        for p in 0..n {
            runner.check()?;
            for q in p..n {
                let (upper, lower) = (ranking.positions(p), ranking.positions(q));
                let pairs = upper.len() * (lower.len() - usize::from(p == q));
                let line = |a: usize| (lower.start.max(a + 1)..lower.end).map(move |b| (a, b));
                let sum: f64 = upper.flat_map(line).map(|(a, b)| (self.entry)(a, b)).sum();
                means[p * n + q] = sum / pairs.max(1) as f64;
            }
        }
        push_pairs(&ranking.bucket_of, row, runner, |p, q| means[p * n + q])
    }
}

/// For full rankings: how many cut-offs keep the pair. Two rankings share the smaller number.
pub(super) struct AverageFeatures {
    pub k: usize,
}

impl Features for AverageFeatures {
    fn max_nonzero(&self) -> usize {
        self.k * self.k / 2
    }

    fn embed(&self, ranking: Ranking, row: &mut SparseRow, runner: &Runner) -> Result<()> {
        let cut_offs = |a, b| if a < b { (self.k - b) as f64 } else { 0.0 };
        push_pairs(&ranking.places, row, runner, cut_offs)
    }

    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        // One instruction, where `f64::min` would also test for NaN.
        if b < a { b } else { a }
    }

    #[inline(always)]
    fn finish(&self, sum: f64) -> f64 {
        sum / self.k as f64
    }
}

/// U\[σ(i₁), …, σ(i_d)\] for every tuple of items.
pub(super) struct TensorFeatures<'a> {
    pub weights: &'a [f64],
    pub order: u32,
}

impl Features for TensorFeatures<'_> {
    fn max_nonzero(&self) -> usize {
        self.weights.len()
    }

    fn embed(&self, ranking: Ranking, row: &mut SparseRow, runner: &Runner) -> Result<()> {
        ranking.ensure_full()?;
        let (k, places) = (ranking.n_items(), &ranking.places);
        // A line is the tuples that differ in their last item only.
        for line in 0..self.weights.len() / k {
            if (line + 1) % LINES_PER_CHECK == 0 {
                runner.check()?;
            }
            let strides = (0..self.order - 1).map(|axis| k.pow(axis));
            let moved = strides.map(|stride| places[line / stride % k] as usize * stride);
            let weights = &self.weights[moved.sum::<usize>() * k..][..k];
            for (item, &place) in places.iter().enumerate() {
                row.push(line * k + item, weights[place as usize]);
            }
        }
        Ok(())
    }
}
