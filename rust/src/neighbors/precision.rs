//! The tree's arithmetic, in single and in double precision.

use std::ops::{Add, Mul, Sub};

use super::tree::{Column, FAN, LEAF, Ranges};
use crate::simd::{Cpu, Floats};

/// The precision of a tree.
pub(super) trait Real:
    Copy + Send + Sync + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    const ZERO: Self;
    const INFINITY: Self;
    const EPSILON: f64;
    /// Coordinates are clamped to this, so that no square overflows. Clamping only shortens
    /// distances, so the filter still bounds them from below.
    const LARGEST: f64;
    fn of(value: f64) -> Self;
    fn single(self) -> f32;

    #[inline(always)]
    fn coordinate(value: f64) -> Self {
        Self::of(value.clamp(-Self::LARGEST, Self::LARGEST))
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if self < other { self } else { other }
    }

    /// The query's squared distance from each child's box.
    #[inline(always)]
    fn box_distances(_: impl Cpu, ranges: &[Ranges<Self>], query: &[Self]) -> [Self; FAN] {
        let mut squares = [Self::ZERO; FAN];
        for (range, &value) in ranges.iter().zip(query) {
            for (child, square) in squares.iter_mut().enumerate() {
                let gap = range.high[child].lesser(value).greater(range.low[child]) - value;
                *square = *square + gap * gap;
            }
        }
        squares
    }

    /// A bit for each value that is within the bound.
    #[inline(always)]
    fn at_most(_: impl Cpu, values: &[Self; FAN], bound: Self) -> u64 {
        (0..FAN).fold(0, |bits, lane| bits | u64::from(values[lane] <= bound) << lane)
    }

    /// A bit for each row of a leaf whose squared distance is within the bound. If there is any,
    /// `estimates` gets all the squares.
    #[inline(always)]
    fn rows_within(
        cpu: impl Cpu,
        columns: &[Column<Self>],
        query: &[Self],
        bound: Self,
        estimates: &mut [f32; LEAF],
    ) -> u64 {
        let mut bits = 0;
        for start in (0..LEAF).step_by(FAN) {
            let mut squares = [Self::ZERO; FAN];
            for (column, &value) in columns.iter().zip(query) {
                for (square, &own) in squares.iter_mut().zip(&column.0[start..start + FAN]) {
                    *square = *square + (value - own) * (value - own);
                }
            }
            bits |= Self::at_most(cpu, &squares, bound) << start;
            estimates[start..start + FAN].copy_from_slice(&squares.map(Self::single));
        }
        bits
    }
}

impl Real for f64 {
    const ZERO: Self = 0.0;
    const INFINITY: Self = f64::INFINITY;
    const EPSILON: f64 = f64::EPSILON;
    const LARGEST: f64 = 1e150;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn single(self) -> f32 {
        self as f32
    }
}

/// Its loops name their registers, since the compiler would keep the sums in memory.
impl Real for f32 {
    const ZERO: Self = 0.0;
    const INFINITY: Self = f32::INFINITY;
    const EPSILON: f64 = f32::EPSILON as f64;
    const LARGEST: f64 = 1e15;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn single(self) -> f32 {
        self
    }

    #[inline(always)]
    fn box_distances(cpu: impl Cpu, ranges: &[Ranges<Self>], query: &[Self]) -> [Self; FAN] {
        let zero = cpu.floats();
        let mut sums = [zero; FAN / 8];
        for (range, &value) in ranges.iter().zip(query) {
            let value = zero.splat(value);
            let ends = range.low.as_chunks().0.iter().zip(range.high.as_chunks().0);
            for (sum, (low, high)) in sums.iter_mut().zip(ends) {
                *sum = sum.add_square(value.min(zero.load(high)).max(zero.load(low)).sub(value));
            }
        }
        let mut squares = [0.0; FAN];
        for (lanes, sum) in squares.as_chunks_mut().0.iter_mut().zip(sums) {
            *lanes = sum.values();
        }
        squares
    }

    #[inline(always)]
    fn at_most(cpu: impl Cpu, values: &[Self; FAN], bound: Self) -> u64 {
        let zero = cpu.floats();
        let mut bits = 0;
        for (block, lanes) in values.as_chunks().0.iter().enumerate() {
            bits |= zero.load(lanes).at_most(zero.splat(bound)).bits() << (8 * block);
        }
        bits
    }

    #[inline(always)]
    fn rows_within(
        cpu: impl Cpu,
        columns: &[Column<Self>],
        query: &[Self],
        bound: Self,
        estimates: &mut [f32; LEAF],
    ) -> u64 {
        cpu.rows_within(columns.iter().map(|column| &column.0), query, bound, estimates)
    }
}
