//! Turns a table of inner products into a Gaussian or exponential kernel, in one pass.

use std::f64::consts::LOG2_E;

use crate::checks::ensure_shape;
use crate::simd::Backend;
use crate::{Result, Runner};

/// Below e to this power, a value is 0. It is lost beside any other, and products of such values
/// would be subnormal, and slow.
const LEAST_EXPONENT: f64 = -40.0;
/// A square root would magnify the rounding error in a row's squared distance from itself.
const LEAST_SQUARE: f64 = 1e-11;

#[derive(Clone, Copy, PartialEq)]
pub enum Decay {
    /// exp(−gamma · distance²)
    Gaussian,
    /// exp(−gamma · distance)
    Exponential,
}

/// `products` has a row for each of `left`, and a column for each of `right`: the squared norms.
pub fn decay_with_distance(
    products: &mut [f64],
    (left, right): (&[f64], &[f64]),
    gamma: f64,
    decay: Decay,
    runner: &Runner,
) -> Result<()> {
    ensure_shape(products, left.len(), right.len())?;
    let backend = Backend::current()?;
    runner.for_rows(products, right.len().max(1), right.len(), |(), row, values| {
        let cells = values.iter_mut().zip(right);
        let square = |product: f64, norm: f64| left[row] - 2.0 * product + norm;
        backend.vectorize(
            #[inline(always)]
            || match decay {
                Decay::Gaussian => {
                    cells.for_each(|(cell, &norm)| *cell = exp(-gamma * square(*cell, norm)))
                }
                Decay::Exponential => cells.for_each(|(cell, &norm)| {
                    let square = square(*cell, norm);
                    let square = if square < LEAST_SQUARE { 0.0 } else { square };
                    *cell = exp(-gamma * square.sqrt());
                }),
            },
        );
        Ok(())
    })
}

/// eˣ, with x capped at 0. Unlike the standard library's, it has no branch, and so vectorises.
///
/// With x = k·ln 2 + r and |r| ≤ ½·ln 2, eˣ is 2ᵏ·eʳ, and 13 terms of Taylor's series give eʳ to the
/// last bit or two. ln 2 comes in two parts, so that k times the first is exact.
#[inline(always)]
fn exp(x: f64) -> f64 {
    const LN_2_HIGH: f64 = 0.693_145_751_953_125;
    const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;
    // Adding this leaves the nearest integer in the low bits.
    const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
    const TERMS: [f64; 13] = {
        let mut terms = [1.0; 13];
        let mut power = 1;
        while power < 13 {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    let capped = if x > 0.0 { 0.0 } else { x };
    let shifted = capped * LOG2_E + SHIFT;
    let k = shifted - SHIFT;
    let r = capped - k * LN_2_HIGH - k * LN_2_LOW;
    // Estrin's scheme, whose chains of dependent steps are short.
    let r2 = r * r;
    let r4 = r2 * r2;
    let four = |at: usize| TERMS[at] + TERMS[at + 1] * r + (TERMS[at + 2] + TERMS[at + 3] * r) * r2;
    let series = four(0) + (four(4) + (four(8) + TERMS[12] * r4) * r4) * r4;
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x < LEAST_EXPONENT { 0.0 } else { series * power }
}
