//! CPU backends, chosen at run time. This is the only module with `unsafe`.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod doubles;
mod floats;
mod portable;
mod trial;
mod vector;

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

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

/// The operations that each backend implements. Holding a value proves that the CPU has its
/// instructions.
pub(crate) trait Cpu: Copy {
    /// The most words that [`Self::differences`] takes at once.
    const DEPTH: usize;
    /// Their number must be a multiple of this, as `DEPTH` is.
    const STEP: usize;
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

static DISTRUST: Mutex<Option<String>> = Mutex::new(None);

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

    /// The backend that `PERMLEARN_SIMD` named at the first call, or else the fastest. One that
    /// disagrees with the portable backend on a small case gives way to the next slower.
    pub fn current() -> Result<Self> {
        static CURRENT: OnceLock<Result<Backend>> = OnceLock::new();
        let choose = || {
            let wanted = std::env::var("PERMLEARN_SIMD").unwrap_or_default();
            let expected = Self(Kind::Portable).run(trial::Trial);
            let (backend, warning) = Self::choose(&wanted, |b| b.run(trial::Trial) == expected)?;
            DISTRUST.lock().into_iter().for_each(|mut slot| slot.clone_from(&warning));
            Ok(backend)
        };
        CURRENT.get_or_init(choose).clone()
    }

    /// If [`Self::current`] has passed over a backend, says so, once.
    pub fn take_warning() -> Option<String> {
        DISTRUST.try_lock().ok()?.take()
    }

    fn choose(wanted: &str, works: impl Fn(Self) -> bool) -> Result<(Self, Option<String>)> {
        let available = Self::available();
        let names: Vec<_> = available.iter().map(|backend| backend.name()).collect();
        let Some(first) = names.iter().rposition(|name| wanted.is_empty() || *name == wanted)
        else {
            let message = format!("PERMLEARN_SIMD is {wanted:?}, but this CPU offers {names:?}");
            return Err(Error::Invalid(message));
        };
        let chosen = available[..=first].iter().rposition(|&backend| works(backend)).unwrap_or(0);
        let warning = (chosen < first).then(|| {
            format!(
                "The {} backend gave a wrong answer on this CPU, so the slower {} backend is used. \
                 Results are not affected.",
                names[first], names[chosen]
            )
        });
        Ok((available[chosen], warning))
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

#[cfg(test)]
mod tests {
    use super::{Backend, trial::Trial};

    #[test]
    fn every_backend_passes_its_trial() {
        let results: Vec<_> = Backend::available().iter().map(|cpu| cpu.run(Trial)).collect();
        assert!(results.iter().all(|result| *result == results[0]));
    }

    #[test]
    fn a_backend_that_fails_gives_way_with_a_warning() {
        assert_eq!(Backend::choose("", |_| true).unwrap().1, None);
        for pair in Backend::available().windows(2) {
            let (slower, broken) = (pair[0].name(), pair[1].name());
            let (chosen, warning) = Backend::choose(broken, |cpu| cpu.name() != broken).unwrap();
            assert_eq!(chosen.name(), slower);
            assert!(warning.unwrap().contains(broken));
        }
    }
}
