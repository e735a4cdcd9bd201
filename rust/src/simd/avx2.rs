//! AVX2 has no popcount, so each half byte is looked up in a table held in a register.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Popcount, PopcountTask, Words};

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi2");
        present.then_some(Self(()))
    }

    pub(super) fn run<T: PopcountTask>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2,popcnt,bmi2")]
        fn enabled<T: PopcountTask>(cpu: Avx2, task: T) -> T::Output {
            task.run(cpu)
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(self, task) }
    }
}

impl Popcount for Avx2 {
    const NIBBLES: bool = true;
    // Each word adds at most 4 to a byte, which holds 255.
    const DEPTH: usize = 62;
    type Sum = [__m256i; 4];

    #[inline(always)]
    fn zero(self) -> Self::Sum {
        // SAFETY: `self` proves AVX2.
        unsafe { [_mm256_setzero_si256(); 4] }
    }

    #[inline(always)]
    fn add(self, mut sum: Self::Sum, words: &Words, word: u32) -> Self::Sum {
        // SAFETY: `self` proves AVX2, and both sides of the transmute are 128 plain bytes.
        unsafe {
            let ones = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
            let ones = _mm256_broadcastsi128_si256(ones);
            let word = _mm256_set1_epi32(word as i32);
            let words = transmute::<Words, Self::Sum>(*words);
            for (bytes, others) in sum.iter_mut().zip(&words) {
                let differing = _mm256_xor_si256(*others, word);
                *bytes = _mm256_add_epi8(*bytes, _mm256_shuffle_epi8(ones, differing));
            }
        }
        sum
    }

    #[inline(always)]
    fn flush(self, sum: Self::Sum, totals: &mut Words) {
        // SAFETY: `self` proves AVX2, and both sides of each transmute are 128 plain bytes.
        unsafe {
            let mut vectors = transmute::<Words, Self::Sum>(*totals);
            for (total, bytes) in vectors.iter_mut().zip(&sum) {
                let halves = _mm256_maddubs_epi16(*bytes, _mm256_set1_epi8(1));
                *total = _mm256_add_epi32(*total, _mm256_madd_epi16(halves, _mm256_set1_epi16(1)));
            }
            *totals = transmute::<Self::Sum, Words>(vectors);
        }
    }
}
