//! Eight single-precision numbers side by side, on every backend, so that their sums are the same.
//!
//! The compiler does not reliably keep a dozen running sums in vector registers by itself.

use wide::f32x8;

/// A value can only be had from a [`super::Cpu`], so it proves that the CPU has these operations.
pub(crate) trait Floats: Copy {
    fn load(self, values: &[f32; 8]) -> Self;
    fn splat(self, value: f32) -> Self;
    fn values(self) -> [f32; 8];
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// self + other². It may be fused, so its last bit depends on the backend.
    fn add_square(self, other: Self) -> Self;
    /// A bit for each lane of a mask.
    fn bits(self) -> u64;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// A mask of the lanes that are no greater than `other`'s.
    fn at_most(self, other: Self) -> Self;
    /// Zero outside the lanes of `mask`.
    fn masked(self, mask: Self) -> Self;
    /// Adds `value` in the lanes of `mask`.
    #[inline(always)]
    fn add_where(self, mask: Self, value: f32) -> Self {
        self.add(self.splat(value).masked(mask))
    }
}

impl Floats for f32x8 {
    #[inline(always)]
    fn load(self, values: &[f32; 8]) -> Self {
        Self::new(*values)
    }
    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        Self::new([value; 8])
    }
    #[inline(always)]
    fn values(self) -> [f32; 8] {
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
    fn mul(self, other: Self) -> Self {
        self * other
    }
    #[inline(always)]
    fn add_square(self, other: Self) -> Self {
        other.mul_add(other, self)
    }
    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bitmask().into()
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
    fn at_most(self, other: Self) -> Self {
        self.simd_le(other)
    }
    #[inline(always)]
    fn masked(self, mask: Self) -> Self {
        self & mask
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[derive(Clone, Copy)]
    pub(in crate::simd) struct AvxFloats(__m256);

    // SAFETY, throughout: only the backends that have AVX and FMA hand out a value, and both sides
    // of each transmute are eight plain numbers.
    impl AvxFloats {
        pub(in crate::simd) const ZERO: Self =
            Self(unsafe { transmute::<[f32; 8], __m256>([0.0; 8]) });
    }

    impl super::Floats for AvxFloats {
        #[inline(always)]
        fn load(self, values: &[f32; 8]) -> Self {
            Self(unsafe { transmute::<[f32; 8], __m256>(*values) })
        }
        #[inline(always)]
        fn splat(self, value: f32) -> Self {
            Self(unsafe { _mm256_set1_ps(value) })
        }
        #[inline(always)]
        fn values(self) -> [f32; 8] {
            unsafe { transmute::<__m256, [f32; 8]>(self.0) }
        }
        #[inline(always)]
        fn add(self, other: Self) -> Self {
            Self(unsafe { _mm256_add_ps(self.0, other.0) })
        }
        #[inline(always)]
        fn sub(self, other: Self) -> Self {
            Self(unsafe { _mm256_sub_ps(self.0, other.0) })
        }
        #[inline(always)]
        fn mul(self, other: Self) -> Self {
            Self(unsafe { _mm256_mul_ps(self.0, other.0) })
        }
        #[inline(always)]
        fn add_square(self, other: Self) -> Self {
            Self(unsafe { _mm256_fmadd_ps(other.0, other.0, self.0) })
        }
        #[inline(always)]
        fn bits(self) -> u64 {
            unsafe { _mm256_movemask_ps(self.0) as u64 }
        }
        #[inline(always)]
        fn min(self, other: Self) -> Self {
            Self(unsafe { _mm256_min_ps(self.0, other.0) })
        }
        #[inline(always)]
        fn max(self, other: Self) -> Self {
            Self(unsafe { _mm256_max_ps(self.0, other.0) })
        }
        #[inline(always)]
        fn at_most(self, other: Self) -> Self {
            Self(unsafe { _mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.0) })
        }
        #[inline(always)]
        fn masked(self, mask: Self) -> Self {
            Self(unsafe { _mm256_and_ps(self.0, mask.0) })
        }
    }
}
