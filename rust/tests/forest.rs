use fastrand::Rng;
use permlearn::Runner;
use permlearn::forest::{Forest, Grown, LANES, Sampling, Training, grow};
use permlearn::simd::Backend;

const N_ROWS: usize = 700;

/// Random features, of which the third decides the kind.
fn grown(backend: Backend, threads: usize, n_targets: usize) -> (Vec<f32>, Vec<u32>, Grown) {
    let mut rng = Rng::with_seed(0);
    let features: Vec<f32> = (0..N_ROWS * LANES).map(|_| rng.f32()).collect();
    let kinds: Vec<u32> = features.chunks(LANES).map(|row| (3.0 * row[2]) as u32).collect();
    let target =
        |&kind: &u32| (0..n_targets).map(move |g| f32::from(g == 0 || g % 3 == kind as usize));
    let targets: Vec<f32> = kinds.iter().flat_map(target).collect();
    let training = Training {
        features: &features,
        lanes: &[0, 1, 2, 3, 4, 5, 6, 7],
        targets: &targets,
        kinds: &kinds,
        sampling: Sampling { seed: 1, in_bag: 0.5, kept: 1.0 },
        leaf: 1,
        backend,
    };
    let trees = grow(&training, 20, &Runner::new(threads)).unwrap();
    (features, kinds, trees)
}

fn view(trees: &Grown) -> Forest<'_> {
    let Grown { nodes, spans, starts, kinds, weights, .. } = trees;
    Forest { nodes, spans, starts, kinds, weights, n_features: LANES, n_kinds: 3 }
}

#[test]
fn backends_and_threads_grow_the_same_trees() {
    for n_targets in [4, 8, 12] {
        let (_, _, expected) = grown(Backend::available()[0], 1, n_targets);
        assert!(expected.gains[2] > 0.8 * expected.gains.iter().sum::<f64>());
        for backend in Backend::available() {
            let (_, _, found) = grown(backend, 3, n_targets);
            assert_eq!((&found.nodes, &found.weights), (&expected.nodes, &expected.weights));
        }
    }
}

#[test]
fn training_rows_hear_mostly_their_own_kind() {
    let (features, kinds, trees) = grown(Backend::current().unwrap(), 1, 4);
    let mixture = view(&trees).mix(&features, 1, None, &Runner::new(2)).unwrap();
    let rows = kinds.iter().zip(&mixture.lengths);
    let owners = rows.flat_map(|(kind, &n)| std::iter::repeat_n(kind, n as usize));
    let entries = owners.zip(&mixture.kinds).zip(&mixture.shares);
    let own: f64 = entries.filter(|((a, b), _)| a == b).map(|(_, share)| share).sum();
    let total: f64 = mixture.shares.iter().sum();
    assert!((total - 20.0 * N_ROWS as f64).abs() < 1e-6 && own > 0.95 * total);
}

#[test]
fn a_damaged_forest_never_panics() {
    let mut rng = Rng::with_seed(0);
    let runner = Runner::new(1);
    let (features, _, mut trees) = grown(Backend::current().unwrap(), 1, 4);
    let mut n_refused = 0;
    for round in 0..400 {
        let pick = |trees: &mut Grown, at: usize, value: u32| {
            let all =
                [trees.nodes.as_flattened_mut(), trees.spans.as_flattened_mut(), &mut trees.kinds];
            let len = all[round % 3].len();
            std::mem::replace(&mut all[round % 3][at % len], value)
        };
        let at = rng.usize(..);
        let value = rng.u32(..) >> rng.u32(..32);
        let sound = pick(&mut trees, at, value);
        let mixed = view(&trees).mix(&features[..40 * LANES], 1, None, &runner);
        let is_refused = view(&trees).check(&runner).is_err();
        assert!(is_refused || mixed.is_ok());
        n_refused += usize::from(is_refused);
        pick(&mut trees, at, sound);
    }
    assert!(n_refused > 100);
}

#[test]
fn a_pruned_forest_mixes_as_the_whole_one_does() {
    let runner = Runner::new(1);
    let (features, _, trees) = grown(Backend::current().unwrap(), 1, 4);
    let by_kind = |forest: Forest, leaf: u32, row: &[f32]| {
        let mixture = forest.mix(row, leaf, None, &runner).unwrap();
        let mut shares = [0.0; 3];
        for (&kind, share) in mixture.kinds.iter().zip(mixture.shares) {
            shares[kind as usize] = share;
        }
        shares
    };
    for leaf in [3, 20, 100_000] {
        let pruned = view(&trees).pruned(leaf, &runner).unwrap();
        assert!(pruned.nodes.len() < trees.nodes.len());
        for row in features.chunks(LANES).take(100) {
            let found = by_kind(view(&pruned), leaf, row);
            let expected = by_kind(view(&trees), leaf, row);
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
