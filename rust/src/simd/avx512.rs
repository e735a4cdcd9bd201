use std::arch::x86_64::*;
use std::mem::transmute;

use super::portable::Portable;
use super::{Popcount, PopcountTask, Words};

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let present = super::avx2::Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vpopcntdq");
        present.then_some(Self(()))
    }

    pub(super) fn run<T: PopcountTask>(self, task: T) -> T::Output {
        #[target_feature(enable = "avx2,popcnt,bmi2,avx512f,avx512bw,avx512vl,avx512vpopcntdq")]
        fn enabled<T: PopcountTask>(cpu: Avx512, task: T) -> T::Output {
            task.run(cpu)
        }
        // SAFETY: `self` exists only if `detect` found these features.
        unsafe { enabled(self, task) }
    }
}

impl Popcount for Avx512 {
    const NIBBLES: bool = false;
    const DEPTH: usize = 64;
    type Sum = [__m512i; 2];

    #[inline(always)]
    fn zero(self) -> Self::Sum {
        // SAFETY: `self` proves AVX-512.
        unsafe { [_mm512_setzero_si512(); 2] }
    }

    #[inline(always)]
    fn add(self, mut sum: Self::Sum, words: &Words, word: u32) -> Self::Sum {
        // SAFETY: `self` proves AVX-512, and both sides of the transmute are 128 plain bytes.
        unsafe {
            let word = _mm512_set1_epi32(word as i32);
            let words = transmute::<Words, Self::Sum>(*words);
            for (counts, others) in sum.iter_mut().zip(&words) {
                let differing = _mm512_xor_si512(*others, word);
                *counts = _mm512_add_epi32(*counts, _mm512_popcnt_epi32(differing));
            }
        }
        sum
    }

    #[inline(always)]
    fn flush(self, sum: Self::Sum, totals: &mut Words) {
        // SAFETY: both sides are 128 plain bytes.
        Portable.flush(unsafe { transmute::<Self::Sum, Words>(sum) }, totals);
    }
}
