//! Simulated annealing, in runs of growing length, for blocks that cannot be proved.
//!
//! A move takes one item out and draws its new place from the Boltzmann distribution over all
//! places, which costs little more than finding the best one.

use fastrand::Rng;

use super::orders::{Orders, move_item};
use crate::decode::budget::Budget;

const FIRST_SWEEPS: usize = 8;
/// Runs stop growing at about this much work, so that little is lost when the budget ends one.
const LONGEST_RUN: usize = 1_000_000_000;
/// Places this many temperatures worse than the best are never drawn.
const CUTOFF: f64 = 7.0;

pub(super) struct Annealer {
    order: Vec<u32>,
    rng: Rng,
    /// The size of a typical margin.
    scale: f64,
    sweep: usize,
    n_sweeps: usize,
    costs: Vec<i64>,
    candidates: Vec<(usize, f32)>,
}

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

impl Annealer {
    pub(super) fn new(orders: &Orders) -> Self {
        let n = orders.block.n;
        let margins = (0..n as u32).flat_map(|item| orders.margins(item));
        let (count, total) = margins.fold((0, 0), |(count, total), margin| {
            (count + i64::from(*margin != 0), total + margin.abs())
        });
        Self {
            order: orders.best.clone(),
            rng: Rng::with_seed(0),
            scale: total as f64 / count as f64,
            sweep: 0,
            n_sweeps: FIRST_SWEEPS,
            costs: vec![0; n],
            candidates: Vec::new(),
        }
    }

    fn sweep_work(&self) -> usize {
        self.order.len() * (2 * self.order.len() + 80)
    }

    /// The work of the shortest run, below which annealing is not worth starting.
    pub(super) fn least_work(&self) -> u64 {
        (FIRST_SWEEPS * self.sweep_work()) as u64
    }

    /// Moves about every item once, and offers the order to `orders` at the end of a run.
    pub(super) fn advance(&mut self, orders: &mut Orders, budget: &mut Budget) {
        let n = self.order.len();
        let (hot, cold) = (knob("HOT", 3.0), knob("COLD", 0.1));
        let progress = self.sweep as f64 / self.n_sweeps as f64;
        let temperature = self.scale * hot * (cold / hot).powf(progress);
        for position in 0..n {
            let place = self.draw_place(orders, position, temperature);
            move_item(&mut self.order, position, place);
            if !budget.spend(self.sweep_work() / n) {
                return;
            }
        }
        self.sweep += 1;
        if self.sweep == self.n_sweeps {
            orders.descend_from(self.order.clone(), budget);
            let longest =
                (knob("LONG", LONGEST_RUN as f64) as usize / self.sweep_work()).max(FIRST_SWEEPS);
            (self.sweep, self.n_sweeps) = (0, longest.min(2 * self.n_sweeps));
        }
    }

    fn draw_place(&mut self, orders: &Orders, position: usize, temperature: f64) -> usize {
        let margins = orders.margins(self.order[position]);
        let (mut cost, mut least) = (0, 0);
        self.costs[0] = 0;
        let mut pass = |others: &[u32], slots: &mut [i64]| {
            for (&other, slot) in others.iter().zip(slots) {
                cost += margins[other as usize];
                *slot = cost;
                least = least.min(cost);
            }
        };
        pass(&self.order[..position], &mut self.costs[1..]);
        pass(&self.order[position + 1..], &mut self.costs[position + 1..]);

        let limit = least + (CUTOFF * temperature) as i64;
        let coldness = 1.0 / temperature as f32;
        let mut total = 0.0;
        self.candidates.clear();
        for (place, &cost) in self.costs.iter().enumerate() {
            if cost <= limit {
                total += ((least - cost) as f32 * coldness).exp();
                self.candidates.push((place, total));
            }
        }
        let draw = self.rng.f32() * total;
        let chosen = self.candidates.iter().find(|(_, below)| *below >= draw);
        chosen.map_or(position, |&(place, _)| place)
    }
}
