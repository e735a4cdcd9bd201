//! A lower bound from the triangle inequalities, by proximal ascent on their multipliers.
//!
//! **The relaxation** (Grötschel, Jünger and Reinelt 1984). For i < j, x(ij) in \[0, 1\] says that i
//! comes first, and an order costs `constant` + Σ `pair_costs`(ij) · x(ij). Zeros and ones are an order
//! exactly when they have no cycle of three, that is, when each triple i < j < k has
//! s = x(ij) + x(jk) − x(ik) in \[0, 1\]. Only the triples that matter are listed.
//!
//! **The bound.** Give each listed triple a signed multiplier L. For s in \[0, 1\], the term
//! L·s − max(L, 0) is never positive, so adding these terms can only lower an order's cost. Gather
//! them by pair: the *reduced cost* r is its cost, plus L where the pair is ij or jk, and minus L
//! where it is ik. The pairs are now independent, so every order costs at least
//!
//! ```text
//! constant − Σ max(L, 0) + Σ over free pairs min(r, 0) + Σ over fixed pairs r·x
//! ```
//!
//! This holds for any multipliers, so exactness never rests on convergence.
//!
//! **The ascent.** That bound has a kink wherever an r is 0, and a climb along one L at a time
//! sticks there. Adding ρ/2 · ‖x − `centre`‖² to the cost smooths it (the proximal point method,
//! Rockafellar 1976). The best x is then z = centre − r/ρ, clipped to \[0, 1\], and the derivative of the
//! smooth part by L is s. In terms of u = L/ρ, one step for one triple is:
//!
//! 1. v = u + s/2. A change in u moves s by at most three times as much, so any step below 2/3 gains.
//! 2. u = v − clip(v, 0, ½), which is the proximal step for −max(L, 0). It leaves an idle triple at
//!    0 while s is in \[0, 1\], raises u while s > 1, and lowers it while s < 0.
//! 3. The change in u comes off z(ij) and z(jk), and goes on z(ik).
//!
//! Now and then the centre moves to x. Where it stops moving, the added term is zero, and x and L
//! solve the relaxation itself. Tables are n × n, of which the part above the diagonal is used.

use std::ops::Range;

use crate::decode::block::Block;
use crate::decode::budget::{Budget, scattered};
use crate::memory::{collected, filled, tabulated};
use crate::simd::lesser;
use crate::{Result, Runner};

/// Sweeps in a round. Each round also pays for a cubic search for triples and a fresh bound, so much
/// shorter rounds would do little else, and much longer ones would polish a stale list.
const SWEEPS: usize = 10;
/// The first and largest ρ, in mean margins, which makes the method blind to their scale. A pair of
/// ordinary margin then starts well outside \[0, 1\], and only the weak pairs are fractional.
const FIRST_RHO: f64 = 0.3;
/// Holds a fixed pair at its value against any multipliers.
const PINNED: f64 = 1e18;

#[derive(Clone, Copy)]
pub(super) struct Triple {
    pub items: [u16; 3],
    pub u: f64,
}

impl Triple {
    /// The indices of ij, jk and ik.
    #[inline(always)]
    pub(super) fn pairs(&self, n: usize) -> [usize; 3] {
        let [i, j, k] = self.items.map(usize::from);
        [i * n + j, j * n + k, i * n + k]
    }
}

/// What a child of the search inherits.
pub(super) struct State {
    pub triples: Vec<Triple>,
    /// The proximal centre, which tends to a solution of the relaxation.
    pub centre: Vec<f64>,
    pub rho: f64,
}

impl State {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.triples) + size_of_val(&*self.centre)
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            triples: collected(self.triples.iter().copied())?,
            centre: collected(self.centre.iter().copied())?,
            rho: self.rho,
        })
    }
}

pub(super) struct Relaxation {
    pub n: usize,
    pub state: State,
    /// +1 where i is fixed before j, −1 where after, and 0 where free; both halves are kept.
    pub fixed: Vec<i8>,
    /// The cost of x(ij) = 1 over x(ij) = 0, and the cost of all zeros.
    pair_costs: Vec<f64>,
    constant: f64,
    /// Each pair's value before it is clipped to \[0, 1\].
    z: Vec<f64>,
    pub mean_margin: f64,
}

