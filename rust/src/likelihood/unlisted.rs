//! Merges the items that a top-k list leaves out into one entry, in time linear in the list.
//!
//! Their worth is the total less the listed, but that subtraction loses precision when a listed
//! item dominates. So the items are sorted by worth, and the sum starts at the *leader*, the best
//! item that the row leaves out. It is then at most K times the result.

use super::row::{Row, log_add};
use crate::memory::{filled, tabulated};
use crate::{Result, Runner};

pub(super) struct Unlisted<'a> {
    scores: &'a [f64],
    /// The items by falling score, and each item's position in that order.
    order: Vec<u32>,
    positions: Vec<u32>,
    /// The total worth from each position on, divided by the worth at that position.
    tails: Vec<f64>,
}

/// What one row leaves out.
pub(super) struct Rest<'a> {
    all: &'a Unlisted<'a>,
    leader: usize,
    /// Their total worth, divided by the leader's.
    worth: f64,
}

impl<'a> Unlisted<'a> {
    pub(super) fn new(scores: &'a [f64], runner: &Runner) -> Result<Self> {
        let k = scores.len();
        let mut order = tabulated(k, |item| item as u32, runner)?;
        order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        let mut positions = filled(k, 0)?;
        let mut tails = filled(k, 0.0)?;
        let mut log_tail = f64::NEG_INFINITY;
        for (position, &item) in order.iter().enumerate().rev() {
            runner.check_at(position)?;
            log_tail = log_add(log_tail, scores[item as usize]);
            tails[position] = (log_tail - scores[item as usize]).exp();
            positions[item as usize] = position as u32;
        }
        Ok(Self { scores, order, positions, tails })
    }

    fn score_at(&self, position: usize) -> f64 {
        self.scores[self.order[position] as usize]
    }

    /// The listed items that come after the leader, each with its worth divided by the leader's.
    fn after(&self, leader: usize, items: &[u32]) -> impl Iterator<Item = (usize, f64)> {
        let later =
            items.iter().filter(move |&&item| self.positions[item as usize] as usize > leader);
        later.map(move |&i| (i as usize, (self.scores[i as usize] - self.score_at(leader)).exp()))
    }

    /// Adds what the row leaves out, if anything, as its last entry.
    pub(super) fn of_row(&'a self, items: &[u32], row: &mut Row) -> Option<Rest<'a>> {
        if items.len() >= self.order.len() {
            return None;
        }
        // The leader is among the first len + 1 positions. The derivatives serve as scratch space
        // to find it.
        for &item in items {
            if let Some(mark) = row.derivatives.get_mut(self.positions[item as usize] as usize) {
                mark[0] = 1.0;
            }
        }
        let leader = row.derivatives.iter().take_while(|mark| mark[0] > 0.0).count();
        row.derivatives.fill([0.0; 2]);
        let listed: f64 = self.after(leader, items).map(|(_, worth)| worth).sum();
        let worth = (self.tails[leader] - listed).max(1.0);
        row.push(self.score_at(leader) + worth.ln());
        Some(Rest { all: self, leader, worth })
    }

    /// Distributes the gradient at each position over the items from there on, in proportion to
    /// their worths.
    pub(super) fn spread(&self, pulls: &[f64], sums: &mut [[f64; 2]]) {
        let mut pull = 0.0;
        let mut previous = self.score_at(0);
        for (&item, starting) in self.order.iter().zip(pulls) {
            let score = self.scores[item as usize];
            let [gradient, curvature] = &mut sums[item as usize];
            (pull, previous) = (pull * (score - previous).exp() + starting, score);
            // An item with a small share p has the curvature p(1 − p) ≈ p.
            (*gradient, *curvature) = (*gradient + pull, (*curvature - pull).max(0.0));
        }
    }
}

impl Rest<'_> {
    /// Records the gradient by the unlisted items' log worth, and subtracts the part that `spread`
    /// will wrongly give to the listed items.
    pub(super) fn pull(
        &self,
        gradient: f64,
        items: &[u32],
        sums: &mut [[f64; 2]],
        pulls: &mut [f64],
    ) {
        let on_leader = gradient / self.worth;
        pulls[self.leader] += on_leader;
        for (item, worth) in self.all.after(self.leader, items) {
            sums[item] = [sums[item][0] - on_leader * worth, sums[item][1] + on_leader * worth];
        }
    }
}
