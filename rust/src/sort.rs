//! Sorts the items of one row by value.

use std::hint::black_box;

use crate::memory::{filled, refill, reserve, tabulated};
use crate::simd::lesser;
use crate::{Result, Runner};

/// The place of an item that a row does not rank.
pub(crate) const UNRANKED: u32 = u32::MAX;
/// Rows up to this long are ranked by comparing all pairs, which has no branches.
const SHORT_ROW: usize = 24;
/// Rows from this long are spread into bins before they are sorted.
const LONG_ROW: usize = 1 << 11;
/// The most values to sort with no check for Ctrl-C.
const LONGEST_SORT: usize = 1 << 20;

pub(crate) trait Value: Copy + PartialOrd {
    fn is_ranked(self) -> bool;
    /// The value as an integer, if it is one.
    fn whole(self) -> Option<i64>;
    fn real(self) -> f64;
    /// An integer that sorts as the value does.
    fn key(self) -> u64;
}

impl Value for f64 {
    fn is_ranked(self) -> bool {
        !self.is_nan()
    }
    fn whole(self) -> Option<i64> {
        (self.abs() < 1e18 && self as i64 as f64 == self).then_some(self as i64)
    }
    fn real(self) -> f64 {
        self
    }
    fn key(self) -> u64 {
        let bits = (self + 0.0).to_bits(); // Adding zero turns -0.0 into 0.0.
        bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
    }
}

impl Value for i64 {
    fn is_ranked(self) -> bool {
        true
    }
    fn whole(self) -> Option<i64> {
        Some(self)
    }
    fn real(self) -> f64 {
        self as f64
    }
    fn key(self) -> u64 {
        self as u64 ^ 1 << 63
    }
}

/// Sets `places[item]` to the number of items strictly ahead of it, or to `UNRANKED`.
pub(crate) fn find_places<T: Value>(
    values: &[T],
    places: &mut Vec<u32>,
    runner: &Runner,
) -> Result<()> {
    refill(places, values.len(), UNRANKED)?;
    // Each method reads the row more than once, and another thread may be changing the caller's
    // array, so they work on a copy. `black_box` keeps the compiler from seeing through it.
    if values.len() <= SHORT_ROW {
        let mut copy = [values[0]; SHORT_ROW];
        copy[..values.len()].copy_from_slice(values);
        let values = &black_box(&copy)[..values.len()];
        for (item, value) in ranked(values) {
            places[item] = values.iter().map(|&other| u32::from(other < value)).sum();
        }
        return Ok(());
    }
    let copy = black_box(tabulated(values.len(), |item| values[item], runner)?);
    match small_integer_range(&copy) {
        Some((least, span)) => count_places(&copy, least, span, places, runner),
        None => sort_places(&copy, places, runner),
    }
}

/// Sorts in pieces, so that it can be interrupted.
pub(crate) fn sort<T: Ord>(values: &mut [T], runner: &Runner) -> Result<()> {
    if values.len() <= LONGEST_SORT {
        values.sort_unstable();
        return runner.check_over(&(0..values.len()));
    }
    runner.check()?;
    let (lower, _, upper) = values.select_nth_unstable(values.len() / 2);
    sort(lower, runner)?;
    sort(upper, runner)
}

fn ranked<T: Value>(values: &[T]) -> impl Iterator<Item = (usize, T)> + Clone {
    let items = values.iter().copied().enumerate();
    items.filter(|(_, value)| value.is_ranked())
}

fn small_integer_range<T: Value>(values: &[T]) -> Option<(i64, usize)> {
    let mut least = i64::MAX;
    let mut most = i64::MIN;
    for (_, value) in ranked(values) {
        let value = value.whole()?;
        (least, most) = (least.min(value), most.max(value));
    }
    let span = most.abs_diff(least);
    (span < 2 * values.len() as u64).then(|| (least, span as usize + 1))
}

