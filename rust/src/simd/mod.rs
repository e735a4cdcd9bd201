//! CPU backends, chosen at run time. This is the only module with `unsafe`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod doubles;
mod floats;
mod portable;
#[cfg(test)]
mod trial;
mod vector;

use std::ops::Range;
use std::sync::OnceLock;

use crate::{Error, Result};
pub(crate) use doubles::Doubles;
pub(crate) use floats::Floats;
pub(crate) use vector::Vector;

/// How many rankings lie side by side in packed form.
pub(crate) const PANEL: usize = 32;
/// A *word*: twice 16 bits of each ranking of a panel.
pub(crate) type Bits = [[u16; PANEL]; 2];
/// A 32-bit number for each ranking of a panel.
pub(crate) type Words = [u32; PANEL];

/// Two neighbouring features of one row, as integers.
pub(crate) type Pair = [i16; 2];
/// Two pairs of each of `N` rows: all the first pairs, and then all the second.
pub(crate) type Quads<const N: usize> = [[Pair; N]; 2];
/// The numbers of rows on the two sides of [`Cpu::products`]. AVX-512 needs a dozen running sums to
/// hide the latency of its instruction, and two of them for each load from the left.
pub(crate) const PRODUCT_LEFT: usize = 6;
pub(crate) const PRODUCT_RIGHT: usize = 32;
pub(crate) type Products = [[i32; PRODUCT_RIGHT]; PRODUCT_LEFT];
/// The other backends have too few registers for that, and compute a quarter of the products at a
/// time. Each quarter is given as (its first row on the left, which half of the rows on the right).
const QUARTERS: [(usize, usize); 4] = [(0, 0), (QUARTER_LEFT, 0), (0, 1), (QUARTER_LEFT, 1)];
const QUARTER_LEFT: usize = PRODUCT_LEFT / 2;
/// The number of rows that [`Cpu::rows_within`] takes.
pub(crate) const SCANNED_ROWS: usize = 64;

/// The operations that each backend implements. Holding a value proves that the CPU has its
/// instructions.
pub(crate) trait Cpu: Copy {
    /// The most words that [`Self::differences`] takes at once.
    const DEPTH: usize;
    /// Their number must be a multiple of this, as `DEPTH` is.
    const STEP: usize;
    /// Whether [`Self::products`] are Winograd's.
    const USES_WINOGRAD: bool = true;
    /// A word in the forms that the two sides of [`Self::differences`] read fastest.
    type Left: Copy;
    type Right: Copy;

    fn left(self, bits: &Bits) -> Self::Left;
    fn right(self, bits: &Bits) -> Self::Right;
    /// For these `rows` of `xs`, and perhaps the others of their groups of four, calls `emit` with the
    /// row, the panel, and the number of bits in which the row differs from each of its rankings.
    fn differences<const N: usize>(
        self,
        xs: &[Self::Left],
        panels: [&[Self::Right]; N],
        rows: Range<usize>,
        emit: impl FnMut(usize, usize, Words),
    );

    /// For each row x on the left and y on the right, a sum over their quads: of Winograd's
    /// (x₀ + y₁)·(x₁ + y₀), or else of x₀·y₀ + x₁·y₁.
    fn products<'a>(
        self,
        left: &[Quads<PRODUCT_LEFT>],
        right: impl Iterator<Item = &'a Quads<PRODUCT_RIGHT>> + Clone,
    ) -> Products;

    /// A bit for each row whose squared distance from the query is within the bound. If there is any,
    /// `squares` gets all the distances. Their last bits depend on the backend.
    #[inline(always)]
    fn rows_within<'a>(
        self,
        columns: impl Iterator<Item = &'a [f32; SCANNED_ROWS]>,
        query: &[f32],
        bound: f32,
        squares: &mut [f32; SCANNED_ROWS],
    ) -> u64 {
        let zero = self.floats();
        let mut sums = [zero; SCANNED_ROWS / 8];
        for (column, &value) in columns.zip(query) {
            let value = zero.splat(value);
            for (sum, lanes) in sums.iter_mut().zip(column.as_chunks().0) {
                *sum = sum.add_square(value.sub(zero.load(lanes)));
            }
        }
        // Most often there is no such row.
        let bound = zero.splat(bound);
        let mut least = sums[0];
        for sum in sums {
            least = least.min(sum);
        }
        let mut bits = 0;
        if least.at_most(bound).bits() != 0 {
            for (block, sum) in sums.into_iter().enumerate() {
                bits |= sum.at_most(bound).bits() << (8 * block);
                squares[8 * block..][..8].copy_from_slice(&sum.values());
            }
        }
        bits
    }

    /// Zeros in 16-bit lanes.
    fn narrow(self) -> impl Vector;
    /// Zeros in 32-bit lanes.
    fn wide(self) -> impl Vector;
    /// Eight zeros.
    fn floats(self) -> impl Floats;
    /// Four zeros.
    fn doubles(self) -> impl Doubles;
}

