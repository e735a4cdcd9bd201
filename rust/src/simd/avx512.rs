//! AVX-512 has a popcount, and a carry-save adder halves the number that is needed.
//!
//! Each bit of `ones` holds the parity of the differences seen in that position. Adding two more, a
//! and b, gives `between` = ones ^ a and then `after` = between ^ b. If `after` equals `ones`, a
//! equals b, and they carry when a is 1. If not, just one is 1, and it carries when `ones` was. Each
//! of the three steps is one ternary instruction, so two words cost 5 instructions and not 6.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::Range;

use super::doubles::x86::AvxDoubles;
use super::floats::x86::AvxFloats;
use super::portable::Portable;
use super::vector::x86_vector;
use super::{
    Bits, Cpu, Doubles, Floats, PRODUCT_LEFT, PRODUCT_RIGHT, Pair, Products, Quads, SCANNED_ROWS,
    Task, Vector, Words,
};

/// Rows that share each load of the other side. Their sums take half of the 32 registers.
const ROWS: usize = 4;

// A ternary instruction takes a truth table: the function's value on these three patterns.
const A: i32 = 0xf0;
const B: i32 = 0xcc;
const C: i32 = 0xaa;
const XOR: i32 = A ^ B ^ C;
const CARRY: i32 = (!(A ^ C) & (A ^ B)) | ((A ^ C) & A);

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = super::avx2::Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("avx512vpopcntdq");
        present.then_some(Self(()))
    }

    pub(super) fn run<T: Task>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2,fma,popcnt,bmi2")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx512vpopcntdq")]
        fn enabled<T: Task>(cpu: Avx512, task: T) -> T::Output {
            task.run(cpu)
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(self, task) }
    }
}

impl Cpu for Avx512 {
    // Three panels then take 31 kB, and stay in the first-level cache.
    const DEPTH: usize = 80;
    const STEP: usize = 2;
    // One instruction multiplies and adds, so trading multiplications for additions would lose.
    const USES_WINOGRAD: bool = false;
    type Left = Words;
    type Right = [__m512i; 2];

    #[inline(always)]
    fn left(self, bits: &Bits) -> Words {
        Portable.left(bits)
    }

    #[inline(always)]
    fn right(self, bits: &Bits) -> Self::Right {
        // SAFETY: both sides are 128 plain bytes.
        unsafe { transmute::<Words, Self::Right>(self.left(bits)) }
    }

