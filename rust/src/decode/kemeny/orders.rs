//! Local search by moving one item at a time, and the best order found so far.

use crate::Result;
use crate::decode::block::Block;
use crate::decode::budget::{Budget, scattered};
use crate::memory::tabulated;

pub(super) struct Orders<'a> {
    pub block: &'a Block,
    /// What is saved when i moves from just behind j to just ahead of it, at `i · n + j`.
    margins: Vec<i64>,
    pub best: Vec<u32>,
    pub best_cost: i64,
}

impl<'a> Orders<'a> {
    pub(super) fn new(block: &'a Block, budget: &mut Budget) -> Result<Self> {
        let n = block.n;
        let mut margins = tabulated(n * n, |_| 0, budget.runner)?;
        budget.runner.for_pairs(n, |i, j| {
            let margin = block.before(j)[i] - block.before(i)[j];
            (margins[i * n + j], margins[j * n + i]) = (margin, -margin);
        })?;
        let totals = margins.chunks(n).map(|line| line.iter().sum::<i64>() as f64);
        let mut start = order_by_score(&totals.collect::<Vec<_>>());
        let mut orders = Self { block, margins, best: Vec::new(), best_cost: i64::MAX };
        orders.descend(&mut start, budget);
        Ok(orders)
    }

    #[inline]
    pub(super) fn margins(&self, item: u32) -> &[i64] {
        &self.margins[item as usize * self.block.n..][..self.block.n]
    }

    /// Moves items to their best places until none gains. Returns the cost, and keeps a best order.
    pub(super) fn descend(&mut self, order: &mut [u32], budget: &mut Budget) -> i64 {
        let n = order.len();
        let move_work = scattered(n, 1000, 4, 3) * n / 4 + 10;
        let mut position = 0;
        let mut settled = 0;
        while settled < n && budget.spend(move_work) {
            let margins = self.margins(order[position]);
            let mut best_gain = 0;
            let mut best_place = position;
            let mut gain = 0;
            for (place, &other) in order[..position].iter().enumerate().rev() {
                gain += margins[other as usize];
                if gain > best_gain {
                    best_gain = gain;
                    best_place = place;
                }
            }
            gain = 0;
            for (place, &other) in order.iter().enumerate().skip(position + 1) {
                gain -= margins[other as usize];
                if gain > best_gain {
                    best_gain = gain;
                    best_place = place;
                }
            }
            move_item(order, position, best_place);
            settled = if best_gain > 0 { 0 } else { settled + 1 };
            position = if position + 1 == n { 0 } else { position + 1 };
        }
        let cost = self.block.cost(&ranks_of(order));
        if cost < self.best_cost {
            (self.best, self.best_cost) = (order.to_vec(), cost);
        }
        cost
    }
}

pub(super) fn move_item(order: &mut [u32], from: usize, to: usize) {
    let item = order[from];
    if to < from {
        order.copy_within(to..from, to + 1);
    } else if to > from {
        order.copy_within(from + 1..=to, from);
    }
    order[to] = item;
}

/// The items from the highest score to the lowest, the earlier first among equals.
pub(super) fn order_by_score(scores: &[f64]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..scores.len() as u32).collect();
    order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    order
}

pub(super) fn ranks_of(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, &item) in (0..).zip(order) {
        ranks[item as usize] = rank;
    }
    ranks
}
