//! Many small logistic models on one design, by damped Newton steps in single precision.

use std::array::from_fn;
use std::f32::consts::{LN_2, LOG2_E};

use super::dot;
use crate::checks::ensure_shape;
use crate::error::ensure;
use crate::memory::{filled, refill};
use crate::simd::{Backend, Cpu, Floats, Task};
use crate::{Result, Runner};

const MOST_STEPS: usize = 25;
const MOST_HALVINGS: usize = 20;
/// The last step is the one that promises less than this share of the loss.
const TOLERANCE: f64 = 0.005;
/// A row with less than this share of the mean curvature is left out of the Hessian. Where a pair is
/// nearly separable that is most rows, and the step hardly changes.
const LEAST_CURVATURE: f32 = 0.02;
/// The Hessian takes this many rows at a time, which stay in the cache.
const BATCH: usize = 64;

type Lanes = [f32; 8];

pub struct Logistic<'a> {
    /// A row of `penalties.len()` features for each observation.
    pub design: &'a [f32],
    /// For each model, a target from 0 to 1 and a weight for each observation.
    pub targets: &'a [f32],
    pub weights: &'a [f32],
    /// The loss has penalty · coefficient² / 2 for each feature.
    pub penalties: &'a [f64],
    pub backend: Backend,
}

/// The design, filled up with zeros: by blocks of eight observations, and by observations.
struct Design {
    by_block: Vec<Lanes>,
    by_row: Vec<Lanes>,
    n_rows: usize,
    width: usize,
}

impl Logistic<'_> {
    /// Improves a row of `coefficients` for each model, starting from the values that it has.
    pub fn minimize(&self, coefficients: &mut [f64], runner: &Runner) -> Result<()> {
        let width = self.penalties.len();
        ensure!(width > 0, "a logistic model needs a feature");
        let n_rows = self.design.len() / width;
        let n_models = coefficients.len() / width;
        ensure_shape(self.design, n_rows, width)?;
        ensure_shape(coefficients, n_models, width)?;
        ensure_shape(self.targets, n_models, n_rows)?;
        ensure_shape(self.weights, n_models, n_rows)?;
        let design = Design::new(self.design, width, runner)?;
        runner.for_rows(coefficients, width, n_rows * width, |scratch, model, coefficients| {
            let rows = model * n_rows..(model + 1) * n_rows;
            Scratch::load(scratch, &self.targets[rows.clone()], &self.weights[rows])?;
            let penalties = self.penalties;
            self.backend.run(Fit { design: &design, penalties, scratch, coefficients, runner })
        })
    }
}

impl Design {
    fn new(values: &[f32], width: usize, runner: &Runner) -> Result<Self> {
        let n_rows = values.len() / width;
        let mut by_block = filled(n_rows.div_ceil(8) * width, [0.0; 8])?;
        let mut by_row = filled(n_rows * width.div_ceil(8), [0.0; 8])?;
        let rows = values.chunks(width).zip(by_row.chunks_mut(width.div_ceil(8)));
        for (row, (features, padded)) in rows.enumerate() {
            runner.check_row(row, width)?;
            padded.as_flattened_mut()[..width].copy_from_slice(features);
            for (lanes, &value) in by_block[row / 8 * width..].iter_mut().zip(features) {
                lanes[row % 8] = value;
            }
        }
        Ok(Self { by_block, by_row, n_rows, width })
    }
}

#[derive(Default)]
struct Scratch {
    targets: Vec<Lanes>,
    weights: Vec<Lanes>,
    /// At the coefficients that were last evaluated: each row's score, and then its chance.
    chances: Vec<Lanes>,
    curvatures: Vec<Lanes>,
    batch: Vec<Lanes>,
    hessian: Vec<f64>,
}

impl Scratch {
    fn load(&mut self, targets: &[f32], weights: &[f32]) -> Result<()> {
        for lanes in [&mut self.targets, &mut self.weights, &mut self.chances, &mut self.curvatures]
        {
            refill(lanes, targets.len().div_ceil(8), [0.0; 8])?;
        }
        self.targets.as_flattened_mut()[..targets.len()].copy_from_slice(targets);
        self.weights.as_flattened_mut()[..weights.len()].copy_from_slice(weights);
        Ok(())
    }
}

struct Fit<'a> {
    design: &'a Design,
    penalties: &'a [f64],
    scratch: &'a mut Scratch,
    coefficients: &'a mut [f64],
    runner: &'a Runner<'a>,
}