/// The indices of the pairs i < j, one range for each i.
pub(super) fn upper_lines(n: usize) -> impl Iterator<Item = Range<usize>> {
    (0..n).map(move |i| i * n + i + 1..(i + 1) * n)
}

#[inline(always)]
fn clip(value: f64, most: f64) -> f64 {
    lesser(if value > 0.0 { value } else { 0.0 }, most)
}

impl Relaxation {
    pub(super) fn new(block: &Block, runner: &Runner) -> Result<Self> {
        let n = block.n;
        let mut pair_costs = tabulated(n * n, |_| 0.0, runner)?;
        let mut constant = 0.0;
        let mut total = 0.0;
        runner.for_pairs(n, |i, j| {
            let forward = block.before(i)[j] as f64;
            let backward = block.before(j)[i] as f64;
            pair_costs[i * n + j] = forward - backward;
            constant += backward;
            total += forward + backward;
        })?;
        let mean_margin = total / (n * (n - 1) / 2) as f64;
        let state = State {
            triples: Vec::new(),
            centre: tabulated(n * n, |pair| f64::from(pair_costs[pair] <= 0.0), runner)?,
            rho: FIRST_RHO * mean_margin,
        };
        Ok(Self {
            n,
            state,
            fixed: filled(n * n, 0)?,
            pair_costs,
            constant,
            z: tabulated(n * n, |_| 0.0, runner)?,
            mean_margin,
        })
    }

    /// Moves ρ toward a fifth of the gap that is left to close, keeping the multipliers.
    ///
    /// Smoothing blurs the bound by an amount that grows with ρ, so a narrow gap needs a small one.
    /// But the multipliers move in steps of ρ. So it falls by at most a fifth in a round, which lets
    /// them keep up, and has a floor, below which they would stand still.
    pub(super) fn adapt(&mut self, gap: f64) {
        let State { triples, rho, .. } = &mut self.state;
        let first_rho = FIRST_RHO * self.mean_margin;
        let least = (0.8 * *rho).max(0.002 * first_rho);
        let adapted = (0.2 * gap).max(least).min(first_rho);
        if adapted != *rho {
            let ratio = *rho / adapted;
            triples.iter_mut().for_each(|triple| triple.u *= ratio);
            *rho = adapted;
        }
    }

    /// Drops the triples that are idle and satisfied, or that the fixed pairs settle.
    pub(super) fn drop_idle_triples(&mut self) {
        let State { triples, centre, .. } = &mut self.state;
        let mut kept = 0;
        for index in 0..triples.len() {
            let triple = triples[index];
            let [ij, jk, ik] = triple.pairs(self.n);
            let n_fixed = (self.fixed[ij] & 1) + (self.fixed[jk] & 1) + (self.fixed[ik] & 1);
            let violated = (centre[ij] + centre[jk] - centre[ik] - 0.5).abs() > 0.5;
            triples[kept] = triple;
            kept += usize::from((n_fixed < 3) & ((triple.u != 0.0) | (violated & (n_fixed < 2))));
        }
        triples.truncate(kept);
    }

    /// Puts each pair's reduced cost in `z`, from the multipliers alone, and returns their Σ max(L, 0).
    #[inline(always)]
    fn reduce_costs(&mut self) -> f64 {
        self.z.copy_from_slice(&self.pair_costs);
        let z = &mut self.z[..];
        let mut positive = 0.0;
        for triple in &self.state.triples {
            let [ij, jk, ik] = triple.pairs(self.n);
            let multiplier = triple.u * self.state.rho;
            z[ij] += multiplier;
            z[jk] += multiplier;
            z[ik] -= multiplier;
            positive += clip(multiplier, f64::INFINITY);
        }
        positive
    }

    /// The least cost of an order that respects the fixed pairs is at least this.
    #[inline(always)]
    fn bound(&mut self) -> f64 {
        let mut bound = self.constant - self.reduce_costs();
        for line in upper_lines(self.n) {
            let pairs = self.z[line.clone()].iter().zip(&self.fixed[line]);
            let is_one = |reduced: f64, fixed: i8| (fixed > 0) | ((fixed == 0) & (reduced < 0.0));
            bound += pairs.fold(0.0, |sum, (&r, &fixed)| sum + r * f64::from(is_one(r, fixed)));
        }
        bound
    }

