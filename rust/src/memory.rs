//! Allocation that fails with an error, where `vec!` would abort the host process.

use crate::{Error, Result, Runner};

/// Makes room for `extra` more elements.
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, extra: usize) -> Result<()> {
    buffer
        .try_reserve(extra)
        .map_err(|_| Error::OutOfMemory { bytes: extra.saturating_mul(size_of::<T>()) })
}

/// Replaces the contents with `len` copies of `value`, reusing the allocation.
#[inline]
pub(crate) fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    buffer.clear();
    reserve(buffer, len)?;
    buffer.resize(len, value);
    Ok(())
}

/// Replaces the contents with `value` of each index. Touching hundreds of megabytes for the first
/// time is slow, so this can be interrupted.
#[inline(always)]
pub(crate) fn tabulate<T>(
    buffer: &mut Vec<T>,
    len: usize,
    value: impl Fn(usize) -> T,
    runner: &Runner,
) -> Result<()> {
    buffer.clear();
    reserve(buffer, len)?;
    for indices in runner.strides(len) {
        buffer.extend(indices?.map(&value));
    }
    Ok(())
}

pub(crate) fn tabulated<T>(
    len: usize,
    value: impl Fn(usize) -> T,
    runner: &Runner,
) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    tabulate(&mut buffer, len, value, runner)?;
    Ok(buffer)
}

/// Replaces the contents with `table[item]` for each of `items`. In a pass of their own, the cache
/// misses can overlap.
#[inline(always)]
pub(crate) fn gather(
    buffer: &mut Vec<u32>,
    table: &[u32],
    items: &[u32],
    runner: &Runner,
) -> Result<()> {
    tabulate(buffer, items.len(), move |index| table[items[index] as usize], runner)
}

pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    refill(&mut buffer, len, value)?;
    Ok(buffer)
}

pub(crate) fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, items.len())?;
    buffer.extend(items);
    Ok(buffer)
}
