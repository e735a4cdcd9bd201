//! Iterated local search over rankings with ties.
//!
//! A move puts one item in any bucket, or in a new one between two. A kick (a random perturbation)
//! merges or splits buckets or displaces a few items, which single moves cannot undo one at a time.

use fastrand::Rng;

use crate::Result;
use crate::decode::block::Block;
use crate::decode::budget::Budget;

pub(super) struct LocalSearch<'a> {
    block: &'a Block,
    pub best: Vec<u32>,
    pub best_cost: i64,
    rng: Rng,
    /// The regret of one item being before, tied with and after each bucket.
    regrets: Vec<[i64; 3]>,
}

impl<'a> LocalSearch<'a> {
    /// Starts from the better of two local optima: near all tied, and near none tied.
    pub(super) fn new(block: &'a Block, budget: &mut Budget) -> Result<Self> {
        let n = block.n;
        let mut search = Self {
            block,
            best: Vec::new(),
            best_cost: i64::MAX,
            rng: Rng::with_seed(0),
            regrets: Vec::new(),
        };
        let mut order: Vec<usize> = (0..n).collect();
        let mut totals = vec![0; n];
        budget.runner.for_pairs(n, |i, j| {
            let margin = block.before(i)[j] - block.before(j)[i];
            totals[i] += margin;
            totals[j] -= margin;
        })?;
        order.sort_by_key(|&i| totals[i]);
        let mut strict = vec![0; n];
        (0..).zip(order).for_each(|(rank, i)| strict[i] = rank);
        search.descend_from(strict, budget);
        search.descend_from(vec![0; n], budget);
        Ok(search)
    }

    /// Kicks the best ranking until `patience` kicks in a row gain nothing, or `bound` proves it.
    pub(super) fn iterate(&mut self, patience: usize, bound: f64, budget: &mut Budget) {
        let mut idle = 0;
        while idle < patience && bound < self.block.target(self.best_cost) && !budget.is_over() {
            let cost = self.best_cost;
            let kicked = self.kick();
            self.descend_from(kicked, budget);
            idle = if self.best_cost < cost { 0 } else { idle + 1 };
        }
    }

    fn kick(&mut self) -> Vec<u32> {
        let n = self.block.n as u32;
        let rng = &mut self.rng;
        let mut slots: Vec<u32> = self.best.iter().map(|rank| 2 * rank + 1).collect();
        let n_slots = slots.iter().max().map_or(1, |last| last + 2);
        let chosen = slots[rng.u32(0..n) as usize];
        match rng.u32(0..3) {
            0 => slots.iter_mut().filter(|s| **s == chosen).for_each(|s| *s += 2),
            1 => slots.iter_mut().filter(|s| **s == chosen).for_each(|s| *s += rng.u32(0..2)),
            _ => (0..rng.u32(2..=2 + n / 4)).for_each(|_| {
                slots[rng.u32(0..n) as usize] = rng.u32(0..n_slots);
            }),
        }
        make_dense(&mut slots);
        slots
    }

    /// Moves items until none gains, and keeps the result unless it is worse than the best.
    fn descend_from(&mut self, mut ranks: Vec<u32>, budget: &mut Budget) {
        let n = ranks.len();
        let mut item = 0;
        let mut settled = 0;
        while settled < n && budget.spend(5 * n + 20) {
            settled += 1;
            if let Some(slot) = self.better_slot(&ranks, item) {
                ranks.iter_mut().for_each(|rank| *rank = 2 * *rank + 1);
                ranks[item] = slot;
                make_dense(&mut ranks);
                settled = 0;
            }
            item = (item + 1) % n;
        }
        let cost = self.block.cost(&ranks);
        if cost <= self.best_cost {
            self.best = ranks;
            self.best_cost = cost;
        }
    }

    /// The best place for an item, if it gains: slot 2b + 1 is bucket b, and 2b the gap before it.
    fn better_slot(&mut self, ranks: &[u32], item: usize) -> Option<u32> {
        let block = self.block;
        self.regrets.clear();
        let n_buckets = ranks.iter().max().map_or(0, |&last| last as usize + 1);
        self.regrets.resize(n_buckets, [0; 3]);
        for (other, &rank) in ranks.iter().enumerate() {
            let [before, tied, after] = &mut self.regrets[rank as usize];
            *before += block.before(item)[other];
            *tied += block.tie(item)[other];
            *after += block.before(other)[item];
        }
        let mut in_gap = 0;
        let mut present = 0;
        let mut best = (0, 0);
        for (bucket, [before, tied, after]) in (0..).zip(&self.regrets) {
            let in_bucket = in_gap + tied - before;
            in_gap += after - before;
            best = best.min((in_bucket, 2 * bucket + 1)).min((in_gap, 2 * bucket + 2));
            if bucket == ranks[item] {
                present = in_bucket;
            }
        }
        (best.0 < present).then_some(best.1)
    }
}

/// Renumbers the values in use as 0, 1, 2, ….
fn make_dense(ranks: &mut [u32]) {
    let mut below = vec![0; ranks.iter().max().map_or(0, |&last| last as usize + 2)];
    ranks.iter().for_each(|&rank| below[rank as usize + 1] = 1);
    for rank in 1..below.len() {
        below[rank] += below[rank - 1];
    }
    ranks.iter_mut().for_each(|rank| *rank = below[*rank as usize]);
}
