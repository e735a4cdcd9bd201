//! Embeddings with a value for each pair of items.

use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::ranking::UNRANKED;
use crate::simd::Backend;
use crate::{Batch, Ranking, Result, Runner};

pub(super) fn kemeny(
    ranking: &Ranking,
    interleave: bool,
    leads: &mut Vec<f64>,
    out: &mut [f64],
    runner: &Runner,
) -> Result<()> {
    let interleave = interleave && !ranking.is_complete();
    if interleave {
        ranking.leads_over_unranked(leads, runner)?;
    }
    let mut slots = out.iter_mut();
    for (i, &a) in ranking.places.iter().enumerate() {
        runner.check_row(i, ranking.n_items())?;
        for ((j, &b), slot) in (i + 1..).zip(&ranking.places[i + 1..]).zip(&mut slots) {
            *slot = match a != UNRANKED && b != UNRANKED {
                true => f64::from(b.cmp(&a) as i8),
                false if interleave => leads[i] - leads[j],
                false => 0.0,
            };
        }
    }
    Ok(())
}

pub(super) fn weak_order(ranking: &Ranking, out: &mut [f64], runner: &Runner) -> Result<()> {
    let places = &ranking.places;
    for (i, line) in out.chunks_mut(places.len() - 1).enumerate() {
        runner.check_row(i, places.len())?;
        let a = places[i];
        for (slot, &b) in line.iter_mut().zip(places[..i].iter().chain(&places[i + 1..])) {
            let known = i8::from(a != UNRANKED && b != UNRANKED);
            *slot = f64::from(known * (2 * i8::from(a <= b) - 1));
        }
    }
    Ok(())
}

/// Sets `out[i · K + j]` to the total weight of the rows that put i strictly before j, or with
/// `or_tied` not after it. The diagonal is 0.
pub fn pairwise_preferences(
    batch: &Batch,
    weights: &[f64],
    or_tied: bool,
    out: &mut [f64],
    runner: &Runner,
) -> Result<()> {
    let k = batch.n_items();
    ensure_shape(out, k, k)?;
    ensure!(weights.len() == batch.n_rows(), "expected a weight a row");
    let backend = Backend::current()?;
    for cells in runner.strides(k * k) {
        out[cells?].fill(0.0);
    }
    let mut ranking = Ranking::default();
    for (row, &weight) in weights.iter().enumerate() {
        if k >= 16 || row % 256 == 0 {
            runner.check()?;
        }
        batch.load(row, &mut ranking, runner)?;
        for (position, &i) in ranking.order.iter().enumerate() {
            runner.check_row(position, k)?;
            let losing = ranking.places[i as usize] + u32::from(!or_tied)..UNRANKED;
            let line = out[i as usize * k..].iter_mut().zip(&ranking.places);
            backend.vectorize(
                #[inline(always)]
                || line.for_each(|(sum, b)| *sum += if losing.contains(b) { weight } else { 0.0 }),
            );
        }
    }
    out.iter_mut().step_by(k + 1).for_each(|own| *own = 0.0);
    Ok(())
}
