//! The Hamming embedding: each item's distribution over the positions.

use crate::memory::refill;
use crate::ranking::UNRANKED;
use crate::{Ranking, Result, Runner};

pub(super) fn embed(
    ranking: &Ranking,
    log_factorials: &mut Vec<f64>,
    out: &mut [f64],
    runner: &Runner,
) -> Result<()> {
    let k = ranking.n_items();
    let ranked = ranking.order.len();
    for (item, line) in out.chunks_mut(k).enumerate() {
        runner.check_row(item, k)?;
        line.fill(f64::from(ranking.places[item] == UNRANKED) / k as f64);
    }
    if ranked < k && log_factorials.len() != k + 1 {
        refill(log_factorials, k + 1, 0.0)?;
        for n in 1..=k {
            log_factorials[n] = log_factorials[n - 1] + (n as f64).ln();
        }
    }
    let log_choose =
        |n: usize, r: usize| log_factorials[n] - log_factorials[r] - log_factorials[n - r];
    for bucket in ranking.buckets(runner) {
        let bucket = bucket?;
        let share = 1.0 / bucket.len() as f64;
        let first = ranking.order[bucket.start] as usize * k;
        for r in bucket.clone() {
            runner.check_row(r, k)?;
            if ranked == k {
                out[first + r] = share;
                continue;
            }
            // From 0, the r-th ranked item is at p if r ranked items are before p and the rest after.
            for p in r..=r + k - ranked {
                let ways = log_choose(p, r) + log_choose(k - 1 - p, ranked - 1 - r);
                out[first + p] += share * (ways - log_choose(k, ranked)).exp();
            }
        }
        for &item in &ranking.order[bucket][1..] {
            out.copy_within(first..first + k, item as usize * k);
        }
    }
    Ok(())
}
