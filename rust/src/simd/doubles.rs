//! Four double-precision numbers side by side, for loops too short for the compiler to vectorise.

use wide::f64x4;

/// A value can only be had from a [`super::Cpu`], so it proves that the CPU has these operations.
/// `min` and `max` are for numbers, and may give either side if one is NaN.
pub(crate) trait Doubles: Copy {
    fn load(self, values: &[f64; 4]) -> Self;
    fn values(self) -> [f64; 4];
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// `then` in the lanes that are less than `other`'s, and 0 in the rest.
    fn if_less(self, other: Self, then: Self) -> Self;
    /// A bit for each lane that equals `other`'s.
    fn equal_bits(self, other: Self) -> u64;

    #[inline(always)]
    fn splat(self, value: f64) -> Self {
        self.load(&[value; 4])
    }

    #[inline(always)]
    fn least(self) -> f64 {
        let [a, b, c, d] = self.values();
        super::lesser(super::lesser(a, c), super::lesser(b, d))
    }
}

impl Doubles for f64x4 {
    #[inline(always)]
    fn load(self, values: &[f64; 4]) -> Self {
        Self::new(*values)
    }
    #[inline(always)]
    fn values(self) -> [f64; 4] {
        self.to_array()
    }
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self - other
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.fast_min(other)
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.fast_max(other)
    }
    #[inline(always)]
    fn if_less(self, other: Self, then: Self) -> Self {
        self.simd_lt(other) & then
    }
    #[inline(always)]
    fn equal_bits(self, other: Self) -> u64 {
        self.simd_eq(other).to_bitmask().into()
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[derive(Clone, Copy)]
    pub(in crate::simd) struct AvxDoubles(__m256d);

    // SAFETY, throughout: only the backends that have AVX hand out a value, and both sides of each
    // transmute are four plain numbers.
    impl AvxDoubles {
        pub(in crate::simd) const ZERO: Self =
            Self(unsafe { transmute::<[f64; 4], __m256d>([0.0; 4]) });
    }

    impl super::Doubles for AvxDoubles {
        #[inline(always)]
        fn load(self, values: &[f64; 4]) -> Self {
            Self(unsafe { transmute::<[f64; 4], __m256d>(*values) })
        }
        #[inline(always)]
        fn values(self) -> [f64; 4] {
            unsafe { transmute::<__m256d, [f64; 4]>(self.0) }
        }
        #[inline(always)]
        fn add(self, other: Self) -> Self {
            Self(unsafe { _mm256_add_pd(self.0, other.0) })
        }
        #[inline(always)]
        fn sub(self, other: Self) -> Self {
            Self(unsafe { _mm256_sub_pd(self.0, other.0) })
        }
        #[inline(always)]
        fn min(self, other: Self) -> Self {
            Self(unsafe { _mm256_min_pd(self.0, other.0) })
        }
        #[inline(always)]
        fn max(self, other: Self) -> Self {
            Self(unsafe { _mm256_max_pd(self.0, other.0) })
        }
        #[inline(always)]
        fn if_less(self, other: Self, then: Self) -> Self {
            Self(unsafe { _mm256_and_pd(then.0, _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0)) })
        }
        #[inline(always)]
        fn equal_bits(self, other: Self) -> u64 {
            unsafe { _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0)) as u64 }
        }
    }
}
