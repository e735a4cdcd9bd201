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
    Backend::current()?.vectorize(
        #[inline(always)]
        || {
            let rows = values.chunks(width.max(1));
            for (row, (hash, cells)) in hashes.iter_mut().zip(rows).enumerate() {
                runner.check_row(row, width)?;
                *hash = scrambled(*hash);
                for (&cell, key) in cells.iter().zip(&keys) {
                    *hash = hash.wrapping_add(scrambled(bits(cell) ^ key));
                }
            }
            Ok(())
        },
    )
}

/// Numbers the distinct hashes from 0, in the order in which they first appear. Writes each row's
/// number and each number's first row, and returns how many there are.
pub fn number_hashes(
    hashes: &[u64],
    numbers: &mut [i64],
    firsts: &mut [i64],
    runner: &Runner,
) -> Result<usize> {
    ensure_shape(numbers, hashes.len(), 1)?;
    ensure_shape(firsts, hashes.len(), 1)?;
    ensure!(hashes.len() < u32::MAX as usize, "a table takes up to 2³² rows");
    // Open addressing, on bits that are already scrambled. A slot has only a row, so that the table
    // stays in the cache for longer than a map from hashes would.
    const EMPTY: u32 = u32::MAX;
    let mut slots = filled((3 * hashes.len()).next_power_of_two(), EMPTY)?;
    let mask = slots.len() - 1;
    let mut n_distinct = 0;
    for (row, &hash) in hashes.iter().enumerate() {
        runner.check_at(row)?;
        let mut slot = hash as usize & mask;
        while slots[slot] != EMPTY && hashes[slots[slot] as usize] != hash {
            slot = (slot + 1) & mask;
        }
        if slots[slot] == EMPTY {
            slots[slot] = row as u32;
            firsts[n_distinct] = row as i64;
            numbers[row] = n_distinct as i64;
            n_distinct += 1;
        } else {
            numbers[row] = numbers[slots[slot] as usize];
        }
    }
    Ok(n_distinct)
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
    // The weights then add up to at most 1, so that no sum of values overflows.
    let heaviest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let share = |weight: f64| weight / heaviest / weights.len() as f64;
    let mut low = filled(width, f64::INFINITY)?;
    let mut high = filled(width, f64::NEG_INFINITY)?;
    let mut n_gaps = filled(width, 0.0)?;
    let mut totals = filled(width, 0.0)?;
    let mut sums = filled(width, 0.0)?;
    for_rows(
        values,
        weights,
        backend,
        runner,
        #[inline(always)]
        |row, weight| {
            let weight = share(weight);
            for (((low, high), n_gaps), &x) in
                low.iter_mut().zip(&mut high).zip(&mut n_gaps).zip(row)
            {
                *low = if x < *low { x } else { *low };
                *high = if x > *high { x } else { *high };
                *n_gaps += if x.is_nan() { 1.0 } else { 0.0 };
            }
            for ((total, sum), &x) in totals.iter_mut().zip(&mut sums).zip(row) {
                *total += if x.is_nan() { 0.0 } else { weight };
                *sum += if x.is_nan() { 0.0 } else { weight * x };
            }
        },
    )?;

    // The second pass measures from that rough mean, and corrects it. Its unit is the range, so that
    // no square overflows. Halving keeps the range itself finite.
    totals.iter_mut().for_each(|total| *total = total.max(f64::MIN_POSITIVE));
    let rough = |at: usize| match low[at] <= high[at] {
        true => (sums[at] / totals[at]).max(low[at]).min(high[at]),
        false => 0.0,
    };
    let origins: Vec<f64> = (0..width).map(|at| rough(at) / 2.0).collect();
    let half_range = |at: usize| (high[at] / 2.0 - low[at] / 2.0).max(1e-300);
    let factors: Vec<f64> = (0..width).map(|at| 0.5 / half_range(at)).collect();
    let mut shifts = filled(width, 0.0)?;
    let mut squares = filled(width, 0.0)?;
    for_rows(
        values,
        weights,
        backend,
        runner,
        #[inline(always)]
        |row, weight| {
            let weight = share(weight);
            let cells = row.iter().zip(&origins).zip(&factors);
            for ((shift, square), ((x, origin), factor)) in
                shifts.iter_mut().zip(&mut squares).zip(cells)
            {
                let offset = if x.is_nan() { 0.0 } else { (x / 2.0 - origin) * factor };
                *shift += weight * offset;
                *square += weight * offset * offset;
            }
        },
    )?;

    for at in 0..width {
        let shift = shifts[at] / totals[at];
        let variance = (squares[at] / totals[at] - shift * shift).max(0.0);
        let mean = 2.0 * (origins[at] + shift / factors[at]);
        let spread = 2.0 * (variance.sqrt() / factors[at]);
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
