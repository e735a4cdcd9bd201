//! A bitonic merge sort (Batcher 1968) that counts inversions, in every lane of a vector at once.
//!
//! A sorting network makes the same comparisons whatever the values, so the lanes never diverge. It
//! does not see which pairs it reorders, so the count comes from a *tag*: values are even, and
//! before a merge those of the right half get a 1 in the low bit. That also keeps equal values in
//! order. After the merge, let t(p) be the number of tags up to and including position p. At a left
//! value, t is the number of right values that overtook it. At the r right values it is 1, …, r. So
//! the inversions between the halves are Σ t(p) − r(r + 1)/2.
//!
//! Every comparison sends the lesser value to the earlier position. A length that is no power of
//! two therefore sorts as if it went on with infinities, whose comparisons are skipped.

use super::total::Total;
use crate::simd::Vector;

/// Runs this long are sorted in registers. 16 is no faster, even with AVX-512's 32 registers.
pub(super) const LEAF: usize = 8;
/// Stages that share one load and store. Their 8 values may lie in one set of an 8-way cache.
const FUSED_STAGES: u32 = 3;

/// The inversions of each lane, as LEAF · coarse + fine − excess.
pub(super) struct Inversions<V> {
    coarse: Total<V>,
    fine: Total<V>,
    excess: u64,
}

impl<V: Vector> Inversions<V> {
    #[inline(always)]
    pub(super) fn get(&self, lane: usize) -> u64 {
        LEAF as u64 * self.coarse.get(lane) + self.fine.get(lane) - self.excess
    }
}

/// Sorts even values, whose number is a multiple of [`LEAF`]. Equal ones are no inversion.
///
/// Each merge follows as soon as its halves are done, while they are in cache. There is no
/// recursion, which could not be inlined, and so would lose the backend's instructions.
#[inline(always)]
pub(super) fn sort<V: Vector>(values: &mut [V], zero: V) -> Inversions<V> {
    let mut count = Inversions { coarse: Total::new(zero), fine: Total::new(zero), excess: 0 };
    let len = values.len();
    for end in (LEAF..=len).step_by(LEAF) {
        // A last run with no partner waits until it is the right half of a longer one.
        let is_right = |start: usize, size: usize| start & size != 0 || end == len && start > 0;
        let leaf = &mut values[end - LEAF..end].as_chunks_mut().0[0];
        count.fine.add(sort_leaf(leaf, zero.splat(is_right(end - LEAF, LEAF).into())));
        let mut size = 2 * LEAF;
        while end & (size - 1) == 0 || end == len && size / 2 < len {
            let start = (end - 1) & !(size - 1);
            if end - start > size / 2 {
                merge(&mut values[start..end], size / 2, is_right(start, size), &mut count);
            }
            size *= 2;
        }
    }
    count
}

/// Returns the inversions, from comparing all pairs.
#[inline(always)]
fn sort_leaf<V: Vector>(leaf: &mut [V; LEAF], tag: V) -> V {
    let mut v = *leaf;
    let mut inversions = [tag.splat(0); 2];
    // Written out, as loops with a varying bound would not be unrolled.
    macro_rules! count_before {
        ($($j:literal)*) => {$(
            for i in 0..$j {
                inversions[i % 2] = inversions[i % 2].sub(v[i].greater(v[$j])).settled();
            }
        )*};
    }
    count_before!(1 2 3 4 5 6 7);
    stages::<V, LEAF, 2, true>(&mut v);
    stages::<V, LEAF, 4, true>(&mut v);
    stages::<V, LEAF, 8, true>(&mut v);
    for (slot, value) in leaf.iter_mut().zip(v) {
        *slot = value.add(tag);
    }
    inversions[0].add(inversions[1])
}

