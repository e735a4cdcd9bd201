//! Depth-first branch and bound on pairs, advanced one round at a time.
//!
//! A node fixes some pairs, and all that follow from them by transitivity. Each round raises its
//! bound. If that reaches the cost of the best order found, less the least possible gain, the node is
//! pruned. If it stalls, the node is split on one free pair: the likelier side is entered at once,
//! and the other waits. Both start from the parent's multipliers, so a child needs few rounds.
//!
//! Bounds only rise on the way down. So the oldest waiting node has the least of all open bounds,
//! and that is the bound to report if the budget ends.

use super::orders::{Orders, order_by_score};
use super::relaxation::{Relaxation, State};
use super::separation::Separator;
use crate::decode::block::Block;
use crate::decode::budget::Budget;
use crate::memory::reserve;
use crate::simd::Backend;
use crate::{Result, Runner};

/// Rounds over which the root's progress is judged. It is uneven while the list of triples grows.
const ROOT_WINDOW: usize = 12;
/// A node is split if this many more rounds, at the present gain, would not prune it. Splitting
/// costs at least two rounds for each child. The root is given ten times as long, as every node
/// inherits what it gains.
const FORESIGHT: f64 = 2.5;
const ROOT_FORESIGHT: f64 = 25.0;
/// With this many nodes waiting, and a gap of this many mean margins, tens of thousands of nodes or
/// more are likely left. A wrong guess costs only time, since the exact search keeps a share of the
/// budget.
const HOPELESS_DEPTH: usize = 16;
const HOPELESS_MARGINS: f64 = 15.0;
/// Memory for the states of waiting nodes. Past it, a node starts from the multipliers at hand.
const SAVED_BYTES: usize = 64 << 20;

/// A node that waits its turn: its parent, with `first` fixed before `second`.
struct Waiting {
    first: usize,
    second: usize,
    trail_len: usize,
    bound: f64,
    state: Option<State>,
}

pub(super) struct Search {
    lp: Relaxation,
    separator: Separator,
    backend: Backend,
    /// The fixed pairs, oldest first.
    trail: Vec<(u16, u16)>,
    waiting: Vec<Waiting>,
    saved_bytes: usize,
    /// The present node's best bound, which is infinite once the search is finished.
    bound: f64,
    /// Its own best bound after each of its rounds.
    history: Vec<f64>,
}

impl Search {
    pub(super) fn new(block: &Block, backend: Backend, runner: &Runner) -> Result<Self> {
        Ok(Self {
            lp: Relaxation::new(block, runner)?,
            separator: Separator::new(block.n, runner)?,
            backend,
            trail: Vec::new(),
            waiting: Vec::new(),
            saved_bytes: 0,
            bound: 0.0,
            history: Vec::new(),
        })
    }

    pub(super) fn is_finished(&self) -> bool {
        self.bound == f64::INFINITY
    }

    /// A bound on every order that is better than the best one found.
    pub(super) fn lower_bound(&self) -> f64 {
        self.waiting.first().map_or(self.bound, |node| node.bound)
    }

    /// Whether the search is so deep, and its gap so wide, that it will not end in any useful time.
    pub(super) fn is_hopeless(&self, best_cost: i64) -> bool {
        let gap = best_cost as f64 - self.lower_bound();
        self.waiting.len() > HOPELESS_DEPTH && gap > HOPELESS_MARGINS * self.lp.mean_margin
    }

    /// One round at the present node, after which it is pruned, split or kept for another.
    pub(super) fn advance(&mut self, orders: &mut Orders, budget: &mut Budget) -> Result<()> {
        let gap = |orders: &Orders, bound: f64| orders.block.target(orders.best_cost) - bound;
        if gap(orders, self.bound) > 0.0 {
            self.lp.adapt(gap(orders, self.bound));
            self.lp.drop_idle_triples();
            let bound = self.backend.vectorize(
                #[inline(always)]
                || {
                    self.separator.add_triples(&mut self.lp, budget)?;
                    self.lp.ascend(budget)
                },
            )?;
            self.bound = self.bound.max(bound);
            let own_best = self.history.last().map_or(bound, |best| best.max(bound));
            self.history.push(own_best);
        }
        if budget.is_over() {
            return Ok(());
        }
        let stalled = self.has_stalled(gap(orders, self.bound));
        // Round the fractional solution to an order. At the root it changes slowly, so do it every
        // fourth round.
        let rounds_at_root = self.trail.is_empty() && self.history.len().is_multiple_of(4);
        if gap(orders, self.bound) > 0.0 && (stalled || rounds_at_root) {
            orders.descend(&mut order_by_score(&self.lp.scores()), budget);
        }
        if gap(orders, self.bound) <= 0.0 {
            self.backtrack()
        } else if stalled && !budget.is_over() {
            budget.spend(4 * self.lp.n * self.lp.n);
            self.branch()
        } else {
            Ok(())
        }
    }

    fn has_stalled(&self, gap: f64) -> bool {
        let (window, foresight) = match self.trail.is_empty() {
            true => (ROOT_WINDOW, ROOT_FORESIGHT),
            false => (1, FORESIGHT),
        };
        let Some(start) = self.history.len().checked_sub(window + 1) else {
            return false;
        };
        let gain = (self.history[start + window] - self.history[start]) / window as f64;
        foresight * gain < gap
    }

    fn branch(&mut self) -> Result<()> {
        // With every pair fixed, the one order left has just been tried.
        let Some((first, second)) = self.lp.branching_pair() else {
            return self.backtrack();
        };
        let has_room = self.saved_bytes + self.lp.state.bytes() <= SAVED_BYTES;
        let state = has_room.then(|| self.lp.state.try_clone()).transpose()?;
        self.saved_bytes += state.as_ref().map_or(0, State::bytes);
        reserve(&mut self.waiting, 1)?;
        self.waiting.push(Waiting {
            first: second,
            second: first,
            trail_len: self.trail.len(),
            bound: self.bound,
            state,
        });
        self.enter(first, second)
    }

    fn backtrack(&mut self) -> Result<()> {
        let Some(node) = self.waiting.pop() else {
            self.bound = f64::INFINITY;
            return Ok(());
        };
        for (i, j) in self.trail.drain(node.trail_len..) {
            let i = usize::from(i);
            let j = usize::from(j);
            let n = self.lp.n;
            (self.lp.fixed[i * n + j], self.lp.fixed[j * n + i]) = (0, 0);
        }
        if let Some(state) = node.state {
            self.saved_bytes -= state.bytes();
            self.lp.state = state;
        }
        self.bound = node.bound;
        self.enter(node.first, node.second)
    }

    /// Starts the node that fixes `first` before `second`, and all that follows by transitivity.
    fn enter(&mut self, first: usize, second: usize) -> Result<()> {
        let n = self.lp.n;
        let fixed = &mut self.lp.fixed;
        let with_side = |item: usize, side: i8| -> Vec<usize> {
            let on_side = |&other: &usize| other == item || fixed[item * n + other] == side;
            (0..n).filter(on_side).collect()
        };
        let ahead = with_side(first, -1);
        let behind = with_side(second, 1);
        reserve(&mut self.trail, ahead.len() * behind.len())?;
        for &i in &ahead {
            for &j in &behind {
                if fixed[i * n + j] == 0 {
                    (fixed[i * n + j], fixed[j * n + i]) = (1, -1);
                    self.lp.state.centre[i.min(j) * n + i.max(j)] = f64::from(i < j);
                    self.trail.push((i as u16, j as u16));
                }
            }
        }
        self.history.clear();
        Ok(())
    }
}
