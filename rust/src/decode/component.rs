//! Solves one strongly connected component, whatever the spread of its regrets.

use super::block::{Block, TOLERANCE};
use super::budget::Budget;
use super::settings::{Engine, Settings};
use super::{kemeny, tiers, weak_order};
use crate::memory::tabulated;
use crate::{Result, Runner};

pub(super) struct Component {
    pub n: usize,
    /// In input units, laid out as in a [`Block`].
    pub regrets: Vec<f64>,
    /// The smallest margin between two items that is not rounding error.
    pub finest: f64,
}

/// A component's ranking, with its regret and a lower bound in input units.
pub(super) struct Part {
    pub ranks: Vec<u32>,
    regret: f64,
    pub bound: f64,
    pub proved: bool,
    /// Whether the proof's resolution was coarser than the smallest margin.
    pub is_blurred: bool,
}

impl Part {
    pub(super) fn improve(&mut self, other: Self) {
        let bound = self.bound.max(other.bound);
        if other.proved || other.regret < self.regret {
            *self = other;
        }
        self.bound = bound;
    }
}

impl Component {
    pub(super) fn solve(&self, settings: &Settings, budget: &mut Budget) -> Result<Part> {
        let runner = budget.runner;
        let mut best = None::<Part>;
        // A gap with fewer small regrets than this below it may be chance, and hardly affects the
        // search.
        for gap in tiers::gaps(&self.regrets, self.n / 2, runner)? {
            let shrunk = match gap.compressed(&self.regrets, runner)? {
                Some(shrunk) => shrunk,
                None => gap.capped(&self.regrets, runner)?,
            };
            let mut part = self.search(&shrunk.regrets, settings, budget)?;
            let is_faithful = part.regret < shrunk.faithful_below;
            part.regret = self.regret_of(&self.regrets, &part.ranks, runner)?;
            part.proved &= is_faithful;
            let part = better(best.take(), part);
            if is_faithful || budget.is_over() {
                return Ok(part);
            }
            best = Some(part);
        }
        Ok(better(best, self.search(&self.regrets, settings, budget)?))
    }

    fn search(&self, regrets: &[f64], settings: &Settings, budget: &mut Budget) -> Result<Part> {
        let runner = budget.runner;
        let block = Block::new(self.n, regrets, runner)?;
        let outcome = match settings.engine {
            Engine::WeakOrder => weak_order::solve(&block, budget)?,
            engine => kemeny::solve(&block, engine, settings.backend, budget)?,
        };
        let safe_bound = outcome.bound * (1.0 - TOLERANCE) - block.resolution;
        let mut part = Part {
            regret: self.regret_of(regrets, &outcome.ranks, runner)?,
            bound: safe_bound.max(0.0) * block.unit,
            proved: outcome.is_proved(),
            is_blurred: block.resolution * block.unit > 0.5 * self.finest,
            ranks: outcome.ranks,
        };
        part.is_blurred &= part.regret > 0.0;
        drop(block);
        // Regrets may also spread widely with no gap. No optimum pays one that exceeds a known
        // cost, so those can be capped and the rest resolved more finely.
        let cap = 2.0 * part.regret;
        if part.proved && cap > 0.0 && regrets.iter().any(|&regret| regret > 1e3 * cap) {
            let capped = tabulated(regrets.len(), |at| regrets[at].min(cap), runner)?;
            part.proved = false;
            part.improve(self.search(&capped, settings, budget)?);
        }
        Ok(part)
    }

    fn regret_of(&self, regrets: &[f64], ranks: &[u32], runner: &Runner) -> Result<f64> {
        let n = self.n;
        let mut total = 0.0;
        runner.for_pairs(n, |a, b| {
            let cells = [a * n + b, b * n + a, (n + a) * n + b];
            let choice = usize::from(ranks[a] >= ranks[b]) + usize::from(ranks[a] == ranks[b]);
            total += regrets[cells[choice]];
        })?;
        Ok(total)
    }
}

fn better(earlier: Option<Part>, later: Part) -> Part {
    let Some(mut part) = earlier else { return later };
    part.improve(later);
    part
}
