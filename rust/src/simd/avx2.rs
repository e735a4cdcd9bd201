//! AVX2 has no popcount, so differing bits are looked up, four at a time, in a 16-byte table.
//!
//! The 32 bytes of a register hold the same nibble of 32 rankings. The nibbles a and b of two rows
//! choose the table, whose entry for y is popcount(a ^ y) + 16 · popcount(b ^ y). So one shuffle
//! compares 256 pairs of bits, with no XOR. That is twice as fast as XOR, shuffle and add.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::Range;

use super::doubles::x86::AvxDoubles;
use super::floats::x86::AvxFloats;
use super::vector::x86_vector;
use super::{
    Bits, Cpu, Doubles, Floats, PANEL, PRODUCT_LEFT, PRODUCT_RIGHT, Pair, Products, QUARTER_LEFT,
    QUARTERS, Quads, Task, Vector, Words,
};
use crate::parallel::spans;

/// Rows that share each load of the other side. With two panels, which share each load of a table,
/// their sums take half of the 16 registers.
const ROWS: usize = 4;
/// A lookup adds at most 4 to each half of a byte, so three fit before the halves must be
/// separated...
const LOOKUPS: usize = 3;
/// ...and 60 before a whole byte would overflow.
const NIBBLES_PER_BYTE_SUM: usize = 60;

#[repr(align(64))]
struct Tables([[u8; 16]; 256]);

static TABLES: Tables = {
    let mut tables = [[0; 16]; 256];
    let mut cell = 0usize;
    while cell < 4096 {
        let y = cell % 16;
        let a = cell / 16 % 16;
        let b = cell / 256;
        tables[cell / 16][y] = ((a ^ y).count_ones() + 16 * (b ^ y).count_ones()) as u8;
        cell += 1;
    }
    Tables(tables)
};

/// For each two rows of a panel, where their table starts in [`TABLES`], in bytes.
#[derive(Clone, Copy)]
pub(super) struct TableOffsets([u16; PANEL / 2]);

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi2");
        present.then_some(Self(()))
    }

    pub(super) fn run<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2,fma,popcnt,bmi2")]
        fn enabled<T: Task>(cpu: Avx2, task: T) -> T::Output {
            task.run(cpu)
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(self, task) }
    }
}

impl Cpu for Avx2 {
    // Three panels and the tables then take 27 kB, and stay in the first-level cache.
    const DEPTH: usize = 30;
    const STEP: usize = LOOKUPS;
    type Left = [TableOffsets; 8];
    /// Byte 2i of a nibble is ranking i's, and byte 2i + 1 that of ranking 16 + i.
    type Right = [__m256i; 8];