impl Task for Fit<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Cpu>(mut self, cpu: C) -> Result<()> {
        let zero = cpu.floats();
        let mut point = self.coefficients.to_vec();
        let mut loss = self.evaluate(zero, &point);
        for _ in 0..MOST_STEPS {
            self.runner.check()?;
            let gradient = self.gradient(zero);
            self.fill_hessian(zero)?;
            let Some(mut step) = solve(&mut self.scratch.hessian, &gradient) else { break };
            let is_last = dot(&step, &gradient) < TOLERANCE * (loss + 1.0);
            let before = loss;
            for _ in 0..MOST_HALVINGS {
                for (at, value) in point.iter_mut().enumerate() {
                    *value = self.coefficients[at] - step[at];
                }
                if !is_last {
                    loss = self.evaluate(zero, &point);
                }
                if loss <= before {
                    self.coefficients.copy_from_slice(&point);
                    break;
                }
                step.iter_mut().for_each(|length| *length /= 2.0);
            }
            if is_last || loss >= before {
                break;
            }
        }
        Ok(())
    }
}

impl Fit<'_> {
    /// The penalised loss. It also sets the rows' chances.
    #[inline(always)]
    fn evaluate<F: Floats>(&mut self, zero: F, point: &[f64]) -> f64 {
        let Scratch { targets, weights, chances, curvatures: losses, .. } = &mut *self.scratch;
        let narrow: Vec<f32> = point.iter().map(|&value| value as f32).collect();
        for (scores, block) in chances.iter_mut().zip(self.design.by_block.chunks(narrow.len())) {
            let mut sum = zero;
            for (lanes, &coefficient) in block.iter().zip(&narrow) {
                sum = sum.add(zero.load(lanes).mul(zero.splat(coefficient)));
            }
            *scores = sum.values();
        }
        let rows = targets.as_flattened().iter().zip(weights.as_flattened());
        let outputs = chances.as_flattened_mut().iter_mut().zip(losses.as_flattened_mut());
        for ((target, weight), (cell, loss)) in rows.zip(outputs) {
            let score = *cell;
            let odds = small_odds(score);
            let positive = if score > 0.0 { score } else { 0.0 };
            *loss = weight * (positive - target * score + ln_1p(odds));
            *cell = if score > 0.0 { 1.0 } else { odds } / (1.0 + odds);
        }
        let penalty = |(value, penalty): (&f64, &f64)| penalty * value * value / 2.0;
        total(zero, losses) + point.iter().zip(self.penalties).map(penalty).sum::<f64>()
    }

    /// It also sets the rows' curvatures.
    #[inline(always)]
    fn gradient<F: Floats>(&mut self, zero: F) -> Vec<f64> {
        let Scratch { targets, weights, chances, curvatures, .. } = &mut *self.scratch;
        let mut sums = vec![zero; self.design.width];
        for (at, block) in self.design.by_block.chunks(sums.len()).enumerate() {
            let chance = zero.load(&chances[at]);
            let weight = zero.load(&weights[at]);
            let residual = weight.mul(chance.sub(zero.load(&targets[at])));
            curvatures[at] = weight.mul(chance).mul(zero.splat(1.0).sub(chance)).values();
            for (sum, lanes) in sums.iter_mut().zip(block) {
                *sum = sum.add(residual.mul(zero.load(lanes)));
            }
        }
        let mut gradient = vec![0.0; sums.len()];
        for (at, slope) in gradient.iter_mut().enumerate() {
            let of_rows: f64 = sums[at].values().into_iter().map(f64::from).sum();
            *slope = of_rows + self.penalties[at] * self.coefficients[at];
        }
        gradient
    }

    /// Its lower triangle, in rows that are filled up to a multiple of eight.
    #[inline(always)]
    fn fill_hessian<F: Floats>(&mut self, zero: F) -> Result<()> {
        let Scratch { curvatures, batch, hessian, .. } = &mut *self.scratch;
        let Design { by_row, n_rows, width, .. } = self.design;
        let n_blocks = width.div_ceil(8);
        refill(hessian, 64 * n_blocks * n_blocks, 0.0)?;
        refill(batch, BATCH * n_blocks, [0.0; 8])?;
        let least = LEAST_CURVATURE * (total(zero, curvatures) / *n_rows as f64) as f32;
        let mut n_batched = 0;
        for (row, &curvature) in by_row.chunks(n_blocks).zip(curvatures.as_flattened()) {
            if curvature > least {
                let root = zero.splat(curvature.sqrt());
                for (block, lanes) in row.iter().enumerate() {
                    batch[block * BATCH + n_batched] = zero.load(lanes).mul(root).values();
                }
                n_batched += 1;
                if n_batched == BATCH {
                    add_outer_products(zero, batch, BATCH, hessian);
                    n_batched = 0;
                }
            }
        }
        add_outer_products(zero, batch, n_batched, hessian);
        for (at, penalty) in self.penalties.iter().enumerate() {
            let diagonal = &mut hessian[at * (8 * n_blocks + 1)];
            // The factor outweighs the rounding errors, which could make the matrix indefinite.
            *diagonal = *diagonal * (1.0 + 1e-5) + penalty;
        }
        Ok(())
    }
}

