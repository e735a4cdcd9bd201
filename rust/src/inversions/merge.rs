//! Inversions by bottom-up merge sort (Knight 1966).

use crate::Result;
use crate::memory::refill;

/// Runs this long are counted by comparing all their pairs.
const FIRST_RUN: usize = 16;

pub(super) fn count_inversions(sequence: &mut [u32], spare: &mut Vec<u32>) -> Result<u64> {
    let mut inversions = 0;
    for run in sequence.chunks_mut(FIRST_RUN) {
        for (index, value) in run.iter().enumerate() {
            inversions += run[..index].iter().filter(|&other| other > value).count() as u64;
        }
        run.sort_unstable();
    }
    refill(spare, sequence.len(), 0)?;
    let mut from = sequence;
    let mut to = spare.as_mut_slice();
    let mut width = FIRST_RUN;
    while width < from.len() {
        for (runs, merged) in from.chunks(2 * width).zip(to.chunks_mut(2 * width)) {
            let (left, right) = runs.split_at(width.min(runs.len()));
            inversions += merge(left, right, merged);
        }
        (from, to) = (to, from);
        width *= 2;
    }
    Ok(inversions)
}

fn merge(left: &[u32], right: &[u32], merged: &mut [u32]) -> u64 {
    let mut l = 0;
    let mut r = 0;
    let mut inversions = 0;
    while l < left.len() && r < right.len() {
        let overtakes = usize::from(right[r] < left[l]);
        merged[l + r] = left[l].min(right[r]);
        inversions += (overtakes * (left.len() - l)) as u64;
        l += 1 - overtakes;
        r += overtakes;
    }
    let rest = if l < left.len() { &left[l..] } else { &right[r..] };
    merged[l + r..].copy_from_slice(rest);
    inversions
}
