//! What unranked items add to the Kendall kernel when they stand for every place they could take.

use crate::ranking::UNRANKED;
use crate::{Ranking, Result, Runner};

/// The part of ⟨φ, φ′⟩ from pairs with an item that `x` or `y` leaves unranked, in O(K).
pub(super) fn interleaving(
    x: &Ranking,
    y: &Ranking,
    [a, b]: &mut [Vec<f64>; 2],
    runner: &Runner,
) -> Result<f64> {
    x.leads_over_unranked(a, runner)?;
    y.leads_over_unranked(b, runner)?;
    let mut products = 0.0;
    let mut only_x = 0.0;
    let mut only_y = 0.0;
    let mut neither = 0.0;
    for item in 0..x.n_items() {
        match (x.places[item] != UNRANKED, y.places[item] != UNRANKED) {
            (true, true) => products += a[item] * b[item],
            (true, false) => only_x += a[item],
            (false, true) => only_y += b[item],
            (false, false) => neither += 1.0,
        }
    }
    let one_sided = against_own_items(x, y, b, runner)? + against_own_items(y, x, a, runner)?;
    Ok(one_sided + neither * products - only_x * only_y)
}

/// The pairs of an item that both rank and an item that only `own` ranks.
fn against_own_items(
    own: &Ranking,
    other: &Ranking,
    other_leads: &[f64],
    runner: &Runner,
) -> Result<f64> {
    let is_own = |item: &&u32| other.places[**item as usize] == UNRANKED;
    let n_own = |items: &[u32]| items.iter().filter(is_own).count() as f64;
    let mut ahead = 0.0;
    let mut behind = n_own(&own.order);
    let mut sum = 0.0;
    for bucket in own.buckets(runner) {
        let items = &own.order[bucket?];
        let leads: f64 = items.iter().map(|&item| other_leads[item as usize]).sum();
        let tied = n_own(items);
        behind -= tied;
        sum += leads * (behind - ahead);
        ahead += tied;
    }
    Ok(sum)
}
