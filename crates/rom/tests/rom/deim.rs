//! The choice of points against its plain definition, and DEIM across a parameter.

use rom::faer::{Mat, MatRef};
use rom::{Deim, Error, ParameterDeim, Rank, Scalar, Selection};

use crate::common::{assert_close, orthonormal, random, real_and_complex, scalar};

real_and_complex!(
    points_match_plain_elimination,
    a_bad_basis_is_refused,
    oversampling_is_exact_on_the_basis_and_amplifies_less,
    an_output_is_interpolated_across_a_parameter,
);

fn largest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
}

/// Takes each point from the residual, and then removes it with a rank-one update.
fn plain_points<T: Scalar>(basis: MatRef<'_, T>, selection: Selection) -> Vec<usize> {
    let mut rest = basis.to_owned();
    let next = |j: usize| {
        let (point, column, pivot) = if selection == Selection::Greedy {
            let point = largest(rest.col(j).iter().map(|entry| entry.squared()));
            (point, rest.col(j).to_owned(), rest[(point, j)])
        } else {
            let point = largest(rest.row_iter().map(|row| row.norm_l2()));
            (point, &rest * rest.row(point).adjoint(), rest.row(point).squared_norm_l2().into())
        };
        let change = |i: usize, k: usize| column[i] * rest[(point, k)] / pivot;
        rest = Mat::from_fn(rest.nrows(), rest.ncols(), |i, k| rest[(i, k)] - change(i, k));
        point
    };
    (0..basis.ncols()).map(next).collect()
}

fn points_match_plain_elimination<T: Scalar>() {
    // Next to the peak of a smooth residual, many rows differ only in their last digits.
    let wave = |i: usize, j: usize| ((i as f64 / 3000.0).powf(1.3) * (4.0 * j as f64) + 0.4).sin();
    let smooth = Mat::from_fn(3000, 12, |i, j| scalar::<T>(wave(i, j + 1), 0.3 * wave(i, j + 2)));
    let shapes = [(1, 1), (9, 1), (12, 8), (257, 9), (4200, 27)];
    let rough = shapes.map(|(rows, rank)| orthonormal::<T>(rows, rank, 3));
    for basis in rough.into_iter().chain([T::qr(smooth.as_ref()).0]) {
        let transposed = basis.transpose().to_owned();
        for selection in [Selection::Greedy, Selection::Pivoted] {
            let expected = plain_points(basis.as_ref(), selection);
            assert_eq!(selection.points(basis.as_ref()).unwrap(), expected);
            assert_eq!(selection.points(transposed.transpose()).unwrap(), expected);
        }
    }
}

fn a_bad_basis_is_refused<T: Scalar>() {
    let good = orthonormal::<T>(600, 10, 0);
    let with_last = |last: &dyn Fn(usize) -> T| {
        Mat::from_fn(600, 11, |i, j| if j < 10 { good[(i, j)] } else { last(i) })
    };
    let dependent = [
        with_last(&|i| good[(i, 3)]),
        with_last(&|i| good[(i, 1)] * 0.3 + good[(i, 9)] * 0.7),
        with_last(&|_| T::from(0.0)),
        Mat::zeros(5, 2),
        random(3, 4, 0),
    ];
    let spoiled = with_last(&|i| T::from(if i == 500 { f64::NAN } else { 1.0 }));
    for selection in [Selection::Greedy, Selection::Pivoted] {
        for basis in &dependent {
            assert!(matches!(Deim::fit(basis.as_ref(), selection), Err(Error::DependentBasis)));
        }
        let refused = Deim::fit(spoiled.as_ref(), selection);
        assert!(matches!(refused, Err(Error::NotFinite { row: 500, column: 10, .. })));
        assert!(Deim::fit(good.subcols(0, 0), selection).is_err());
    }
    for points in [9, 601] {
        let refused = Deim::fit(good.as_ref(), Selection::Oversampled { points });
        assert!(matches!(refused, Err(Error::Invalid { .. })));
    }
}

fn oversampling_is_exact_on_the_basis_and_amplifies_less<T: Scalar>() {
    for rank in [1, 6] {
        let basis = orthonormal::<T>(50, rank, 0);
        let amplification = |points: usize| {
            let deim = Deim::fit(basis.as_ref(), Selection::Oversampled { points }).unwrap();
            let samples = Mat::from_fn(points, rank, |i, j| basis[(deim.points()[i], j)]);
            assert!((deim.interpolate(samples.as_ref()).unwrap() - &basis).norm_max() < 1e-13);
            deim.amplification()
        };
        assert!(amplification(3 * rank) < 0.7 * amplification(rank));
        // Only every row, once each, gives exactly 1.
        assert_close(&[amplification(50)], &[1.0], 1e-13);
    }
}

fn an_output_is_interpolated_across_a_parameter<T: Scalar>() {
    let state = |node: usize, parameter: f64| (-parameter * node as f64 / 20.0).exp();
    let output = |parameter: f64| (0..40).map(|node| state(node, parameter)).sum::<f64>();
    let grid: Vec<f64> = (0..=90).map(|k| 0.1 + f64::from(k) / 100.0).collect();
    let states = Mat::from_fn(40, 91, |i, j| scalar::<T>(state(i, grid[j]), state(2 * i, grid[j])));
    let mut asked = Vec::new();
    let model = ParameterDeim::fit(&grid, states.as_ref(), Rank::Exactly(8), |index| {
        asked.push(grid[index]);
        output(grid[index])
    })
    .unwrap();
    assert_eq!((model.chosen(), asked.len()), (&asked[..], 8));

    let parameters = [0.1, 0.1234, 0.777, 1.0, 1.001];
    let mut outputs = [0.0; 5];
    assert_eq!(model.predict_batch(&parameters, &mut outputs).unwrap(), 1);
    assert_close(&outputs, &parameters.map(output), 1e-6);
    assert_eq!(model.predict(0.777).unwrap(), outputs[2]);
    for outside in [0.09, 1.001, f64::NAN] {
        assert!(matches!(model.predict(outside), Err(Error::Extrapolation { .. })));
    }
}
