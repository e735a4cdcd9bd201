//! A test that runs each of a backend's operations on a small case.

use fastrand::Rng;

use super::{Backend, Bits, Cpu, PANEL, Task, Vector, Words};

/// A multiple of every backend's step, and beyond every backend's depth.
const N_WORDS: usize = 102;

/// Its output is the same on every backend that works.
struct Trial;

#[test]
fn every_backend_gives_the_same_results() {
    let results: Vec<_> = Backend::available().iter().map(|cpu| cpu.run(Trial)).collect();
    assert!(results.iter().all(|result| *result == results[0]));
}

impl Task for Trial {
    type Output = Vec<u32>;

    #[inline(always)]
    fn run<C: Cpu>(self, cpu: C) -> Vec<u32> {
        let mut rng = Rng::with_seed(0);
        let mut random_bits = |_| [[0; PANEL]; 2].map(|half| half.map(|_| rng.u16(..)));
        let words: Vec<Bits> = (0..2 * N_WORDS).map(&mut random_bits).collect();
        let xs: Vec<_> = words[..N_WORDS].iter().map(|bits| cpu.left(bits)).collect();
        let ys: Vec<_> = words[N_WORDS..].iter().map(|bits| cpu.right(bits)).collect();
        let mut results = vec![0; 2 * PANEL * PANEL];
        for (xs, ys) in xs.chunks(C::DEPTH).zip(ys.chunks(C::DEPTH)) {
            let mut add = |row: usize, panel: usize, counts: Words| {
                let sums = &mut results[(2 * row + panel) * PANEL..];
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            };
            cpu.differences(xs, [ys], 0..PANEL, &mut add);
            cpu.differences(xs, [ys, ys], 0..PANEL, &mut add);
        }
        let mut operands: Vec<[u32; 2]> = (0..PANEL).map(|_| [rng.u32(..), rng.u32(..)]).collect();
        operands.iter_mut().step_by(3).for_each(|pair| pair[0] = pair[1]);
        operate(cpu.narrow(), &operands, &mut results);
        operate(cpu.wide(), &operands, &mut results);
        results
    }
}

#[inline(always)]
fn operate<V: Vector>(zero: V, operands: &[[u32; 2]], results: &mut Vec<u32>) {
    for pairs in operands.chunks(V::LANES) {
        let mut a = zero;
        let mut b = zero;
        for (lane, pair) in pairs.iter().enumerate() {
            a.set(lane, pair[0]);
            b.set(lane, pair[1]);
        }
        let sum = a.add(zero.splat(77));
        let all = [a.min(b), a.max(b), sum, a.sub(b), a.and(b), a.or(b), a.greater(b), a.equal(b)];
        results.extend((0..V::LANES).flat_map(|lane| all.map(|vector| vector.get(lane))));
    }
}
