//! One component of an ordering problem, in integers.
//!
//! A *regret* is what a choice for one pair costs beyond the best choice for that pair. In
//! integers, sums are exact: a local search cannot cycle on rounding noise, equal costs stay equal,
//! and the scale of the input cannot change which optimum is found.

use crate::memory::tabulated;
use crate::{Result, Runner};

/// Costs closer than this share of the total regret are not told apart.
pub(super) const TOLERANCE: f64 = 1e-12;
/// The total regret is scaled to this if the regrets have no common step. Sums stay exact in `f64`.
const FINE_TOTAL: f64 = (1u64 << 50) as f64;

pub(super) struct Block {
    pub n: usize,
    /// n × n regrets of i strictly before j. If ties are allowed, n × n regrets of a tie follow.
    regrets: Vec<i64>,
    /// The input cost of one unit of regret.
    pub unit: f64,
    /// The most by which rounding, to integers and in the search, can mislead a bound, in units.
    pub resolution: f64,
    /// How far below a cost a lower bound may be, and still prove it.
    slack: f64,
}

/// The best ranking found for a block.
#[derive(Clone)]
pub(super) struct Outcome {
    /// Each item's bucket, from 0.
    pub ranks: Vec<u32>,
    pub cost: i64,
    /// A lower bound on every cost. It is `cost` itself once that is proved.
    pub bound: f64,
}

impl Outcome {
    pub(super) fn is_proved(&self) -> bool {
        self.bound >= self.cost as f64
    }
}

impl Block {
    pub(super) fn new(n: usize, regrets: &[f64], runner: &Runner) -> Result<Self> {
        let largest = regrets.iter().fold(0.0, |a, &b| if b > a { b } else { a });
        let shares = tabulated(regrets.len(), |at| regrets[at] / largest, runner)?;
        let total: f64 = shares.iter().sum();
        let steps = common_steps(&shares, total, runner)?;
        let scale = steps.unwrap_or(FINE_TOTAL / (total as u64 + 1).next_power_of_two() as f64);
        let noise = TOLERANCE * total * scale;
        Ok(Self {
            n,
            regrets: tabulated(shares.len(), |at| nearest(shares[at] * scale), runner)?,
            unit: largest / scale,
            // `common_steps` allows a tenth of the noise. Otherwise each regret moves by under ½.
            resolution: noise + steps.map_or(regrets.len() as f64, |_| 0.2 * noise),
            // With a common step, a better ranking would be better by a whole step.
            slack: steps.map_or(noise, |_| noise.max(1.0 - 1e-6 - noise)),
        })
    }

    /// The regret of putting `i` strictly before each item.
    #[inline]
    pub(super) fn before(&self, i: usize) -> &[i64] {
        &self.regrets[i * self.n..][..self.n]
    }

    /// The regret of tying `i` with each item.
    #[inline]
    pub(super) fn tie(&self, i: usize) -> &[i64] {
        &self.regrets[(self.n + i) * self.n..][..self.n]
    }

    /// The total regret of a ranking.
    pub(super) fn cost(&self, ranks: &[u32]) -> i64 {
        let mut cost = 0;
        for (i, &rank) in ranks.iter().enumerate() {
            let line = self.before(i).iter().zip(ranks);
            cost += line.map(|(r, &other)| r * i64::from(rank < other)).sum::<i64>();
            if self.regrets.len() > self.n * self.n {
                let line = self.tie(i)[..i].iter().zip(ranks);
                cost += line.map(|(r, &other)| r * i64::from(rank == other)).sum::<i64>();
            }
        }
        cost
    }

    /// What a lower bound must reach to prove `cost`.
    pub(super) fn target(&self, cost: i64) -> f64 {
        cost as f64 - self.slack
    }

    pub(super) fn outcome(&self, ranks: Vec<u32>, bound: f64) -> Outcome {
        let cost = self.cost(&ranks);
        let proved = bound >= self.target(cost);
        Outcome { ranks, cost, bound: if proved { cost as f64 } else { bound } }
    }
}

/// Rounds a value that is not negative, without the library call that `f64::round` may be.
fn nearest(value: f64) -> i64 {
    (value + 0.5) as i64
}

fn rounding_error(shares: &[f64], scale: f64, runner: &Runner) -> Result<f64> {
    let error = |share: &f64| (share * scale - nearest(share * scale) as f64).abs();
    runner.strides(shares.len()).map(|span| Ok(shares[span?].iter().map(error).sum::<f64>())).sum()
}

/// If every share, the largest being 1, is a multiple of one step: the number of steps in 1.
fn common_steps(shares: &[f64], total: f64, runner: &Runner) -> Result<Option<f64>> {
    const MOST_STEPS: f64 = 1e9;
    let mut steps = 1.0;
    for (at, &share) in shares.iter().enumerate() {
        runner.check_at(at)?;
        // Euclid's algorithm on the share and the step, as a continued fraction.
        let value = share * steps;
        let misses = |parts: f64| (value * parts - nearest(value * parts) as f64).abs();
        let mut rest = value - value as i64 as f64;
        let mut parts = 1.0;
        let mut earlier_parts = 0.0;
        while misses(parts) > 2e-14 * steps * parts {
            let quotient = (1.0 / rest) as i64 as f64;
            rest = 1.0 / rest - quotient;
            (parts, earlier_parts) = (quotient * parts + earlier_parts, parts);
            if steps * parts > MOST_STEPS {
                return Ok(None);
            }
        }
        steps *= parts;
    }
    let error = rounding_error(shares, steps, runner)?;
    Ok((error <= 0.1 * TOLERANCE * total * steps).then_some(steps))
}

/// The sum of `values` over each subset, indexed by bit mask.
pub(super) fn subset_sums(values: impl Iterator<Item = i64>, sums: &mut [i64]) {
    sums[0] = 0;
    for (bit, value) in values.enumerate() {
        let (without, with) = sums.split_at_mut(1 << bit);
        for (with, without) in with.iter_mut().zip(without) {
            *with = *without + value;
        }
    }
}

/// The members of a bit mask, lowest first.
pub(super) fn members(mut set: usize) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}