    #[inline(always)]
    fn differences<const N: usize>(
        self,
        xs: &[Words],
        panels: [&[Self::Right]; N],
        rows: Range<usize>,
        mut emit: impl FnMut(usize, usize, Words),
    ) {
        for step in rows.start / ROWS * N..rows.end.div_ceil(ROWS) * N {
            let group = step / N;
            let panel = step % N;
            let mut ones = [[Wide::ZERO.0; 2]; ROWS];
            let mut twos = [[Wide::ZERO.0; 2]; ROWS];
            for ([x0, x1], [y0, y1]) in xs.as_chunks().0.iter().zip(panels[panel].as_chunks().0) {
                for (row, (ones, twos)) in ones.iter_mut().zip(&mut twos).enumerate() {
                    let [x0, x1] = [x0, x1].map(|x| Wide::ZERO.splat(x[group * ROWS + row]).0);
                    for half in 0..2 {
                        // SAFETY: `self` proves AVX-512.
                        unsafe {
                            let between =
                                _mm512_ternarylogic_epi32::<XOR>(ones[half], x0, y0[half]);
                            let after = _mm512_ternarylogic_epi32::<XOR>(between, x1, y1[half]);
                            let carry =
                                _mm512_ternarylogic_epi32::<CARRY>(ones[half], between, after);
                            twos[half] = _mm512_add_epi32(twos[half], _mm512_popcnt_epi32(carry));
                            ones[half] = after;
                        }
                    }
                }
            }
            for (row, (ones, mut sums)) in ones.into_iter().zip(twos).enumerate() {
                // SAFETY: `self` proves AVX-512, and both sides of the transmute are 128 plain bytes.
                unsafe {
                    for (sum, ones) in sums.iter_mut().zip(ones) {
                        *sum = Wide(*sum).add(Wide(*sum)).add(Wide(_mm512_popcnt_epi32(ones))).0;
                    }
                    emit(group * ROWS + row, panel, transmute::<Self::Right, Words>(sums));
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
        // SAFETY: `self` proves AVX-512 VNNI, and both sides of each transmute are plain integers.
        unsafe {
            let mut sums = [[_mm512_setzero_si512(); 2]; PRODUCT_LEFT];
            for (left, right) in left.iter().zip(right) {
                let right = transmute::<Quads<PRODUCT_RIGHT>, [[__m512i; 2]; 2]>(*right);
                for (xs, ys) in left.iter().zip(right) {
                    for (sums, &x) in sums.iter_mut().zip(xs) {
                        let x = _mm512_set1_epi32(transmute::<Pair, i32>(x));
                        for (sum, y) in sums.iter_mut().zip(ys) {
                            *sum = settled(_mm512_dpwssd_epi32(*sum, x, y));
                        }
                    }
                }
            }
            transmute::<[[__m512i; 2]; PRODUCT_LEFT], Products>(sums)
        }
    }

    #[inline(always)]
    fn rows_within<'a>(
        self,
        columns: impl Iterator<Item = &'a [f32; SCANNED_ROWS]>,
        query: &[f32],
        bound: f32,
        squares: &mut [f32; SCANNED_ROWS],
    ) -> u64 {
        type Registers = [__m512; SCANNED_ROWS / 16];
        // SAFETY: `self` proves AVX-512, and both sides of each transmute are plain numbers.
        unsafe {
            let mut sums: Registers = [_mm512_setzero_ps(); _];
            for (column, &value) in columns.zip(query) {
                let column = transmute::<[f32; SCANNED_ROWS], Registers>(*column);
                for (sum, lanes) in sums.iter_mut().zip(column) {
                    let gap = _mm512_sub_ps(_mm512_set1_ps(value), lanes);
                    *sum = _mm512_fmadd_ps(gap, gap, *sum);
                }
            }
            let mut bits = 0;
            for (block, sum) in sums.into_iter().enumerate() {
                let within = _mm512_cmple_ps_mask(sum, _mm512_set1_ps(bound));
                bits |= u64::from(within) << (16 * block);
            }
            if bits != 0 {
                *squares = transmute::<Registers, [f32; SCANNED_ROWS]>(sums);
            }
            bits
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

/// AVX-512 compares into a mask register. This spreads its bits over the lanes again.
macro_rules! comparison {
    ($name:ident = $spread:ident($compare:ident)) => {
        /// # Safety
        /// The CPU must have AVX-512.
        #[inline(always)]
        unsafe fn $name(a: __m512i, b: __m512i) -> __m512i {
            unsafe { $spread($compare(a, b)) }
        }
    };
}
comparison!(greater_16 = _mm512_movm_epi16(_mm512_cmpgt_epi16_mask));
comparison!(equal_16 = _mm512_movm_epi16(_mm512_cmpeq_epi16_mask));
comparison!(greater_32 = _mm512_movm_epi32(_mm512_cmpgt_epi32_mask));
comparison!(equal_32 = _mm512_movm_epi32(_mm512_cmpeq_epi32_mask));

#[inline]
#[target_feature(enable = "avx512f")]
fn settled(mut value: __m512i) -> __m512i {
    // SAFETY: the assembly is only a comment, and runs no instruction.
    unsafe {
        asm!("/* {} */", inout(zmm_reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

x86_vector! {
    Narrow(__m512i) of u16;
    min: _mm512_min_epi16, max: _mm512_max_epi16, add: _mm512_add_epi16, sub: _mm512_sub_epi16,
    and: _mm512_and_si512, or: _mm512_or_si512, greater: greater_16, equal: equal_16,
}

x86_vector! {
    Wide(__m512i) of u32;
    min: _mm512_min_epi32, max: _mm512_max_epi32, add: _mm512_add_epi32, sub: _mm512_sub_epi32,
    and: _mm512_and_si512, or: _mm512_or_si512, greater: greater_32, equal: equal_32,
}