/// Merges the sorted runs before and after `half`, and tags the result if it `is_right`.
#[inline(always)]
fn merge<V: Vector>(run: &mut [V], half: usize, is_right: bool, count: &mut Inversions<V>) {
    let len = run.len();
    let n_right = (run.len() - half) as u64;
    count.excess += n_right * (n_right + 1) / 2;
    // The first stage compares mirror images. After it, each half is bitonic, and none of the
    // first is greater than any of the second. Later stages split such pieces in the same way.
    let is_whole = len == 2 * half;
    if !is_whole {
        let (left, right) = run.split_at_mut(half);
        for (a, b) in left.iter_mut().rev().zip(right) {
            order(a, b);
        }
    }
    let mut start = 0;
    let mut tags_before = run[0].splat(0);
    while start < len {
        let size = 1 << (len - start).ilog2();
        let (piece, rest) = run[start..].split_at_mut(size);
        if start > 0 {
            for (a, b) in piece.iter_mut().zip(rest) {
                order(a, b);
            }
        }
        // The first pass takes the odd stages, so that all later ones are fully fused.
        let mut widest = size;
        if size > LEAF {
            let n_stages = ((size / LEAF).ilog2() - 1) % FUSED_STAGES + 1;
            split(piece, n_stages, is_whole);
            widest >>= n_stages;
        }
        // The last split leaves parts of one leaf, so a stretch of this length is finished at once.
        let stretch = widest.min(LEAF << FUSED_STAGES);
        for at in (0..size >> stretch.ilog2()).map(|index| index * stretch) {
            // Split each part that starts here, the widest first.
            let mut span = widest;
            while span > LEAF {
                if at & (span - 1) == 0 {
                    split(&mut piece[at..at + span], FUSED_STAGES, false);
                }
                span >>= FUSED_STAGES;
            }
            let mut running_sum = tags_before.splat(0);
            for leaf in piece[at..at + stretch].as_chunks_mut().0 {
                count.coarse.add(tags_before);
                tags_before = tags_before.add(finish_leaf(leaf, is_right, &mut running_sum));
            }
            count.fine.add(running_sum);
        }
        start += size;
    }
}

/// The last stages of a merge. Returns the number of old tags, and sums their running counts.
#[inline(always)]
fn finish_leaf<V: Vector>(leaf: &mut [V; LEAF], is_right: bool, running_sum: &mut V) -> V {
    let mut v = *leaf;
    let mut tags = running_sum.splat(0);
    stages::<V, LEAF, LEAF, false>(&mut v);
    for value in v {
        tags = tags.add(value.and(value.splat(1))).settled();
        *running_sum = running_sum.add(tags).settled();
    }
    if is_right {
        for (slot, value) in leaf.iter_mut().zip(v) {
            *slot = value.or(value.splat(1));
        }
    } else {
        for (slot, value) in leaf.iter_mut().zip(v) {
            *slot = value.and(value.splat(!1));
        }
    }
    tags
}

#[inline(always)]
fn split<V: Vector>(piece: &mut [V], n_stages: u32, mirrored: bool) {
    match (n_stages, mirrored) {
        (1, false) => split_into::<V, 2, false>(piece),
        (2, false) => split_into::<V, 4, false>(piece),
        (_, false) => split_into::<V, 8, false>(piece),
        (1, true) => split_into::<V, 2, true>(piece),
        (2, true) => split_into::<V, 4, true>(piece),
        (_, true) => split_into::<V, 8, true>(piece),
    }
}

/// The first log₂ N stages of a merge, which leave N bitonic parts in order.
#[inline(always)]
fn split_into<V: Vector, const N: usize, const MIRRORED: bool>(piece: &mut [V]) {
    let width = piece.len() / N;
    let mut rest = piece;
    let mut parts = [(); N].map(|()| <&mut [V]>::default());
    for part in &mut parts {
        (*part, rest) = rest.split_at_mut(width);
    }
    for forward in 0..width {
        let backward = width - 1 - forward;
        let at = |part: usize| if MIRRORED && part >= N / 2 { backward } else { forward };
        let mut v = [parts[0][forward]; N];
        for part in 1..N {
            v[part] = parts[part][at(part)];
        }
        stages::<V, N, N, MIRRORED>(&mut v);
        for part in 0..N {
            parts[part][at(part)] = v[part];
        }
    }
}

/// Sorts each group of `SIZE`: two sorted halves if `MIRRORED`, or else a bitonic sequence.
#[inline(always)]
fn stages<V: Vector, const N: usize, const SIZE: usize, const MIRRORED: bool>(v: &mut [V; N]) {
    stage(v, if MIRRORED { SIZE - 1 } else { SIZE / 2 });
    stage(v, SIZE / 4);
    stage(v, SIZE / 8);
}

/// Orders each two values whose positions differ in just the bits of `mask`.
#[inline(always)]
fn stage<V: Vector, const N: usize>(v: &mut [V; N], mask: usize) {
    let old = *v;
    for (i, value) in v.iter_mut().enumerate().filter(|_| mask > 0) {
        let a = old[i.min(i ^ mask)];
        let b = old[i.max(i ^ mask)];
        *value = if i < i ^ mask { a.min(b) } else { a.max(b) };
    }
}

#[inline(always)]
pub(super) fn order<V: Vector>(a: &mut V, b: &mut V) {
    (*a, *b) = (a.min(*b), a.max(*b));
}
