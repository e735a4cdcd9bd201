//! Lehmer codes, c(j) = #{i < j : σ(i) > σ(j)}, and their inverse.
//!
//! Up to 64 items, a set of positions is one machine word. Beyond that it is a Fenwick tree.

use crate::checks::{ensure_shape, finite_rows};
use crate::error::ensure;
use crate::inversions::fenwick::Fenwick;
use crate::memory::filled;
use crate::ranking::UNRANKED;
use crate::{MAX_ITEMS, Ranking, Result, Runner};

const WORD_ITEMS: usize = 64;

pub(super) fn embed(
    ranking: &Ranking,
    tie_weight: f64,
    leads: &mut Vec<f64>,
    tree: &mut Fenwick<1>,
    code: &mut [f64],
    runner: &Runner,
) -> Result<()> {
    let k = ranking.n_items();
    if k <= WORD_ITEMS && ranking.is_full() {
        let mut seen = 0u64;
        for (digit, &place) in code.iter_mut().zip(&ranking.places) {
            *digit = f64::from((seen >> place).count_ones());
            seen |= 1 << place;
        }
        return Ok(());
    }
    ranking.leads_over_unranked(leads, runner)?;
    tree.reset(k, runner)?;
    let mut seen_at = filled(k, 0u32)?;
    let mut ranked = 0.0;
    let mut unranked = 0.0;
    let mut earlier_leads = 0.0;
    for (item, (digit, (&place, &lead))) in
        code.iter_mut().zip(ranking.places.iter().zip(&*leads)).enumerate()
    {
        runner.check_at(item)?;
        // An unranked item is behind one with this lead with probability (1 + lead)/2.
        *digit = unranked * (1.0 + lead) / 2.0;
        if place == UNRANKED {
            *digit += (ranked - earlier_leads) / 2.0;
            unranked += 1.0;
        } else {
            let [ahead] = tree.add(place as usize, [1.0]);
            let tied = f64::from(seen_at[place as usize]);
            *digit += ranked - ahead - tied + tie_weight * tied;
            seen_at[place as usize] += 1;
            ranked += 1.0;
            earlier_leads += lead;
        }
    }
    Ok(())
}

/// The ranking, as positions from 1, whose code is nearest to each row of `k` values.
pub fn decode_lehmer(codes: &[f64], k: usize, ranks: &mut [i64], runner: &Runner) -> Result<()> {
    ensure!(k <= MAX_ITEMS, "a ranking has at most {MAX_ITEMS} items");
    ensure_shape(ranks, finite_rows(codes, k, runner)?, k)?;
    runner.for_rows(ranks, k, 40 * k, |tree: &mut Fenwick<1>, row, ranks| {
        let mut free = u64::MAX;
        if k > WORD_ITEMS {
            tree.reset(k, runner)?;
        }
        // The last item is ahead of c items, so its position is the one with c free ones after it.
        for (j, &value) in codes[row * k..][..k].iter().enumerate().rev() {
            let value = value.clamp(0.0, j as f64);
            let halves_down = value as usize + usize::from(value - value as usize as f64 > 0.5);
            let nth = j - halves_down;
            let position = if k > WORD_ITEMS {
                tree.take_free(nth)
            } else {
                let position = (0..nth).fold(free, |bits, _| bits & (bits - 1)).trailing_zeros();
                free ^= 1 << position;
                position as usize
            };
            ranks[j] = position as i64 + 1;
            runner.check_at(j)?;
        }
        Ok(())
    })
}
