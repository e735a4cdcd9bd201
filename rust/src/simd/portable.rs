//! The 128-bit vectors that every CPU of an architecture has: SSE2 on x86-64, and NEON on ARM.

use std::array::from_fn;
use std::ops::Range;

use wide::{f32x8, f64x4, i16x8, i32x4};

use super::{
    Bits, Cpu, Doubles, Floats, PANEL, PRODUCT_LEFT, PRODUCT_RIGHT, Pair, Products, QUARTER_LEFT,
    QUARTERS, Quads, Vector, Words,
};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Cpu for Portable {
    // A word adds at most 8 to each of a ranking's four byte sums, which hold 255.
    const DEPTH: usize = 31;
    const STEP: usize = 1;
    type Left = Words;
    type Right = Words;

    #[inline(always)]
    fn left(self, [low, high]: &Bits) -> Words {
        from_fn(|lane| u32::from(low[lane]) | u32::from(high[lane]) << 16)
    }

    #[inline(always)]
    fn right(self, bits: &Bits) -> Words {
        self.left(bits)
    }

    /// NEON counts the bits of bytes, so the sums stay bytes until the end.
    #[inline(always)]
    fn differences<const N: usize>(
        self,
        xs: &[Words],
        panels: [&[Words]; N],
        rows: Range<usize>,
        mut emit: impl FnMut(usize, usize, Words),
    ) {
        for (panel, ys) in panels.into_iter().enumerate() {
            for row in rows.clone() {
                let mut sums = [0u8; 4 * PANEL];
                for (x, y) in xs.iter().zip(ys) {
                    let differing: Words = from_fn(|lane| y[lane] ^ x[row]);
                    let bytes: &[u8; 4 * PANEL] = wide::bytemuck::cast_ref(&differing);
                    for (sum, byte) in sums.iter_mut().zip(bytes) {
                        *sum += byte.count_ones() as u8;
                    }
                }
                let sums = sums.as_chunks::<4>().0;
                emit(
                    row,
                    panel,
                    from_fn(|lane| sums[lane].iter().map(|&sum| u32::from(sum)).sum()),
                );
            }
        }
    }

    #[inline(always)]
    fn narrow(self) -> impl Vector {
        Narrow(i16x8::ZERO)
    }

    #[inline(always)]
    fn wide(self) -> impl Vector {
        Wide(i32x4::ZERO)
    }

    #[inline(always)]
    fn products<'a>(
        self,
        left: &[Quads<PRODUCT_LEFT>],
        right: impl Iterator<Item = &'a Quads<PRODUCT_RIGHT>> + Clone,
    ) -> Products {
        use wide::bytemuck::cast;
        type Half = [Pair; PRODUCT_RIGHT / 2];
        let mut products = [[[i32x4::ZERO; 4]; 2]; PRODUCT_LEFT];
        for (first_row, half) in QUARTERS {
            let mut sums = [[i32x4::ZERO; 4]; QUARTER_LEFT];
            for (left, right) in left.iter().zip(right.clone()) {
                let y0 = cast::<Half, [i16x8; 4]>(right[0].as_chunks().0[half]);
                let y1 = cast::<Half, [i16x8; 4]>(right[1].as_chunks().0[half]);
                for (row, sums) in (first_row..).zip(&mut sums) {
                    let x0: i16x8 = cast([left[0][row]; 4]);
                    let x1: i16x8 = cast([left[1][row]; 4]);
                    for (register, sum) in sums.iter_mut().enumerate() {
                        *sum += (x0 + y1[register]).dot(x1 + y0[register]);
                    }
                }
            }
            for (row, sums) in (first_row..).zip(sums) {
                products[row][half] = sums;
            }
        }
        cast(products)
    }

    #[inline(always)]
    fn doubles(self) -> impl Doubles {
        f64x4::ZERO
    }

    #[inline(always)]
    fn floats(self) -> impl Floats {
        f32x8::ZERO
    }
}

macro_rules! portable_vector {
    ($name:ident($register:ty) of $lane:ty as $unsigned:ty) => {
        #[derive(Clone, Copy)]
        struct $name($register);

        impl Vector for $name {
            const LANES: usize = size_of::<$register>() / size_of::<$lane>();
            const BITS: u32 = <$lane>::BITS;

            #[inline(always)]
            fn splat(self, value: u32) -> Self {
                Self(<$register>::splat(value as $lane))
            }
            #[inline(always)]
            fn get(&self, lane: usize) -> u32 {
                (self.0.as_array()[lane] as $unsigned).into()
            }
            #[inline(always)]
            fn set(&mut self, lane: usize, value: u32) {
                self.0.as_mut_array()[lane] = value as $lane;
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                Self(self.0.min(other.0))
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                Self(self.0.max(other.0))
            }
            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
            #[inline(always)]
            fn sub(self, other: Self) -> Self {
                Self(self.0 - other.0)
            }
            #[inline(always)]
            fn and(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
            #[inline(always)]
            fn or(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                Self(self.0.simd_gt(other.0))
            }
            #[inline(always)]
            fn equal(self, other: Self) -> Self {
                Self(self.0.simd_eq(other.0))
            }
        }
    };
}
portable_vector!(Narrow(i16x8) of i16 as u16);
portable_vector!(Wide(i32x4) of i32 as u32);