/// `batch` holds, for each block of eight features, `n_rows` rows at the start of `BATCH` places.
#[inline(always)]
fn add_outer_products<F: Floats>(zero: F, batch: &[Lanes], n_rows: usize, hessian: &mut [f64]) {
    let stride = 8 * (batch.len() / BATCH);
    for (i, left) in batch.chunks(BATCH).enumerate() {
        for (j, right) in batch.chunks(BATCH).enumerate().take(i + 1) {
            let mut sums = [zero; 8];
            for (left, right) in left.iter().zip(right).take(n_rows) {
                let right = zero.load(right);
                for lane in 0..8 {
                    sums[lane] = sums[lane].add(right.mul(zero.splat(left[lane])));
                }
            }
            for (lane, sum) in sums.into_iter().enumerate() {
                let cells = &mut hessian[(8 * i + lane) * stride + 8 * j..][..8];
                cells.iter_mut().zip(sum.values()).for_each(|(cell, more)| *cell += more as f64);
            }
        }
    }
}

/// Solves matrix · x = right by Cholesky's method, in place. `None` unless it is positive definite.
#[inline(always)]
fn solve(matrix: &mut [f64], right: &[f64]) -> Option<Vec<f64>> {
    let n = right.len();
    let stride = n.next_multiple_of(8);
    let mut x = right.to_vec();
    // Column by column, so that the products within a column do not wait for one another.
    for j in 0..n {
        let (row, below) = matrix[j * stride..n * stride].split_at_mut(stride);
        let pivot = row[j] - dot(&row[..j], &row[..j]);
        if !(pivot > 0.0 && pivot.is_finite()) {
            return None;
        }
        // The diagonal keeps its reciprocal.
        row[j] = 1.0 / pivot.sqrt();
        for other in below.chunks_exact_mut(stride) {
            other[j] = (other[j] - dot(&other[..j], &row[..j])) * row[j];
        }
        x[j] = (x[j] - dot(&row[..j], &x[..j])) * row[j];
    }
    for j in (0..n).rev() {
        let row = &matrix[j * stride..][..=j];
        x[j] *= row[j];
        let solved = x[j];
        x[..j].iter_mut().zip(row).for_each(|(value, entry)| *value -= entry * solved);
    }
    x.iter().all(|value| value.is_finite()).then_some(x)
}

#[inline(always)]
fn total<F: Floats>(zero: F, values: &[Lanes]) -> f64 {
    let mut sum = zero;
    for lanes in values {
        sum = sum.add(zero.load(lanes));
    }
    sum.values().into_iter().map(f64::from).sum()
}

/// e^−|score|, as 2ᵏ times Taylor's series. It stops at e⁻³⁰, since less would soon be subnormal.
#[inline(always)]
fn small_odds(score: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    let x = if score.abs() < 30.0 { -score.abs() } else { -30.0 };
    let shifted = x * LOG2_E + SHIFT;
    let r = x - (shifted - SHIFT) * LN_2;
    let terms = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(0.0, |sum, term| sum * r + term);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// ln(1 + x) for x from 0 to 1. It is 2·atanh(s) with s = x / (2 + x) ≤ ⅓, whose series is quick.
#[inline(always)]
fn ln_1p(x: f32) -> f32 {
    let s = x / (2.0 + x);
    let terms: [f32; 5] = from_fn(|at| 2.0 / (9 - 2 * at) as f32);
    s * terms.into_iter().fold(0.0, |sum, term| sum * (s * s) + term)
}
