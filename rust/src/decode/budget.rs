//! Limits on a search: counted work, which is deterministic, and optionally the clock.

use std::time::Instant;

use crate::Runner;

/// Work between two looks at the clock. A unit of work is about a nanosecond.
const CHECK_EVERY: u64 = 200_000;

pub(super) struct Budget<'a> {
    limit: u64,
    deadline: Option<Instant>,
    pub runner: &'a Runner<'a>,
    spent: u64,
    next_check: u64,
    over: bool,
}

impl<'a> Budget<'a> {
    pub(super) fn new(limit: u64, deadline: Option<Instant>, runner: &'a Runner<'a>) -> Self {
        Self {
            limit,
            deadline,
            runner,
            spent: 0,
            next_check: CHECK_EVERY,
            over: limit == 0 || has_passed(deadline),
        }
    }

    /// Records work, and returns whether the search may go on. An interruption also ends it.
    #[inline]
    pub(super) fn spend(&mut self, work: usize) -> bool {
        self.spent += work as u64;
        self.over |= self.spent >= self.limit;
        if self.spent >= self.next_check {
            self.next_check = self.spent + CHECK_EVERY;
            self.over |= self.runner.check().is_err() || has_passed(self.deadline);
        }
        !self.over
    }

    pub(super) fn spent(&self) -> u64 {
        self.spent
    }

    pub(super) fn is_over(&self) -> bool {
        self.over
    }

    /// Runs `work` on one of `parts` equal shares of what is left.
    pub(super) fn with_share<R>(&mut self, parts: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let left = if self.over { 0 } else { self.limit - self.spent };
        let deadline = share_of_time(self.deadline, parts);
        let mut share = Self::new(left / parts as u64, deadline, self.runner);
        let result = work(&mut share);
        self.spend(share.spent as usize);
        result
    }
}

pub(super) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// The end of one of `parts` equal shares of the time until `deadline`.
pub(super) fn share_of_time(deadline: Option<Instant>, parts: usize) -> Option<Instant> {
    deadline.map(|deadline| {
        let now = Instant::now();
        now + deadline.saturating_duration_since(now).div_f64(parts as f64)
    })
}

/// The work of a step with random access to n × n tables: `in_cache` while n is at most `fits`, and
/// `per_doubling` more each time that n doubles from there. The callers' figures were timed on
/// random problems of 100 to 2,400 items.
pub(super) fn scattered(n: usize, fits: usize, in_cache: usize, per_doubling: usize) -> usize {
    // In integers, by quarters of a doubling, so that every machine counts alike.
    let quarters = (n as u64).pow(4).div_ceil((fits as u64).pow(4)).ilog2();
    in_cache + per_doubling * quarters as usize / 4
}
