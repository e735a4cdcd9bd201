//! The only place that starts threads.
//!
//! Threads live for one call. A pool that outlived it would hang a forked child, which inherits
//! the pool but not its threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Polling takes the GIL, so it is done only as often as Ctrl-C needs to feel immediate.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Work shorter than this, in nanoseconds, is not worth a thread or a task of its own.
const GRAIN: usize = 200_000;
/// Steps between checks in a long loop: some 20 ms if every step misses the cache.
const STRIDE: usize = 1 << 15;
/// A tile of reals and its mirror image then take 64 kB.
const PAIR_TILE: usize = 64;

/// How many threads a call may use, and how it learns that it should stop.
pub struct Runner<'a> {
    threads: usize,
    interrupted: &'a (dyn Fn() -> bool + Sync),
    caller: ThreadId,
    last_poll: Mutex<Instant>,
    stopped: AtomicBool,
}

impl<'a> Runner<'a> {
    pub fn new(threads: usize) -> Self {
        Self::interruptible(threads, &|| false)
    }

    /// `interrupted` is polled on the present thread only, as Python's signal check requires.
    pub fn interruptible(threads: usize, interrupted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            threads: threads.max(1),
            interrupted,
            caller: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
        }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// Fails once the call should stop. Long loops call this every few milliseconds at most.
    pub(crate) fn check(&self) -> Result<()> {
        if !self.stopped.load(Relaxed) && thread::current().id() == self.caller {
            let mut last_poll = lock(&self.last_poll);
            if last_poll.elapsed() >= POLL_INTERVAL {
                self.stopped.fetch_or((self.interrupted)(), Relaxed);
                *last_poll = Instant::now();
            }
        }
        if self.stopped.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Checks at every [`STRIDE`]th step of a loop, and so never in a short one.
    #[inline(always)]
    pub(crate) fn check_at(&self, step: usize) -> Result<()> {
        if step % STRIDE == STRIDE - 1 { self.check() } else { Ok(()) }
    }

    /// The same for a loop that takes many steps at once.
    #[inline(always)]
    pub(crate) fn check_over(&self, steps: &Range<usize>) -> Result<()> {
        if steps.start / STRIDE < steps.end / STRIDE { self.check() } else { Ok(()) }
    }

    /// The same for a loop over rows of `width` steps each.
    #[inline(always)]
    pub(crate) fn check_row(&self, row: usize, width: usize) -> Result<()> {
        self.check_over(&(row * width..(row + 1) * width))
    }

    /// Cuts the steps below `len` into ranges, with a check between them. For loops too tight for a
    /// branch.
    #[inline(always)]
    pub(crate) fn strides(&self, len: usize) -> impl Iterator<Item = Result<Range<usize>>> {
        spans(0..len, STRIDE).map(|steps| self.check_over(&steps).map(|()| steps))
    }

    /// Visits the pairs i < j below `n`, with checks. They come in square tiles, so that a table
    /// can be read at both (i, j) and (j, i) from the cache.
    #[inline(always)]
    pub(crate) fn for_pairs(&self, n: usize, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        for rows in spans(0..n, PAIR_TILE) {
            self.check_over(&(rows.start * n..rows.end * n))?;
            for columns in spans(rows.start..n, PAIR_TILE) {
                for i in rows.clone() {
                    (columns.start.max(i + 1)..columns.end).for_each(|j| visit(i, j));
                }
            }
        }
        Ok(())
    }

    /// Runs every task, each of about `task_nanos`, with one scratch value for each thread.
    pub(crate) fn for_each<T, S: Default>(
        &self,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        task_nanos: usize,
        run: impl Fn(&mut S, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let worthwhile = tasks.len().saturating_mul(task_nanos) / GRAIN;
        let threads = self.threads.min(tasks.len()).min(worthwhile);
        let tasks = Mutex::new(tasks);
        let failure = Mutex::new(None);
        let work = || {
            let mut scratch = S::default();
            loop {
                let Some(task) = lock(&tasks).next() else {
                    return;
                };
                if let Err(error) = self.check().and_then(|()| run(&mut scratch, task)) {
                    lock(&failure).get_or_insert(error);
                    self.stopped.store(true, Relaxed);
                    return;
                }
            }
        };
        if threads > 1 {
            self.on_threads(threads, &work)
        } else {
            work()
        }
        let failure = lock(&failure).take();
        // A failure stops only this call's threads, so the runner can be used again.
        if failure.as_ref().is_some_and(|error| *error != Error::Interrupted) {
            self.stopped.store(false, Relaxed);
        }
        failure.map_or_else(|| self.check(), Err)
    }

    /// Runs `work` on this thread and on new ones, and polls for interruption until all end.
    fn on_threads(&self, threads: usize, work: &(dyn Fn() + Sync)) {
        thread::scope(|scope| {
            let (alive, all_ended) = channel::<()>();
            for _ in 1..threads {
                let alive = alive.clone();
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || {
                    work();
                    drop(alive);
                });
            }
            drop(alive);
            work();
            while all_ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = self.check();
            }
        });
    }

    /// Fills each `width`-long row of `out`, given its index; a row takes about `row_nanos`.
    pub(crate) fn for_rows<T: Send, S: Default>(
        &self,
        out: &mut [T],
        width: usize,
        row_nanos: usize,
        fill: impl Fn(&mut S, usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let rows_per_task = (GRAIN / row_nanos.max(1)).max(1);
        let tasks = out.chunks_mut(rows_per_task * width).enumerate();
        self.for_each(tasks, rows_per_task * row_nanos, |scratch, (task, rows)| {
            let mut rows = (task * rows_per_task..).zip(rows.chunks_mut(width));
            rows.try_for_each(|(index, row)| fill(scratch, index, row))
        })
    }
}

/// Cuts a range into pieces of at most `len`.
#[inline(always)]
pub(crate) fn spans(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(len).map(move |at| at..end.min(at + len))
}

/// Locks, ignoring poisoning: a worker's panic is raised again when its scope ends.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
