//! Shrinks regrets that dwarf the rest, such as hard constraints.
//!
//! The search sets its steps by the mean regret and its resolution by their total, so a few huge
//! ones would hide all the others from it.

use crate::memory::tabulated;
use crate::{Result, Runner};

/// A regret is huge if it is this many times the total of all smaller ones. The search copes with
/// less, and ordinary data have no such gap.
const GAP: f64 = 16.0;
/// A narrower spread of regrets does no harm, and ruling it out first keeps small problems quick.
const LEAST_SPREAD: f64 = 1e3;
/// The bits of an `f64` below its exponent.
const MANTISSA_BITS: u32 = 52;

/// A threshold that separates the regrets into small and huge.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// The total of the small ones.
    below: f64,
    least_huge: f64,
}

/// The gaps with at least `least_count` regrets below them, lowest first.
pub(super) fn gaps(regrets: &[f64], least_count: usize, runner: &Runner) -> Result<Vec<Gap>> {
    let largest = regrets.iter().fold(0.0, |a, &b| if b > a { b } else { a });
    if regrets.iter().filter(|&&r| (r > 0.0) & (LEAST_SPREAD * r < largest)).count() < least_count {
        return Ok(Vec::new());
    }
    // A gap spans several powers of two, so a count, sum and least for each power finds it.
    let power = |regret: f64| (regret.to_bits() >> MANTISSA_BITS) as usize;
    let mut powers = vec![(0, 0.0, f64::INFINITY); power(largest) + 1];
    for span in runner.strides(regrets.len()) {
        for &regret in regrets[span?].iter().filter(|&&regret| regret > 0.0) {
            let (count, sum, least) = &mut powers[power(regret)];
            (*count, *sum, *least) = (*count + 1, *sum + regret, least.min(regret));
        }
    }
    let mut found = Vec::new();
    let mut n_below = 0;
    let mut below = 0.0;
    for (count, sum, least_huge) in powers.into_iter().filter(|power| power.0 > 0) {
        if n_below >= least_count && least_huge > GAP * below {
            found.push(Gap { below, least_huge });
        }
        n_below += count;
        below += sum;
    }
    Ok(found)
}

/// Regrets that are nowhere above the true ones, so that their lower bounds are true ones too.
pub(super) struct Shrunk {
    pub regrets: Vec<f64>,
    /// Their optimum is the true one, provided that it costs less than this.
    pub faithful_below: f64,
}

impl Gap {
    /// With each huge regret capped. A ranking that pays none costs what it did, and still less
    /// than any that pays one.
    pub(super) fn capped(self, regrets: &[f64], runner: &Runner) -> Result<Shrunk> {
        let cap = 2.0 * self.below;
        let regrets = tabulated(regrets.len(), |at| regrets[at].min(cap), runner)?;
        Ok(Shrunk { regrets, faithful_below: cap })
    }

    /// For huge regrets that are all about a few times one step g, even if they conflict.
    ///
    /// Write each regret as q·g + r, with q whole, and let R = Σ|r|. While g > R, rankings compare
    /// by their Σq first and by their Σr next. So g = 2R orders them all as the true g does.
    pub(super) fn compressed(self, regrets: &[f64], runner: &Runner) -> Result<Option<Shrunk>> {
        let step = self.least_huge;
        let steps = |regret: f64| (regret / step).round();
        let remainder = |regret: f64| (-steps(regret)).mul_add(step, regret);
        let mut remainders = 0.0;
        for span in runner.strides(regrets.len()) {
            for &regret in &regrets[span?] {
                remainders += if steps(regret) > GAP { step } else { remainder(regret).abs() };
            }
        }
        if 4.0 * remainders > step {
            return Ok(None);
        }
        let shrunk = |at: usize| 2.0 * remainders * steps(regrets[at]) + remainder(regrets[at]);
        let regrets = tabulated(regrets.len(), shrunk, runner)?;
        Ok(Some(Shrunk { regrets, faithful_below: f64::INFINITY }))
    }
}
