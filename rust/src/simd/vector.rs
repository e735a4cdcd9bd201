//! One register of signed integers, with a ranking in each lane.
//!
//! The compiler does not reliably vectorise a sorting network, so its few operations are named.

/// Arithmetic wraps, and a comparison gives −1 where it holds and 0 elsewhere. A value can only
/// be had from a [`super::Cpu`], so it proves that the CPU has these operations.
pub(crate) trait Vector: Copy {
    const LANES: usize;
    /// The width of a lane.
    const BITS: u32;

    /// A vector with the low bits of `value` in every lane.
    fn splat(self, value: u32) -> Self;
    /// The bits of one lane, as an unsigned number.
    fn get(&self, lane: usize) -> u32;
    fn set(&mut self, lane: usize, value: u32);
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    fn equal(self, other: Self) -> Self;

    /// An optimisation barrier: the same value, at no cost. It makes the compiler finish a running
    /// sum before it goes on. Otherwise it computes all the terms first, and spills them to memory.
    #[inline(always)]
    fn settled(self) -> Self {
        self
    }
}

/// Defines a [`Vector`] over an x86 register, from an intrinsic for each operation.
#[cfg(target_arch = "x86_64")]
macro_rules! x86_vector {
    ($name:ident($register:ty) of $lane:ty; $($method:ident: $intrinsic:expr),* $(,)?) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name($register);

        impl $name {
            const ZERO: Self = Self::of([0; Self::LANES]);

            #[inline(always)]
            const fn of(lanes: [$lane; Self::LANES]) -> Self {
                // SAFETY: both sides are plain bytes of one size.
                Self(unsafe { transmute::<[$lane; Self::LANES], $register>(lanes) })
            }
        }

        impl Vector for $name {
            const LANES: usize = size_of::<$register>() / size_of::<$lane>();
            const BITS: u32 = <$lane>::BITS;

            #[inline(always)]
            fn splat(self, value: u32) -> Self {
                Self::of([value as $lane; Self::LANES])
            }

            #[inline(always)]
            fn get(&self, lane: usize) -> u32 {
                // SAFETY: as in `of`, and a register is at least as aligned as its lanes.
                let lanes = unsafe { &*(&raw const self.0).cast::<[$lane; Self::LANES]>() };
                lanes[lane].into()
            }

            #[inline(always)]
            fn set(&mut self, lane: usize, value: u32) {
                // SAFETY: as in `get`.
                let lanes = unsafe { &mut *(&raw mut self.0).cast::<[$lane; Self::LANES]>() };
                lanes[lane] = value as $lane;
            }

            #[inline(always)]
            fn settled(self) -> Self {
                // SAFETY: `self` came from a backend that has these registers.
                Self(unsafe { settled(self.0) })
            }

            $(
                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    // SAFETY: `self` came from a backend that has this instruction.
                    Self(unsafe { $intrinsic(self.0, other.0) })
                }
            )*
        }
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use x86_vector;
