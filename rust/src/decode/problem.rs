//! One ordering problem: split it into components, solve each within the budget, and join them.

use super::block::{Block, Outcome, TOLERANCE};
use super::budget::Budget;
use super::settings::{Engine, Layout, Settings, Solution};
use super::split::Splitter;
use super::{kemeny, overflow_guard, weak_order};
use crate::memory::{refill, tabulate, tabulated};
use crate::{Result, Runner};

/// One problem's preferences.
#[derive(Default)]
struct Problem {
    k: usize,
    ties: bool,
    preferences: Vec<f64>,
}

impl Problem {
    fn load(&mut self, values: &[f64], layout: Layout, factor: f64, runner: &Runner) -> Result<()> {
        let k = self.k;
        tabulate(&mut self.preferences, k * k, |_| 0.0, runner)?;
        runner.for_pairs(k, |i, j| {
            let both_ways = match layout {
                Layout::Matrix => [values[i * k + j], values[j * k + i]],
                Layout::OffDiagonal => [values[i * (k - 1) + j - 1], values[j * (k - 1) + i]],
                Layout::Margins => {
                    let margin = values[i * k + j - (i + 1) * (i + 2) / 2];
                    [margin.max(0.0), (-margin).max(0.0)]
                }
            };
            [self.preferences[i * k + j], self.preferences[j * k + i]] =
                both_ways.map(|value| value * factor);
        })
    }

    /// The regrets of i before j, of j before i, and of a tie.
    #[inline(always)]
    fn regrets(&self, i: usize, j: usize) -> [f64; 3] {
        let (forward, backward) =
            (self.preferences[j * self.k + i], self.preferences[i * self.k + j]);
        let tie = if self.ties { 0.0 } else { f64::INFINITY };
        let least = forward.min(backward).min(tie);
        [forward - least, backward - least, tie - least]
    }

    /// Solves one component, whose ranks and gap are then in input units.
    fn solve_component(
        &self,
        items: &[usize],
        settings: &Settings,
        budget: &mut Budget,
    ) -> Result<Part> {
        let (n, runner) = (items.len(), budget.runner);
        let mut regrets = tabulated(n * n * (1 + usize::from(self.ties)), |_| 0.0, runner)?;
        runner.for_pairs(n, |a, b| {
            let tie;
            [regrets[a * n + b], regrets[b * n + a], tie] = self.regrets(items[a], items[b]);
            if self.ties {
                (regrets[(n + a) * n + b], regrets[(n + b) * n + a]) = (tie, tie);
            }
        })?;
        loop {
            let block = Block::new(n, &regrets, runner)?;
            let outcome = match settings.engine {
                Engine::WeakOrder => weak_order::solve(&block, budget)?,
                engine => kemeny::solve(&block, engine, settings.backend, budget)?,
            };
            if !outcome.is_proved() {
                return Ok(Part::new(&block, outcome));
            }
            // A few huge regrets, such as hard constraints, would blur all the others. No optimum
            // pays one that exceeds a known cost, so they can be capped and the rest resolved.
            let cap = 2.0 * self.regret_of(items, &outcome.ranks, runner)?;
            let is_blurred = cap > 0.0 && regrets.iter().any(|&regret| regret > 1e3 * cap);
            if !is_blurred {
                return Ok(Part::new(&block, outcome));
            }
            regrets.iter_mut().for_each(|regret| *regret = regret.min(cap));
        }
    }

    fn regret_of(&self, items: &[usize], ranks: &[u32], runner: &Runner) -> Result<f64> {
        let mut total = 0.0;
        runner.for_pairs(items.len(), |a, b| {
            let choice = usize::from(ranks[a] >= ranks[b]) + usize::from(ranks[a] == ranks[b]);
            total += self.regrets(items[a], items[b])[choice];
        })?;
        Ok(total)
    }