/// Work that is generic over the backend. Mark `run` and all that it calls `#[inline(always)]`, so
/// that they are compiled with the backend's instructions.
pub(crate) trait Task {
    type Output;
    fn run<C: Cpu>(self, cpu: C) -> Self::Output;
}

/// How fast a backend is, from the `gram_kendall` group of `cargo bench`.
pub(crate) struct Speeds {
    /// Pairs of items compared as packed bits, in a nanosecond.
    pub packed_pairs: f64,
    /// Bits made, in a nanosecond.
    pub packing: f64,
    /// Bytes that pass a stage of a merging network, in a nanosecond.
    pub merged_bytes: f64,
    /// The time for one cell of a contingency table.
    pub cell_nanos: f64,
    /// The size of a register.
    pub vector_bytes: usize,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Backend(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

impl Backend {
    /// Every backend that this CPU has, slowest first.
    pub fn available() -> Vec<Self> {
        let kinds = [
            Some(Kind::Portable),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Kind::Avx2),
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Kind::Avx512),
        ];
        kinds.into_iter().flatten().map(Self).collect()
    }

    /// The backend that `PERMLEARN_SIMD` named at the first call, or else the fastest.
    pub fn current() -> Result<Self> {
        static CURRENT: OnceLock<Result<Backend>> = OnceLock::new();
        let choose = || Self::named(&std::env::var("PERMLEARN_SIMD").unwrap_or_default());
        CURRENT.get_or_init(choose).clone()
    }

    fn named(wanted: &str) -> Result<Self> {
        let available = Self::available();
        let found = available.iter().rfind(|backend| wanted.is_empty() || backend.name() == wanted);
        found.copied().ok_or_else(|| {
            let names: Vec<_> = available.iter().map(|backend| backend.name()).collect();
            Error::Invalid(format!("PERMLEARN_SIMD is {wanted:?}, but this CPU offers {names:?}"))
        })
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Kind::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(_) => "avx512",
        }
    }

    pub(crate) fn speeds(self) -> Speeds {
        let ([packed_pairs, packing, merged_bytes, cell_nanos], vector_bytes) = match self.0 {
            Kind::Portable => ([100.0, 8.0, 50.0, 0.45], 16),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(_) => ([850.0, 18.0, 190.0, 0.2], 32),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(_) => ([1100.0, 25.0, 210.0, 0.2], 64),
        };
        Speeds { packed_pairs, packing, merged_bytes, cell_nanos, vector_bytes }
    }

    pub(crate) fn uses_winograd(self) -> bool {
        struct Ask;
        impl Task for Ask {
            type Output = bool;
            fn run<C: Cpu>(self, _: C) -> bool {
                C::USES_WINOGRAD
            }
        }
        self.run(Ask)
    }

    pub(crate) fn run<T: Task>(self, task: T) -> T::Output {
        match self.0 {
            Kind::Portable => task.run(portable::Portable),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(cpu) => cpu.run(task),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(cpu) => cpu.run(task),
        }
    }

    /// Lets the compiler vectorise `work`, an `#[inline(always)]` closure, for this backend.
    /// Rust never fuses or reorders floating-point operations, so the result is the same on all.
    #[inline(always)]
    pub(crate) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);
        impl<R, F: FnOnce() -> R> Task for Plain<F> {
            type Output = R;
            #[inline(always)]
            fn run<C: Cpu>(self, _: C) -> R {
                self.0()
            }
        }
        self.run(Plain(work))
    }
}

/// One instruction, where `f64::min` would also test for NaN.
#[inline(always)]
pub(crate) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