    #[inline(always)]
    fn left(self, bits: &Bits) -> Self::Left {
        let mut offsets = [Narrow::ZERO.0; 8];
        // SAFETY: `self` proves AVX2, and both sides of each transmute are plain bytes.
        unsafe {
            let halves = transmute::<Bits, [[__m256i; 2]; 2]>(*bits);
            for (nibble, offset) in offsets.iter_mut().enumerate() {
                let [low, high] = self.nibble(halves, nibble);
                // Each 32-bit lane holds the nibbles a and b of two rows, and becomes 16a + 256b.
                let weights = _mm256_set1_epi32(256 << 16 | 16);
                let [low, high] =
                    [_mm256_madd_epi16(low, weights), _mm256_madd_epi16(high, weights)];
                *offset = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi32(low, high));
            }
            transmute::<[__m256i; 8], Self::Left>(offsets)
        }
    }

    #[inline(always)]
    fn right(self, bits: &Bits) -> Self::Right {
        let mut nibbles = [Narrow::ZERO.0; 8];
        // SAFETY: `self` proves AVX2, and both sides of the transmute are plain bytes.
        unsafe {
            let halves = transmute::<Bits, [[__m256i; 2]; 2]>(*bits);
            for (nibble, bytes) in nibbles.iter_mut().enumerate() {
                let [low, high] = self.nibble(halves, nibble);
                *bytes = _mm256_or_si256(low, _mm256_slli_epi16::<8>(high));
            }
        }
        nibbles
    }

    #[inline(always)]
    fn differences<const N: usize>(
        self,
        xs: &[Self::Left],
        panels: [&[Self::Right]; N],
        rows: Range<usize>,
        mut emit: impl FnMut(usize, usize, Words),
    ) {
        for group in rows.start / ROWS..rows.end.div_ceil(ROWS) {
            let mut totals = [[[Narrow::ZERO; 4]; ROWS / 2]; N];
            for nibbles in spans(0..8 * xs.len(), NIBBLES_PER_BYTE_SUM) {
                let ys = panels.map(|ys| &ys.as_flattened()[nibbles.clone()]);
                let sums = self.look_up(&xs.as_flattened()[nibbles], ys, group);
                for (totals, sums) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened())
                {
                    for (total, count) in totals.iter_mut().zip(self.part(*sums)) {
                        *total = total.add(count);
                    }
                }
            }
            for (panel, totals) in totals.iter().enumerate() {
                for (row, &total) in totals.as_flattened().as_chunks().0.iter().enumerate() {
                    emit(group * ROWS + row, panel, self.widen(total));
                }
            }
        }
    }

    #[inline(always)]
    fn narrow(self) -> impl Vector {
        Narrow::ZERO
    }

    #[inline(always)]
    fn wide(self) -> impl Vector {
        Wide::ZERO
    }

    #[inline(always)]
    fn products<'a>(
        self,
        left: &[Quads<PRODUCT_LEFT>],
        right: impl Iterator<Item = &'a Quads<PRODUCT_RIGHT>> + Clone,
    ) -> Products {
        type Half = [Pair; PRODUCT_RIGHT / 2];
        // SAFETY: `self` proves AVX2, and both sides of each transmute are plain integers.
        unsafe {
            let mut products = [[[_mm256_setzero_si256(); 2]; 2]; PRODUCT_LEFT];
            for (first_row, half) in QUARTERS {
                let mut sums = [[_mm256_setzero_si256(); 2]; QUARTER_LEFT];
                for (left, right) in left.iter().zip(right.clone()) {
                    let y0 = transmute::<Half, [__m256i; 2]>(right[0].as_chunks().0[half]);
                    let y1 = transmute::<Half, [__m256i; 2]>(right[1].as_chunks().0[half]);
                    for (row, sums) in (first_row..).zip(&mut sums) {
                        let x0 = _mm256_set1_epi32(transmute::<Pair, i32>(left[0][row]));
                        let x1 = _mm256_set1_epi32(transmute::<Pair, i32>(left[1][row]));
                        for (register, sum) in sums.iter_mut().enumerate() {
                            let first = _mm256_add_epi16(x0, y1[register]);
                            let second = _mm256_add_epi16(x1, y0[register]);
                            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(first, second));
                        }
                    }
                }
                for (row, sums) in (first_row..).zip(sums) {
                    products[row][half] = sums;
                }
            }
            transmute::<[[[__m256i; 2]; 2]; PRODUCT_LEFT], Products>(products)
        }
    }

    #[inline(always)]
    fn doubles(self) -> impl Doubles {
        AvxDoubles::ZERO
    }

    #[inline(always)]
    fn floats(self) -> impl Floats {
        AvxFloats::ZERO
    }
}

impl Avx2 {
    /// One of a word's eight nibbles, in 16-bit lanes: for rankings 0 to 15, and for 16 to 31.
    #[inline(always)]
    fn nibble(self, halves: [[__m256i; 2]; 2], nibble: usize) -> [__m256i; 2] {
        let mut both = halves[nibble / 4];
        for bits in &mut both {
            // SAFETY: `self` proves AVX2.
            let shifted =
                unsafe { _mm256_srl_epi16(*bits, _mm_cvtsi32_si128(nibble as i32 % 4 * 4)) };
            *bits = Narrow(shifted).and(Narrow::ZERO.splat(15)).0;
        }
        both
    }