    fn cost(&self, ranks: &[i64]) -> f64 {
        let lines = self.preferences.chunks(self.k).zip(ranks);
        let line_cost = |(line, rank): (&[f64], &i64)| {
            let paid = line.iter().zip(ranks);
            paid.fold(0.0, |sum, (weight, other)| sum + weight * f64::from(other < rank))
        };
        lines.map(line_cost).sum()
    }
}

/// A component's ranking, with its regret and a lower bound in input units.
struct Part {
    ranks: Vec<u32>,
    regret: f64,
    bound: f64,
    proved: bool,
}

impl Part {
    fn new(block: &Block, outcome: Outcome) -> Self {
        let safe_bound = outcome.bound * (1.0 - TOLERANCE) - 2.0 * block.rounding;
        Self {
            regret: outcome.cost as f64 * block.unit,
            bound: safe_bound * block.unit,
            proved: outcome.is_proved(),
            ranks: outcome.ranks,
        }
    }

    fn improve(&mut self, other: Self) {
        let bound = self.bound.max(other.bound);
        if other.proved || other.regret < self.regret {
            *self = other;
        }
        self.bound = bound;
    }
}

#[derive(Default)]
pub(super) struct Solver {
    problem: Problem,
    splitter: Splitter,
    /// The last solution's dense positions, from 1.
    pub ranks: Vec<i64>,
}

impl Solver {
    pub(super) fn solve(
        &mut self,
        values: &[f64],
        k: usize,
        settings: &Settings,
        budget: &mut Budget,
    ) -> Result<Solution> {
        let factor = overflow_guard(values);
        (self.problem.k, self.problem.ties) = (k, settings.engine == Engine::WeakOrder);
        self.problem.load(values, settings.layout, factor, budget.runner)?;
        let problem = &self.problem;
        // There is an arc from i to j wherever putting j first has a regret.
        let arcs = |i, j| {
            let [forward, backward, _] = problem.regrets(i, j);
            [backward > 0.0, forward > 0.0]
        };
        self.splitter.split(k, arcs, budget.runner)?;
        let Splitter { items, ends, .. } = &self.splitter;
        let starts = std::iter::once(&0).chain(ends);
        let components = starts.zip(ends).map(|(&start, &end)| &items[start..end]);

        // Small components go first, and leave what they do not need to the large ones.
        let mut tasks: Vec<(&[usize], Option<Part>)> = (components.clone())
            .filter(|items| items.len() > 1)
            .map(|items| (items, None))
            .collect();
        for _pass in 0..tasks.len().min(2) {
            let mut open: Vec<_> = tasks.iter_mut().collect();
            open.retain(|(_, part)| part.as_ref().is_none_or(|p| !p.proved && !budget.is_over()));
            open.sort_by_key(|(items, _)| items.len());
            for (turns, (items, part)) in (1..=open.len()).rev().zip(open) {
                let solve = |share: &mut Budget| problem.solve_component(items, settings, share);
                let found = budget.with_share(turns, solve)?;
                match part {
                    Some(part) => part.improve(found),
                    None => *part = Some(found),
                }
            }
        }

        refill(&mut self.ranks, k, 0)?;
        let mut parts = tasks.into_iter().filter_map(|(_, part)| part);
        let (mut first, mut gap, mut optimal) = (1, 0.0, true);
        for items in components {
            let part = if items.len() > 1 { parts.next() } else { None };
            let ranks = part.as_ref().map_or(&[0][..], |part| &part.ranks);
            for (&item, &rank) in items.iter().zip(ranks) {
                self.ranks[item] = first + i64::from(rank);
            }
            first += 1 + ranks.iter().max().map_or(0, |&rank| i64::from(rank));
            if let Some(part) = part.filter(|part| !part.proved) {
                gap += (part.regret - part.bound).max(0.0);
                optimal = false;
            }
        }
        let cost = problem.cost(&self.ranks);
        Ok(Solution { cost: cost / factor, lower_bound: (cost - gap) / factor, optimal })
    }
}
