use super::{PANEL, Popcount, Words};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Popcount for Portable {
    const NIBBLES: bool = false;
    const DEPTH: usize = 64;
    type Sum = Words;

    #[inline(always)]
    fn zero(self) -> Words {
        [0; PANEL]
    }

    #[inline(always)]
    fn add(self, mut sum: Words, words: &Words, word: u32) -> Words {
        for (count, other) in sum.iter_mut().zip(words) {
            *count += (other ^ word).count_ones();
        }
        sum
    }

    #[inline(always)]
    fn flush(self, sum: Words, totals: &mut Words) {
        for (total, count) in totals.iter_mut().zip(sum) {
            *total += count;
        }
    }
}