/// Puts each ranked item's bin in `bins`, and returns where each bin starts once they are sorted.
fn assign_bins<T: Value>(
    values: &[T],
    bin: impl Fn(T) -> u32,
    n_bins: usize,
    bins: &mut [u32],
    runner: &Runner,
) -> Result<Vec<u32>> {
    // In a pass of its own, so that no scattered store waits for this arithmetic.
    ranked(values).for_each(|(item, value)| bins[item] = bin(value));
    let mut starts = filled(n_bins, 0)?;
    for items in runner.strides(bins.len()) {
        for &bin in bins[items?].iter().filter(|&&bin| bin != UNRANKED) {
            starts[bin as usize] += 1;
        }
    }
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    Ok(starts)
}

fn count_places<T: Value>(
    values: &[T],
    least: i64,
    span: usize,
    places: &mut [u32],
    runner: &Runner,
) -> Result<()> {
    let bin = |value: T| (value.whole().unwrap_or(least) - least) as u32;
    let starts = assign_bins(values, bin, span, places, runner)?;
    for items in runner.strides(places.len()) {
        for bin in places[items?].iter_mut().filter(|bin| **bin != UNRANKED) {
            *bin = starts[*bin as usize];
        }
    }
    Ok(())
}

fn sort_places<T: Value>(values: &[T], places: &mut [u32], runner: &Runner) -> Result<()> {
    // One word holds the key's high bits and the item, and sorts twice as fast as a pair.
    let item_mask = values.len().next_power_of_two() as u64 - 1;
    let item = |word: u64| (word & item_mask) as usize;
    let high_word = move |item, value: T| value.key() & !item_mask | item as u64;
    let mut words = sorted_words(values, high_word, places, runner)?;
    let same_bits = |a: &u64, b: &u64| a ^ b <= item_mask;
    let mut start = 0;
    for run in words.chunk_by_mut(same_bits) {
        if let [word] = run {
            runner.check_at(start)?;
            places[item(*word)] = start as u32;
            start += 1;
            continue;
        }
        // The high bits are equal within this run, so sort it by the bits that were dropped.
        for word in &mut *run {
            let low_bits = values[item(*word)].key() & item_mask;
            *word = low_bits << item_mask.count_ones() | *word & item_mask;
        }
        sort(run, runner)?;
        for tied in run.chunk_by(same_bits) {
            runner.check_over(&(start..start + tied.len()))?;
            tied.iter().for_each(|&word| places[item(word)] = start as u32);
            start += tied.len();
        }
    }
    Ok(())
}

/// The ranked items' words, in an order that agrees with their values up to the dropped bits.
fn sorted_words<T: Value>(
    values: &[T],
    word: impl Fn(usize, T) -> u64,
    bins: &mut [u32],
    runner: &Runner,
) -> Result<Vec<u64>> {
    let mut words = Vec::new();
    reserve(&mut words, values.len())?;
    if values.len() < LONG_ROW {
        words.extend(ranked(values).map(|(item, value)| word(item, value)));
        words.sort_unstable();
        return Ok(words);
    }
    let reals = ranked(values).map(|(_, value)| value.real());
    let widen = |(least, most), x: f64| (lesser(x, least), if x > most { x } else { most });
    let (least, most) = reals.fold((f64::MAX, f64::MIN), widen);
    let n_bins = values.len() / 256;
    let scale = n_bins as f64 / (most - least);
    let bin = move |value: T| (((value.real() - least) * scale) as u32).min(n_bins as u32 - 1);
    let mut ends = assign_bins(values, bin, n_bins, bins, runner)?;
    words.resize(ranked(values).count(), 0);
    for items in runner.strides(values.len()) {
        for item in items?.filter(|&item| bins[item] != UNRANKED) {
            let end = &mut ends[bins[item] as usize];
            let slot = std::mem::replace(end, *end + 1);
            words[slot as usize] = word(item, values[item]);
        }
    }
    let mut start = 0;
    for end in ends {
        runner.check_over(&(start..end as usize))?;
        sort(&mut words[start..end as usize], runner)?;
        start = end as usize;
    }
    Ok(words)
}
