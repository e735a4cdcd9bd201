//! The explicit embeddings Φ^U of Jiao and Vert (2018).

use super::cells::Bucketed;
use super::explicit::{Features, RowWriter};
use crate::memory::{collected, filled};
use crate::{Ranking, Result};

/// The k × k matrix that is `entry` above the diagonal, and 0 elsewhere.
fn strictly_upper(k: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Vec<f64>> {
    let mut matrix = filled(k * k, 0.0)?;
    for a in 0..k {
        (a + 1..k).for_each(|b| matrix[a * k + b] = entry(a, b));
    }
    Ok(matrix)
}

/// Writes `table[place of i, place of j]` for every ordered pair of different items.
fn write_pairs(table: &[f64], side: usize, places: &[u32], row: &mut RowWriter) -> Result<()> {
    for (i, &place) in places.iter().enumerate() {
        let line = &table[place as usize * side..][..side];
        row.gather(line, &places[..i])?;
        row.gather(line, &places[i + 1..])?;
    }
    Ok(())
}

/// U\[σ(i), σ(j)\] · 1\[σ(i) < σ(j)\], or with ties its mean over the ways to break them.
pub(super) struct MatrixFeatures {
    weights: Vec<f64>,
    k: usize,
}

impl MatrixFeatures {
    pub(super) fn new(k: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self> {
        Ok(Self { weights: strictly_upper(k, entry)?, k })
    }
}

impl Features for MatrixFeatures {
    fn len(&self) -> usize {
        self.k * (self.k - 1)
    }

    fn embed(&self, ranking: Ranking, row: &mut RowWriter) -> Result<()> {
        if ranking.is_full() {
            return write_pairs(&self.weights, self.k, &ranking.places, row);
        }
        let ranking = Bucketed::new(ranking, row.runner)?;
        let n = ranking.n_buckets();
        let mut means = filled(n * n, 0.0)?;
        for p in 0..n {
            row.runner.check()?;
            for q in p..n {
                let upper = ranking.positions(p);
                let lower = ranking.positions(q);
                let pairs = upper.len() * (lower.len() - usize::from(p == q));
                let lines = upper.map(|a| &self.weights[a * self.k..][lower.clone()]);
                means[p * n + q] = lines.flatten().sum::<f64>() / pairs.max(1) as f64;
            }
        }
        write_pairs(&means, n, &ranking.bucket_of, row)
    }
}

/// For full rankings: how many cut-offs keep the pair. Two rankings share the smaller number.
pub(super) struct AverageFeatures(MatrixFeatures);

impl AverageFeatures {
    pub(super) fn new(k: usize) -> Result<Self> {
        MatrixFeatures::new(k, |_, b| (k - b) as f64).map(Self)
    }
}

impl Features for AverageFeatures {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn embed(&self, ranking: Ranking, row: &mut RowWriter) -> Result<()> {
        self.0.embed(ranking, row)
    }

    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        crate::simd::lesser(b, a)
    }

    fn divisor(&self) -> f64 {
        self.0.k as f64
    }
}

/// U\[σ(i₁), …, σ(i_d)\] for every tuple of items.
pub(super) struct TensorFeatures<'a>(pub &'a [f64]);

impl Features for TensorFeatures<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn embed(&self, ranking: Ranking, row: &mut RowWriter) -> Result<()> {
        ranking.ensure_full()?;
        write_tensor(self.0, &ranking.places, row)
    }
}

fn write_tensor(tensor: &[f64], places: &[u32], row: &mut RowWriter) -> Result<()> {
    let stride = tensor.len() / places.len();
    if stride == 1 {
        return row.gather(tensor, places);
    }
    let slice = |&place: &u32| &tensor[place as usize * stride..][..stride];
    places.iter().map(slice).try_for_each(|slice| write_tensor(slice, places, row))
}

/// The tensor of `len` = k^order entries that is 1 on increasing tuples of positions.
pub(super) fn increasing_tuples(k: usize, order: u32, len: usize) -> Result<Vec<f64>> {
    let digits = |index: usize| (0..order).rev().map(move |place| index / k.pow(place) % k);
    collected((0..len).map(|index| f64::from(digits(index).is_sorted_by(|a, b| a < b))))
}
