//! CPU backends, chosen at run time. This is the only module with `unsafe`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use std::sync::OnceLock;

use crate::{Error, Result};

/// How many rankings lie side by side in packed form.
pub(crate) const PANEL: usize = 32;
/// One 32-bit word of each ranking of a panel.
pub(crate) type Words = [u32; PANEL];

/// Vector operations that count differing bits. Holding a value proves that the CPU has them.
pub(crate) trait Popcount: Copy {
    /// Whether only the low half of each byte of a word may hold bits.
    const NIBBLES: bool;
    /// How many words may be added to a sum before it is flushed.
    const DEPTH: usize;
    /// A running count for each ranking of a panel.
    type Sum: Copy;

    fn zero(self) -> Self::Sum;
    /// Adds the number of bits in which each of `words` differs from `word`.
    fn add(self, sum: Self::Sum, words: &Words, word: u32) -> Self::Sum;
    fn flush(self, sum: Self::Sum, totals: &mut Words);
}

/// Work that is generic over the backend. Mark `run` `#[inline(always)]`, so that it is compiled
/// with the backend's instructions.
pub(crate) trait PopcountTask {
    type Output;
    fn run(self, cpu: impl Popcount) -> Self::Output;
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
        let choose = || {
            let wanted = std::env::var("PERMLEARN_SIMD").unwrap_or_default();
            let available = Self::available();
            let is_wanted = |backend: &&Self| wanted.is_empty() || backend.name() == wanted;
            available.iter().rfind(is_wanted).copied().ok_or_else(|| {
                let names: Vec<_> = available.iter().map(|backend| backend.name()).collect();
                Error::Invalid(format!(
                    "PERMLEARN_SIMD is {wanted:?}, but this CPU offers {names:?}"
                ))
            })
        };
        CURRENT.get_or_init(choose).clone()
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

    /// About how many pairs of items the packed method compares in a nanosecond.
    pub(crate) fn packed_pairs_per_nano(self) -> usize {
        match self.0 {
            Kind::Portable => 65,
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(_) => 450,
            // Not measured: it needs a quarter of AVX2's instructions, on fewer ports.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(_) => 900,
        }
    }

    pub(crate) fn run<T: PopcountTask>(self, task: T) -> T::Output {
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
        impl<R, F: FnOnce() -> R> PopcountTask for Plain<F> {
            type Output = R;
            #[inline(always)]
            fn run(self, _: impl Popcount) -> R {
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
