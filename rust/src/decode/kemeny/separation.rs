//! Finds, for each pair, the unlisted triple that the relaxation's centre violates most.
//!
//! This is the one cubic step of a round, so it runs on integers in one vectorised pass: a
//! violation in the high bits and the third item in the low bits make the maximum its own argument.

use fastrand::Rng;

use super::relaxation::{Relaxation, Triple};
use crate::decode::budget::{Budget, scattered};
use crate::memory::{filled, reserve, tabulate, tabulated};
use crate::{Result, Runner};

/// Enough for the 5,000 items that the solver takes. It leaves 16 bits for a leaning.
const ITEM_BITS: u32 = 13;
const ITEM_MASK: i32 = (1 << ITEM_BITS) - 1;
/// x = 1 in fixed point. Three leanings then add up to at most 1.5 · 2²⁹, which fits.
const ONE: i32 = 1 << 29;
/// A violation of about 1e-4 or less is ignored: rounding three leanings can make half of that.
const THRESHOLD: i32 = ONE / 2 + ONE / 10_000;
/// Keeps the list, with its index, near 100 MB.
const MAX_TRIPLES: usize = 2_500_000;
/// Ends a linked list.
const END: u32 = u32::MAX;

pub(super) struct Separator {
    /// x(ij) − ½ for all i and j.
    leanings: Vec<i32>,
    /// For each pair, a linked list of the third items of its listed triples.
    heads: Vec<u32>,
    links: Vec<(u32, u16)>,
    /// Breaks ties between third items, and is negative for the listed ones.
    tags: Vec<i32>,
    rng: Rng,
}

impl Separator {
    pub(super) fn new(n: usize, runner: &Runner) -> Result<Self> {
        Ok(Self {
            leanings: tabulated(n * n, |_| 0, runner)?,
            heads: Vec::new(),
            links: Vec::new(),
            tags: filled(n, 0)?,
            rng: Rng::with_seed(0),
        })
    }

    #[inline(always)]
    fn index(&mut self, triple: &Triple, n: usize) {
        let [i, j, k] = triple.items;
        for (pair, third) in triple.pairs(n).into_iter().zip([k, i, j]) {
            self.links.push((self.heads[pair], third));
            self.heads[pair] = self.links.len() as u32 - 1;
        }
    }

    #[inline(always)]
    pub(super) fn add_triples(&mut self, lp: &mut Relaxation, budget: &mut Budget) -> Result<()> {
        let n = lp.n;
        let triples = &mut lp.state.triples;
        // Indexing a triple and later skipping it take nine random memory accesses.
        let listing = scattered(n, 160, 20, 150);
        let missing = scattered(n, 160, 0, 150);
        budget.runner.for_pairs(n, |i, j| {
            let leaning = (lp.state.centre[i * n + j] - 0.5) * f64::from(ONE >> ITEM_BITS);
            self.leanings[i * n + j] = (leaning as i32) << ITEM_BITS;
            self.leanings[j * n + i] = -self.leanings[i * n + j];
        })?;
        tabulate(&mut self.heads, n * n, |_| END, budget.runner)?;
        self.links.clear();
        reserve(&mut self.links, 3 * triples.len())?;
        for triples in triples.chunks(1 << 14) {
            triples.iter().for_each(|triple| self.index(triple, n));
            if !budget.spend(listing * triples.len()) {
                return Ok(());
            }
        }

        for i in 0..n {
            reserve(triples, n)?;
            reserve(&mut self.links, 3 * n)?;
            let n_listed = triples.len();
            let salt = self.rng.i32(0..=ITEM_MASK);
            for (tag, third) in self.tags.iter_mut().zip(0..) {
                *tag = third ^ salt;
            }
            for j in i + 1..n {
                if triples.len() < MAX_TRIPLES
                    && lp.fixed[i * n + j] == 0
                    && let Some(tag) = self.most_violated(i, j, n)
                {
                    let third = (tag ^ salt) as u16;
                    let i = i as u16;
                    let j = j as u16;
                    let items = [i.min(third), third.clamp(i, j), j.max(third)];
                    let triple = Triple { items, u: 0.0 };
                    let last = triples.len();
                    self.index(&triple, n);
                    // Consecutive triples that share a pair would stall on each other's updates.
                    triples.push(triple);
                    triples.swap(last, self.rng.u32(0..=last as u32) as usize);
                }
            }
            if !budget.spend((n - i) * (n / 8 + 20) + missing * (triples.len() - n_listed)) {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn toggle_listed(&mut self, pair: usize) {
        let mut link = self.heads[pair];
        while let Some(&(next, third)) = self.links.get(link as usize) {
            self.tags[third as usize] ^= i32::MIN;
            link = next;
        }
    }

    /// The tag of the best third item. In leanings, a triple needs |ij + jk − ik| ≤ ½.
    #[inline(always)]
    fn most_violated(&mut self, i: usize, j: usize, n: usize) -> Option<i32> {
        self.toggle_listed(i * n + j);
        let from_i = &self.leanings[i * n..][..n];
        let from_j = &self.leanings[j * n..][..n];
        let mut most = 0;
        for ((ik, jk), tag) in from_i.iter().zip(from_j).zip(&self.tags) {
            most = most.max((from_i[j] + jk - ik).abs() | tag);
        }
        self.toggle_listed(i * n + j);
        (most > THRESHOLD).then_some(most & ITEM_MASK)
    }
}
