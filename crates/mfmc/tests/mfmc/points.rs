//! Scrambled Sobol' points: that they form nets, are uniform, and converge as Owen's theory says.

use mfmc::{Distribution, Inputs, Sampling, Stream};

const REPLICATES: u64 = 8;

fn scrambled() -> Stream {
    Stream::PILOT.with(Sampling::Sobol)
}

fn cube(dimension: usize) -> Inputs {
    Inputs::new(vec![Distribution::Uniform { lower: 0.0, upper: 1.0 }; dimension]).unwrap()
}

/// The first 2ᵐ points of one replicate.
fn net(inputs: &Inputs, seed: u64, stream: Stream, replicate: u64, m: u32) -> Vec<f64> {
    let run = |level| (REPLICATES + replicate) << level..(REPLICATES + replicate + 1) << level;
    let runs = std::iter::once(replicate..replicate + 1).chain((0..m).map(run));
    runs.flat_map(|indices| inputs.draw(seed, stream, indices)).collect()
}

/// Whether each cell of a grid holds one point.
fn is_stratified(points: impl Iterator<Item = (f64, f64)>, columns: usize, rows: usize) -> bool {
    let cell = |(x, y)| (x * columns as f64) as usize * rows + (y * rows as f64) as usize;
    let mut cells: Vec<usize> = points.map(cell).collect();
    cells.sort_unstable();
    cells.into_iter().eq(0..columns * rows)
}

/// The errors of nets of 2ᵐ points on a function with mean 0.
fn errors(dimension: usize, m: u32, seeds: u64, function: fn(&[f64]) -> f64) -> Vec<f64> {
    let inputs = cube(dimension);
    let error = |run: u64| {
        let points = net(&inputs, run / REPLICATES, scrambled(), run % REPLICATES, m);
        points.chunks(dimension).map(function).sum::<f64>() / f64::from(1 << m)
    };
    (0..seeds * REPLICATES).map(error).collect()
}

fn moment(values: &[f64], power: i32) -> f64 {
    values.iter().map(|value| value.powi(power)).sum::<f64>() / values.len() as f64
}

#[test]
fn scrambled_streams_have_ids_of_their_own() {
    for (random, sobol) in [(1 << 60, 3 << 60), (2 << 60 | 1 << 32 | 5, 4 << 60 | 1 << 32 | 5)] {
        let [random, sobol] = [random, sobol].map(Stream::from_id);
        assert_eq!((random.with(Sampling::Sobol), sobol.with(Sampling::Random)), (sobol, random));
        assert_eq!((random.sampling(), sobol.sampling()), (Sampling::Random, Sampling::Sobol));
        assert_eq!(random.is_pilot(), sobol.is_pilot());
    }
    assert_eq!(Stream::training(1).with(Sampling::Sobol), Stream::training(1));
    assert_eq!(serde_json::to_string(&Sampling::default()).unwrap(), r#""sobol""#);
}

#[test]
fn every_replicate_is_a_net() {
    for (replicate, m) in (0..REPLICATES).zip([0, 1, 2, 3, 5, 8, 10, 12]) {
        let points = net(&cube(2), 3, scrambled(), replicate, m);
        for k in 0..=m {
            assert!(is_stratified(points.chunks(2).map(|z| (z[0], z[1])), 1 << k, 1 << (m - k)));
        }
    }
    let far = cube(2).draw(3, scrambled(), 14 << 46..(14 << 46) + 256);
    assert!(is_stratified(far.chunks(2).map(|z| (z[0], z[1])), 16, 16));
}

#[test]
fn saltellis_a_and_b_are_one_point() {
    let b = Stream::from_id(scrambled().id() | 1 << 32);
    let [a, b] = [scrambled(), b].map(|stream| net(&cube(1), 0, stream, 2, 8));
    assert!(is_stratified(a.into_iter().zip(b), 16, 16));
}

#[test]
fn inputs_past_the_table_are_random() {
    const LIMIT: usize = 21_201;
    let points = net(&cube(LIMIT + 1), 0, scrambled(), 0, 5);
    let axis = |input: usize| points.chunks(LIMIT + 1).map(move |z| (z[input], 0.0));
    assert!((0..LIMIT).all(|input| is_stratified(axis(input), 32, 1)));
    assert!(!is_stratified(axis(LIMIT), 32, 1));
    assert!((axis(LIMIT).map(|z| z.0).sum::<f64>() / 32.0 - 0.5).abs() < 0.2);
}

#[test]
fn each_point_is_uniform_and_replicates_are_independent() {
    let inputs = cube(2);
    for index in [0, 8, 1000, 999_999_999_999_999] {
        let mut counts = [0.0_f64; 64];
        for seed in 0..6400 {
            let z = [
                inputs.draw(seed, scrambled(), index..index + 1),
                inputs.draw(seed, scrambled(), 1..2),
            ];
            let cell = |x: f64| (4.0 * x) as usize;
            counts[16 * cell(z[0][0]) + 4 * cell(z[0][1]) + cell(z[1][0])] += 1.0;
        }
        // Pearson's statistic with 63 degrees of freedom passes 114 with probability 10⁻⁴.
        assert!(counts.iter().map(|count| (count - 100.0).powi(2) / 100.0).sum::<f64>() < 114.0);
    }
}

#[test]
fn the_error_is_normal_with_owens_variance() {
    // On a line, each of n cells adds the variance 1 / (12 n²), independently.
    for (m, seeds) in [(4, 250), (10, 250), (18, 8)] {
        let errors = errors(1, m, seeds, |z| z[0] - 0.5);
        let (variance, count) = (moment(&errors, 2), errors.len() as f64);
        let ratio = variance * 12.0 * 8f64.powi(m as i32);
        assert!((ratio - 1.0).abs() < 4.0 * (2.0 / count).sqrt(), "{m}: {ratio}");
        let kurtosis = moment(&errors, 4) / variance.powi(2);
        assert!((kurtosis - 3.0).abs() < 4.0 * (24.0 / count).sqrt(), "{m}: {kurtosis}");
    }
}

#[test]
fn the_variance_falls_as_the_cube_in_two_dimensions() {
    let variance =
        |m| moment(&errors(2, m, 25, |z| z[1] * (z[0] * z[1]).exp() - (1f64.exp() - 2.0)), 2);
    // The rate is n⁻³ ln n, which over this range gives an order of about 2.9.
    let order = (variance(6) / variance(14)).log2() / 8.0;
    assert!((2.75..3.1).contains(&order), "{order}");
}

#[test]
fn a_sample_does_not_depend_on_its_batch() {
    let inputs = Inputs::new([
        Distribution::Normal { mean: 0.0, std_dev: 1.0 },
        Distribution::Weibull { shape: 2.0, scale: 1.0 },
        Distribution::Gamma { shape: 2.0, scale: 1.0 },
    ]);
    let inputs = inputs.unwrap();
    for first in [0, (9 << 40) - 1000] {
        let alone = (first..first + 3000).flat_map(|i| inputs.draw(5, scrambled(), i..i + 1));
        assert!(alone.eq(inputs.draw(5, scrambled(), first..first + 3000)));
    }
}
