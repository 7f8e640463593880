//! POD and DEIM on the example of Chaturantabut and Sorensen (2010), real and complex.
//!
//! The values are from pyMOR 2026.1 (`pod`, `deim` and `qdeim`), and the ranks from opinf 0.6.

use std::f64::consts::PI;

use rom::faer::Mat;
use rom::{Complex64, Deim, Pod, PodMethod, PodOptions, Rank, Scalar, Selection};

use crate::common::{assert_close, outside, scalar};

struct Expected {
    singular_values: &'static [f64],
    weighted: [f64; 6],
    centred: [f64; 6],
    projection_error: f64,
    interpolations: [Interpolation; 2],
}

struct Interpolation {
    selection: Selection,
    points: &'static [usize],
    amplification: f64,
    error: f64,
}

const REAL: Expected = Expected {
    singular_values: &[
        24.82315654192294,
        16.11098411359329,
        11.635862956371126,
        8.14916071404285,
        5.739107855628817,
        3.949020400013587,
        2.70661192669436,
        1.8097436846064379,
        1.1948953263598587,
        0.7640063486219553,
        0.4762595752930209,
        0.28300240431540713,
    ],
    weighted: [
        25.167770103296025,
        16.90799546905581,
        12.541500353482201,
        9.019490293078803,
        6.503543056466336,
        4.577259381554011,
    ],
    centred: [
        16.21161905412987,
        11.97056565627306,
        8.171882649559873,
        5.841409716421381,
        3.956188841835324,
        2.74206133243906,
    ],
    projection_error: 0.028528412380830055,
    interpolations: [
        Interpolation {
            selection: Selection::Greedy,
            points: &[0, 12, 16, 21, 25, 38, 42, 55, 51, 62, 67, 4],
            amplification: 6.18614935153143,
            error: 0.03303517099031027,
        },
        Interpolation {
            selection: Selection::Pivoted,
            points: &[0, 19, 9, 23, 43, 39, 59, 55, 27, 71, 13, 66],
            amplification: 4.690556958427123,
            error: 0.03353122276618644,
        },
    ],
};

const COMPLEX: Expected = Expected {
    singular_values: &[
        37.131809046714245,
        22.585785662512606,
        13.101560402487335,
        7.328024241136874,
        3.95134485619437,
        2.039191927252249,
        0.9934110445612486,
        0.44714491818628443,
        0.18028874946762,
        0.06280121796124541,
    ],
    weighted: [
        38.12902418959398,
        24.06933059827759,
        14.464481790848971,
        8.348069915212761,
        4.622953797715498,
        2.4380029433731276,
    ],
    centred: [
        27.379965964006256,
        15.084975428763162,
        8.169989323408336,
        4.311066838466877,
        2.1916948430837198,
        1.0563878575133172,
    ],
    projection_error: 0.0017501303606347683,
    interpolations: [
        Interpolation {
            selection: Selection::Greedy,
            points: &[1, 12, 24, 36, 49, 5, 64, 76, 18, 87],
            amplification: 5.82986364953839,
            error: 0.0024438538769427417,
        },
        Interpolation {
            selection: Selection::Pivoted,
            points: &[0, 3, 9, 17, 26, 36, 47, 59, 72, 85],
            amplification: 3.6719530466756116,
            error: 0.002162524348880341,
        },
    ],
};

/// (1 − x) exp(3πi μ (x + 1)) exp(−μ (x + 1)) on 100 nodes of [−1, 1], or its real part.
fn wave<T: Scalar>(node: usize, parameter: f64) -> T {
    let x = -1.0 + 2.0 * node as f64 / 99.0;
    let value = (1.0 - x) * (Complex64::new(-1.0, 3.0 * PI) * parameter * (x + 1.0)).exp();
    scalar(value.re, value.im)
}

fn snapshots<T: Scalar>() -> Mat<T> {
    Mat::from_fn(100, 51, |node, j| wave(node, 1.0 + (PI - 1.0) * j as f64 / 50.0))
}

fn check<T: Scalar>(expected: &Expected) {
    let check_values = |values: &[f64], options: PodOptions| {
        let rank = Rank::Exactly(values.len());
        let pod = Pod::fit_with(snapshots::<T>().as_ref(), rank, &options).unwrap();
        assert_close(pod.singular_values(), values, 1e-12 * values[0]);
        pod
    };
    let weights = Some((0..100).map(|i| 1.0 + f64::from(i) / 100.0).collect());
    check_values(&expected.weighted, PodOptions { weights, ..PodOptions::default() });
    check_values(&expected.centred, PodOptions { centre: true, ..PodOptions::default() });

    let unseen = Mat::from_fn(100, 1, |node, _| wave::<T>(node, 1.17));
    let randomized = PodMethod::Randomized { oversampling: 10, power_iterations: 1, seed: 0 };
    for method in [PodMethod::default(), PodMethod::Svd, randomized] {
        let options = PodOptions { method, ..PodOptions::default() };
        let pod = check_values(expected.singular_values, options);
        assert_close(
            &[outside(pod.basis(), unseen.as_ref()) / expected.projection_error],
            &[1.0],
            1e-7,
        );
        for expected in &expected.interpolations {
            let deim = Deim::fit(pod.basis(), expected.selection).unwrap();
            assert_eq!(deim.points(), expected.points);
            let samples = Mat::from_fn(pod.rank(), 1, |i, _| unseen[(deim.points()[i], 0)]);
            let error = (deim.interpolate(samples.as_ref()).unwrap() - &unseen).norm_l2();
            let ratios = [deim.amplification() / expected.amplification, error / expected.error];
            assert_close(&ratios, &[1.0; 2], 1e-7);
        }
    }
}

#[test]
fn real_data_match() {
    check::<f64>(&REAL);
}

#[test]
fn complex_data_match() {
    check::<Complex64>(&COMPLEX);
}

#[test]
fn ranks_by_energy_match() {
    for (fraction, rank) in [(0.9, 4), (0.99, 7), (0.9999, 12), (0.999999, 15)] {
        let pod = Pod::fit(snapshots::<f64>().as_ref(), Rank::Energy(fraction)).unwrap();
        assert_eq!(pod.rank(), rank);
    }
}
