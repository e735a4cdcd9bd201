//! Simulated annealing with a population, for blocks that are too hard to solve exactly.
//!
//! A move takes one item out and draws its new place from the Boltzmann distribution over all
//! places, which costs little more than finding the best one. Runs from a high temperature fill the
//! population. After that, each run starts at a moderate temperature from a crossover of two
//! members, because a single run fixes the pairs with large margins early and cannot repair them
//! later. A population that stops improving is replaced by a new one.

use fastrand::Rng;

use super::orders::{Orders, move_item, ranks_of};
use crate::decode::budget::Budget;

/// Large enough to be diverse, and small enough to fill within the default budget.
const POPULATION: usize = 16;
/// The runs that fill the population double in length, so that a small budget still finishes some.
const FIRST_SWEEPS: usize = 8;
/// They stop growing here, so that most of a long budget is left for crosses.
const MOST_SWEEPS: usize = 500;
/// A child only has to repair where its parents were joined, so it needs far fewer sweeps.
const CHILD_SWEEPS: usize = 60;
/// Children in a row that may fail to beat the best member: several tries for each member.
const PATIENCE: usize = 120;
/// Temperatures, in units of the mean margin. A child starts where pairs of ordinary margin can
/// flip, but not those of large margin. Every run ends at nearly greedy descent.
const WARM: f64 = 2.0;
const COLD: f64 = 0.1;
/// Places this many temperatures worse than the best are never drawn. Their odds are below 1 in
/// 1,000, and skipping them saves most of the exponentials.
const CUTOFF: f64 = 7.0;

pub(super) struct Annealer {
    order: Vec<u32>,
    /// Local optima, with their costs.
    population: Vec<(i64, Vec<u32>)>,
    rng: Rng,
    mean_margin: f64,
    hottest: f64,
    idle_children: usize,
    /// The present run's first temperature.
    start: f64,
    sweep: usize,
    n_sweeps: usize,
    costs: Vec<i64>,
    candidates: Vec<(usize, f32)>,
}

impl Annealer {
    pub(super) fn new(orders: &Orders) -> Self {
        let n = orders.block.n;
        let margins = (0..n as u32).flat_map(|item| orders.margins(item));
        let sizes = margins.filter(|&&margin| margin != 0).map(|margin| margin.abs() as f64);
        let add = |[count, total, squares]: [f64; 3], x| [count + 1.0, total + x, squares + x * x];
        let [count, total, squares] = sizes.fold([0.0; 3], add);
        Self {
            order: orders.best.clone(),
            population: Vec::new(),
            rng: Rng::with_seed(0),
            mean_margin: total / count,
            // Hot enough that even pairs with large margins can flip.
            hottest: squares / total,
            idle_children: 0,
            start: squares / total,
            sweep: 0,
            n_sweeps: FIRST_SWEEPS,
            costs: vec![0; n],
            candidates: Vec::new(),
        }
    }

    fn move_work(&self) -> usize {
        2 * self.order.len() + 80
    }

    /// The work of the shortest run, below which annealing is not worth starting.
    pub(super) fn least_work(&self) -> u64 {
        (FIRST_SWEEPS * self.order.len() * self.move_work()) as u64
    }

    /// Moves about every item once, and offers the order to `orders` at the end of a run.
    pub(super) fn advance(&mut self, orders: &mut Orders, budget: &mut Budget) {
        let progress = self.sweep as f64 / self.n_sweeps as f64;
        let temperature = self.start * (COLD * self.mean_margin / self.start).powf(progress);
        for position in 0..self.order.len() {
            let place = self.draw_place(orders, position, temperature);
            move_item(&mut self.order, position, place);
            if !budget.spend(self.move_work()) {
                return;
            }
        }
        self.sweep = (self.sweep + 1) % self.n_sweeps;
        if self.sweep > 0 {
            return;
        }
        let cost = orders.descend(&mut self.order, budget);
        let is_best = self.population.iter().all(|member| cost < member.0);
        self.idle_children = if is_best { 0 } else { self.idle_children + 1 };
        self.admit(cost);
        if self.idle_children > PATIENCE {
            self.population.clear();
            self.start = self.hottest;
            self.n_sweeps = MOST_SWEEPS;
        } else if self.population.len() < POPULATION {
            self.n_sweeps = MOST_SWEEPS.min(2 * self.n_sweeps);
        } else {
            self.cross();
            self.start = WARM * self.mean_margin;
            self.n_sweeps = CHILD_SWEEPS;
        }
    }

    /// Lets the present order replace the nearest member that is worse, which keeps them diverse.
    fn admit(&mut self, cost: i64) {
        if self.population.len() < POPULATION {
            self.population.push((cost, self.order.clone()));
        } else if self.population.iter().all(|member| member.0 != cost) {
            let ranks = ranks_of(&self.order);
            let shift = |(rank, &item): (u32, &u32)| ranks[item as usize].abs_diff(rank);
            let distance = |order: &[u32]| (0..).zip(order).map(shift).sum::<u32>();
            let worse = self.population.iter_mut().filter(|member| member.0 > cost);
            if let Some(member) = worse.min_by_key(|member| distance(&member.1)) {
                *member = (cost, self.order.clone());
            }
        }
    }

    /// Takes one member's order, with a random half of the items ordered as in another.
    fn cross(&mut self) {
        let first = self.rng.usize(0..POPULATION);
        let second = (first + self.rng.usize(1..POPULATION)) % POPULATION;
        self.order.clone_from(&self.population[first].1);
        let chosen: Vec<bool> = self.order.iter().map(|_| self.rng.bool()).collect();
        let slots = self.order.iter_mut().filter(|item| chosen[**item as usize]);
        let items = self.population[second].1.iter().filter(|&&item| chosen[item as usize]);
        slots.zip(items).for_each(|(slot, &item)| *slot = item);
    }

    fn draw_place(&mut self, orders: &Orders, position: usize, temperature: f64) -> usize {
        let margins = orders.margins(self.order[position]);
        let mut cost = 0;
        let mut least = 0;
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
