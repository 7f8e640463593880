//! NumPy's matrices as faer's, and back.

use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rom::faer::MatRef;

pub(crate) type Matrix<'py, T = f64> = PyReadonlyArray2<'py, T>;
pub(crate) type Owned<'py, T = f64> = Bound<'py, PyArray2<T>>;

/// A view of an array that is contiguous by rows or by columns.
pub(crate) fn view<'a, T: Element>(array: &'a Matrix<'_, T>) -> PyResult<MatRef<'a, T>> {
    let (values, rows, columns) = (array.as_slice()?, array.shape()[0], array.shape()[1]);
    Ok(match array.is_fortran_contiguous() {
        true => MatRef::from_column_major_slice(values, rows, columns),
        false => MatRef::from_row_major_slice(values, rows, columns),
    })
}

pub(crate) fn optional<'a>(array: &'a Option<Matrix<'_>>) -> PyResult<Option<MatRef<'a, f64>>> {
    array.as_ref().map(view).transpose()
}

/// Appends a matrix's values, column by column.
fn append<T: Copy>(values: &mut Vec<T>, matrix: MatRef<'_, T>) {
    for column in matrix.col_iter() {
        match column.try_as_col_major() {
            Some(column) => values.extend_from_slice(column.as_slice()),
            None => values.extend(column.iter()),
        }
    }
}

pub(crate) fn owned<'py, T: Element + Copy>(py: Python<'py>, of: MatRef<'_, T>) -> Owned<'py, T> {
    let mut values = Vec::with_capacity(of.nrows() * of.ncols());
    append(&mut values, of);
    Array2::from_shape_vec(of.shape().f(), values).expect("the sizes agree").into_pyarray(py)
}
