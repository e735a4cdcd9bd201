//! One ordering problem: split it into components, solve each within the budget, and join them.

use super::budget::Budget;
use super::component::{Component, Part};
use super::overflow_guard;
use super::settings::{Engine, Layout, Settings, Solution};
use super::split::Splitter;
use crate::checks::all_finite;
use crate::error::ensure;
use crate::memory::{refill, tabulate, tabulated};
use crate::ranking::n_pairs;
use crate::simd::lesser;
use crate::{Result, Runner};

/// One problem's preferences.
#[derive(Default)]
struct Problem {
    k: usize,
    ties: bool,
    preferences: Vec<f64>,
}

impl Problem {
    /// Returns the factor by which the values were scaled.
    fn load(&mut self, values: &[f64], layout: Layout, runner: &Runner) -> Result<f64> {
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
            [self.preferences[i * k + j], self.preferences[j * k + i]] = both_ways;
        })?;
        // Checked again on this copy, since another thread may be changing the caller's array.
        ensure!(all_finite(&self.preferences), "a problem holds NaN or infinity");
        let factor = overflow_guard(&self.preferences);
        if factor != 1.0 {
            self.preferences.iter_mut().for_each(|value| *value *= factor);
        }
        Ok(factor)
    }

    /// The regrets of i before j, of j before i, and of a tie.
    #[inline(always)]
    fn regrets(&self, i: usize, j: usize) -> [f64; 3] {
        let forward = self.preferences[j * self.k + i];
        let backward = self.preferences[i * self.k + j];
        let tie = if self.ties { 0.0 } else { f64::INFINITY };
        let least = forward.min(backward).min(tie);
        [forward - least, backward - least, tie - least]
    }

    /// The sum of each pair's least cost, less a bound on the rounding error of that sum.
    fn floor(&self, runner: &Runner) -> Result<f64> {
        let mut total = 0.0;
        let mut size = 0.0;
        runner.for_pairs(self.k, |i, j| {
            let least = self.preferences[j * self.k + i].min(self.preferences[i * self.k + j]);
            let least = if self.ties { least.min(0.0) } else { least };
            total += least;
            size += least.abs();
        })?;
        Ok(total - size * f64::EPSILON * n_pairs(self.k) as f64)
    }

    fn component(&self, items: &[usize], runner: &Runner) -> Result<Component> {
        let n = items.len();
        let mut finest = f64::INFINITY;
        let mut regrets = tabulated(n * n * (1 + usize::from(self.ties)), |_| 0.0, runner)?;
        runner.for_pairs(n, |a, b| {
            let [forward, backward, tie] = self.regrets(items[a], items[b]);
            (regrets[a * n + b], regrets[b * n + a]) = (forward, backward);
            if self.ties {
                (regrets[(n + a) * n + b], regrets[(n + b) * n + a]) = (tie, tie);
            }
            // A margin in the last bits of its two weights is only rounding error.
            let margin = (forward - backward).abs();
            let is_real = margin > 1e-14 * self.preferences[items[a] * self.k + items[b]].abs();
            finest = lesser(if is_real { margin } else { f64::INFINITY }, finest);
        })?;
        Ok(Component { n, regrets, finest })
    }

    fn cost(&self, ranks: &[i64]) -> f64 {
        if self.preferences.iter().fold(false, |any, &weight| any | (weight < 0.0)) {
            return self.signed_cost(ranks);
        }
        let lines = self.preferences.chunks(self.k).zip(ranks);
        let line_cost = |(line, rank): (&[f64], &i64)| {
            let paid = line.iter().zip(ranks);
            paid.fold(0.0, |sum, (weight, other)| sum + weight * f64::from(other < rank))
        };
        lines.map(line_cost).sum()
    }

    /// Summed with its rounding errors (Knuth's two-sum), since huge weights of both signs cancel.
    fn signed_cost(&self, ranks: &[i64]) -> f64 {
        let mut total = 0.0;
        let mut lost = 0.0;
        for (line, rank) in self.preferences.chunks(self.k).zip(ranks) {
            for (weight, other) in line.iter().zip(ranks) {
                let paid = weight * f64::from(other < rank);
                let sum = total + paid;
                let added = sum - total;
                lost += (total - (sum - added)) + (paid - added);
                total = sum;
            }
        }
        total + lost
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
        self.problem.k = k;
        self.problem.ties = settings.engine == Engine::WeakOrder;
        let factor = self.problem.load(values, settings.layout, budget.runner)?;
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
                let component = problem.component(items, budget.runner)?;
                let found = budget.with_share(turns, |share| component.solve(settings, share))?;
                match part {
                    Some(part) => part.improve(found),
                    None => *part = Some(found),
                }
            }
        }

        refill(&mut self.ranks, k, 0)?;
        let mut parts = tasks.into_iter().filter_map(|(_, part)| part);
        let mut first = 1;
        let mut bound = 0.0;
        let mut optimal = true;
        let mut is_tight = true;
        for items in components {
            let part = if items.len() > 1 { parts.next() } else { None };
            let ranks = part.as_ref().map_or(&[0][..], |part| &part.ranks);
            for (&item, &rank) in items.iter().zip(ranks) {
                self.ranks[item] = first + i64::from(rank);
            }
            first += 1 + ranks.iter().max().map_or(0, |&rank| i64::from(rank));
            if let Some(part) = part {
                bound += part.bound;
                optimal &= part.proved;
                is_tight &= part.proved && !part.is_blurred;
            }
        }
        // Sum the bound from its parts, since subtracting a gap from a huge cost would lose
        // precision.
        let cost = problem.cost(&self.ranks);
        let bound = if is_tight { cost } else { cost.min(problem.floor(budget.runner)? + bound) };
        Ok(Solution { cost: cost / factor, lower_bound: bound / factor, optimal })
    }
}
