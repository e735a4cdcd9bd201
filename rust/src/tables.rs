//! Passes over a table of features, which NumPy makes slowly where its rows are short.

use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::filled;
use crate::simd::Backend;
use crate::{Result, Runner};

/// SplitMix64's finaliser (Steele, Lea and Flood 2014), which is the same on every machine.
#[inline(always)]
pub(crate) fn scrambled(word: u64) -> u64 {
    let z = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Equal numbers have equal bits: −0 is 0, and all NaNs are one.
#[inline(always)]
pub fn canonical_bits(value: f64) -> u64 {
    if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }
}

/// Mixes each row of `values` into its entry of `hashes`.
pub fn hash_rows<T: Copy + Sync>(
    values: &[T],
    bits: impl Fn(T) -> u64 + Sync,
    hashes: &mut [u64],
    runner: &Runner,
) -> Result<()> {
    let width = values.len() / hashes.len().max(1);
    ensure_shape(values, hashes.len(), width)?;
    let mut keys = filled(width, 0)?;
    (1..).zip(&mut keys).for_each(|(column, key)| *key = scrambled(column));
    for (row, (hash, cells)) in hashes.iter_mut().zip(values.chunks(width.max(1))).enumerate() {
        runner.check_row(row, width)?;
        let words = cells.iter().zip(&keys).map(|(&cell, key)| scrambled(bits(cell) ^ key));
        *hash = words.fold(scrambled(*hash), u64::wrapping_add);
    }
    Ok(())
}

/// Fills five rows of `out` for the columns of `values`, ignoring NaN: the least and the greatest
/// value, the number of NaNs, and the weighted mean and standard deviation.
pub fn summarize_columns(
    values: &[f64],
    weights: &[f64],
    out: &mut [f64],
    runner: &Runner,
) -> Result<()> {
    let width = out.len() / 5;
    ensure!(width > 0, "a table needs a column");
    ensure_shape(values, weights.len(), width)?;
    ensure_shape(out, 5, width)?;
    let backend = Backend::current()?;
    let mut low = filled(width, f64::INFINITY)?;
    let mut high = filled(width, f64::NEG_INFINITY)?;
    let mut n_gaps = filled(width, 0.0)?;
    for_rows(
        values,
        weights,
        backend,
        runner,
        #[inline(always)]
        |row, _| {
            for (((low, high), n_gaps), &x) in
                low.iter_mut().zip(&mut high).zip(&mut n_gaps).zip(row)
            {
                *low = if x < *low { x } else { *low };
                *high = if x > *high { x } else { *high };
                *n_gaps += if x.is_nan() { 1.0 } else { 0.0 };
            }
        },
    )?;

    // Measured from the least value in units of half the range, a constant is exactly 0, and no
    // square overflows.
    let half_range = |at: usize| (high[at] / 2.0 - low[at] / 2.0).max(0.0);
    let factors: Vec<f64> = (0..width).map(|at| 0.5 / half_range(at).max(1e-300)).collect();
    let heaviest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let mut totals = filled(width, 0.0)?;
    let mut means = filled(width, 0.0)?;
    let mut squares = filled(width, 0.0)?;
    let offset = |at: usize, x: f64| (x / 2.0 - low[at] / 2.0) * factors[at];
    for_rows(
        values,
        weights,
        backend,
        runner,
        #[inline(always)]
        |row, weight| {
            let weight = weight / heaviest;
            for (at, ((total, sum), &x)) in totals.iter_mut().zip(&mut means).zip(row).enumerate() {
                *total += if x.is_nan() { 0.0 } else { weight };
                *sum += if x.is_nan() { 0.0 } else { weight * offset(at, x) };
            }
        },
    )?;
    means.iter_mut().zip(&totals).for_each(|(mean, total)| *mean /= total.max(1e-300));
    for_rows(
        values,
        weights,
        backend,
        runner,
        #[inline(always)]
        |row, weight| {
            let weight = weight / heaviest;
            for (at, ((sum, mean), &x)) in squares.iter_mut().zip(&means).zip(row).enumerate() {
                *sum += if x.is_nan() { 0.0 } else { weight * (offset(at, x) - mean).powi(2) };
            }
        },
    )?;

    for at in 0..width {
        let origin = if low[at] <= high[at] { low[at] } else { 0.0 };
        let mean = 2.0 * (origin / 2.0 + means[at] / factors[at]);
        let spread = 2.0 * ((squares[at] / totals[at].max(1e-300)).sqrt() / factors[at]);
        for (row, value) in [low[at], high[at], n_gaps[at], mean, spread].into_iter().enumerate() {
            out[row * width + at] = value;
        }
    }
    Ok(())
}

#[inline(always)]
fn for_rows(
    values: &[f64],
    weights: &[f64],
    backend: Backend,
    runner: &Runner,
    mut visit: impl FnMut(&[f64], f64),
) -> Result<()> {
    let width = (values.len() / weights.len().max(1)).max(1);
    backend.vectorize(
        #[inline(always)]
        || {
            for (at, (row, &weight)) in values.chunks(width).zip(weights).enumerate() {
                runner.check_row(at, width)?;
                visit(row, weight);
            }
            Ok(())
        },
    )
}

/// Maps each column piecewise linearly, from its row of increasing `knots` to its row of `images`,
/// and is constant beyond the ends.
pub fn interpolate_columns(
    values: &[f64],
    width: usize,
    (knots, images): (&[f64], &[f64]),
    out: &mut [f32],
    runner: &Runner,
) -> Result<()> {
    ensure!(width > 0 && knots.len() >= width, "each column needs a knot");
    let n_knots = knots.len() / width;
    ensure_shape(knots, width, n_knots)?;
    ensure_shape(images, width, n_knots)?;
    ensure_shape(values, out.len() / width, width)?;
    ensure_shape(out, values.len() / width, width)?;
    runner.for_rows(out, width, 10 * width, |(), row, out| {
        let maps = knots.chunks(n_knots).zip(images.chunks(n_knots));
        for ((out, &x), (knots, images)) in out.iter_mut().zip(&values[row * width..]).zip(maps) {
            let above = knots.partition_point(|&knot| knot <= x);
            *out = if above == 0 || above == n_knots {
                images[above.saturating_sub(1)]
            } else if x == knots[above - 1] {
                images[above - 1]
            } else {
                let slope = (images[above] - images[above - 1]) / (knots[above] - knots[above - 1]);
                slope * (x - knots[above - 1]) + images[above - 1]
            } as f32;
        }
        Ok(())
    })
}