    /// One round of sweeps over the triples. Returns the new bound.
    #[inline(always)]
    pub(super) fn ascend(&mut self, budget: &mut Budget) -> Result<f64> {
        let n = self.n;
        budget.runner.check_over(&(0..n * n))?;
        self.reduce_costs();
        let step = 1.0 / self.state.rho;
        for line in upper_lines(n) {
            let pairs = self.state.centre[line.clone()].iter().zip(&self.fixed[line.clone()]);
            for (z, (centre, &fixed)) in self.z[line].iter_mut().zip(pairs) {
                *z = centre - *z * step + PINNED * f64::from(fixed);
            }
        }
        'sweeps: for sweep in 0..SWEEPS {
            let z = &mut self.z[..];
            for triples in self.state.triples.chunks_mut(1 << 14) {
                if !budget.spend(triples.len() * scattered(n, 320, 6, 14)) {
                    break 'sweeps;
                }
                for triple in triples {
                    let [ij, jk, ik] = triple.pairs(n);
                    let a = z[ij];
                    let b = z[jk];
                    let c = z[ik];
                    let v = triple.u + 0.5 * (clip(a, 1.0) + clip(b, 1.0) - clip(c, 1.0));
                    let u = v - clip(v, 0.5);
                    let change = u - triple.u;
                    (triple.u, z[ij], z[jk], z[ik]) = (u, a - change, b - change, c + change);
                }
            }
            // Recentring costs a pass over all pairs, so two sweeps share one. As z = centre − r/ρ,
            // it moves with the centre.
            if sweep % 2 == 1 {
                for line in upper_lines(n) {
                    for (z, centre) in z[line.clone()].iter_mut().zip(&mut self.state.centre[line])
                    {
                        let x = clip(*z, 1.0);
                        *z += x - *centre;
                        *centre = x;
                    }
                }
            }
        }
        budget.runner.check_over(&(0..n * n))?;
        budget.spend(scattered(n, 640, 4, 10) * n * n);
        Ok(self.bound())
    }

    /// How many others each item is expected to be ahead of.
    pub(super) fn scores(&self) -> Vec<f64> {
        let mut scores: Vec<f64> = (0..self.n).map(|earlier| earlier as f64).collect();
        for (i, line) in upper_lines(self.n).enumerate() {
            let centres = &self.state.centre[line];
            scores[i] += centres.iter().sum::<f64>();
            for (score, centre) in scores[i + 1..].iter_mut().zip(centres) {
                *score -= centre;
            }
        }
        scores
    }

    /// The free pair that is most fractional and most involved, its likelier first item first.
    ///
    /// A pair's stake is how fractional it is, times the multipliers on it: fixing such a pair moves
    /// the bound on both sides. An item's weight is the sum of its stakes, and fixing a pair of heavy
    /// items settles many others by transitivity. The small floors only break ties among zeros.
    pub(super) fn branching_pair(&mut self) -> Option<(usize, usize)> {
        let n = self.n;
        let centre = &self.state.centre;
        let stakes = &mut self.z;
        stakes.fill(1e-6);
        for triple in &self.state.triples {
            for pair in triple.pairs(n) {
                stakes[pair] += triple.u.abs();
            }
        }
        let pairs = || (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j)));
        let free = || pairs().filter(|&(i, j)| self.fixed[i * n + j] == 0);
        let mut weights = vec![1e-9; n];
        for (i, j) in free() {
            let c = centre[i * n + j];
            let stake = &mut stakes[i * n + j];
            *stake *= c.min(1.0 - c) + 1e-6;
            weights[i] += *stake;
            weights[j] += *stake;
        }
        let scored = free().map(|(i, j)| (stakes[i * n + j] * weights[i] * weights[j], i, j));
        let (_, i, j) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(if centre[i * n + j] >= 0.5 { (i, j) } else { (j, i) })
    }
}