    /// For each two rows of a group, the bytewise sums of the lookups, plain and shifted right by 4.
    #[inline(always)]
    fn look_up<const N: usize>(
        self,
        xs: &[TableOffsets],
        panels: [&[__m256i]; N],
        group: usize,
    ) -> [[[__m256i; 2]; ROWS / 2]; N] {
        let mut sums = [[[Narrow::ZERO.0; 2]; ROWS / 2]; N];
        let xs = xs.as_chunks::<LOOKUPS>().0;
        let panels = panels.map(|ys| &ys.as_chunks::<LOOKUPS>().0[..xs.len()]);
        for (step, xs) in xs.iter().enumerate() {
            for pair in 0..ROWS / 2 {
                // SAFETY: `self` proves AVX2. Only `left` makes offsets, and they are below 4096
                // and multiples of 16.
                unsafe {
                    let mut tables = [Narrow::ZERO.0; LOOKUPS];
                    for (table, TableOffsets(offsets)) in tables.iter_mut().zip(xs) {
                        let start =
                            TABLES.0.as_ptr().byte_add(offsets[group * ROWS / 2 + pair].into());
                        *table = _mm256_broadcastsi128_si256(_mm_load_si128(start.cast()));
                    }
                    for (sums, ys) in sums.iter_mut().zip(panels) {
                        let mut sum = _mm256_setzero_si256();
                        for (table, y) in tables.into_iter().zip(ys[step]) {
                            sum = _mm256_add_epi8(sum, _mm256_shuffle_epi8(table, y));
                        }
                        let [plain, shifted] = &mut sums[pair];
                        *plain = _mm256_add_epi8(*plain, sum);
                        *shifted = _mm256_add_epi8(*shifted, _mm256_srli_epi16::<4>(sum));
                    }
                }
            }
        }
        sums
    }

    #[inline(always)]
    fn widen(self, counts: [Narrow; 2]) -> Words {
        // SAFETY: `self` proves AVX2, and both sides of each transmute are plain bytes.
        unsafe {
            let [a, b, c, d] = transmute::<[Narrow; 2], [__m128i; 4]>(counts);
            let widen = _mm256_cvtepu16_epi32;
            transmute::<[__m256i; 4], Words>([widen(a), widen(b), widen(c), widen(d)])
        }
    }

    /// The first row's counts against rankings 0 to 15 and 16 to 31, and then the second row's.
    ///
    /// The shift is of 16-bit lanes, and no mask follows it. Call the rows' counts a₀, b₀ in a
    /// lane's low byte and a₁, b₁ in its high byte. Modulo 256, the plain sum's bytes are a₀ + 16b₀
    /// and a₁ + 16b₁, and the shifted sum's are b₀ + 16a₁ and b₁. Each gives the next by subtraction.
    #[inline(always)]
    fn part(self, [plain, shifted]: [__m256i; 2]) -> [Narrow; 4] {
        #[inline(always)]
        fn without(sum: __m256i, known: Narrow) -> Narrow {
            // SAFETY: `known` proves AVX2.
            Narrow(sum)
                .sub(Narrow(unsafe { _mm256_slli_epi16::<4>(known.0) }))
                .and(known.splat(255))
        }
        // SAFETY: `self` proves AVX2.
        let (high, b1) =
            unsafe { (_mm256_srli_epi16::<8>(plain), _mm256_srli_epi16::<8>(shifted)) };
        let a1 = without(high, Narrow(b1));
        let b0 = without(shifted, a1);
        [without(plain, b0), a1, b0, Narrow(b1)]
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn settled(mut value: __m256i) -> __m256i {
    // SAFETY: the assembly is only a comment, and runs no instruction.
    unsafe {
        asm!("/* {} */", inout(ymm_reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

x86_vector! {
    Narrow(__m256i) of u16;
    min: _mm256_min_epi16, max: _mm256_max_epi16, add: _mm256_add_epi16, sub: _mm256_sub_epi16,
    and: _mm256_and_si256, or: _mm256_or_si256,
    greater: _mm256_cmpgt_epi16, equal: _mm256_cmpeq_epi16,
}

x86_vector! {
    Wide(__m256i) of u32;
    min: _mm256_min_epi32, max: _mm256_max_epi32, add: _mm256_add_epi32, sub: _mm256_sub_epi32,
    and: _mm256_and_si256, or: _mm256_or_si256,
    greater: _mm256_cmpgt_epi32, equal: _mm256_cmpeq_epi32,
}
