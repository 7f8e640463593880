//! Matrices to and from NumPy's `.npy` files.

use std::io;
use std::path::Path;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Mat, MatRef};
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriterBuilder};
use num_complex::{Complex32, Complex64};

use crate::save::{read, write_atomically};
use crate::{Error, Result, Scalar};

/// NumPy itself refuses a longer header by default.
const LONGEST_HEADER: usize = 10_000;

/// Reads a matrix that `numpy.save` wrote. A one-dimensional array becomes one column.
///
/// The file may be in C or Fortran order, of either byte order, and hold `float32`, `float64`,
/// `int32` or `int64`, or for a complex matrix also `complex64` or `complex128`.
///
/// # Errors
/// If the file is damaged, or holds anything else.
pub fn read_npy<T: Scalar>(path: impl AsRef<Path>) -> Result<Mat<T>> {
    parse(&read(path.as_ref())?)
        .map_err(|error| Error::Unreadable { what: ".npy file", reason: error.to_string() })
}

/// Writes `matrix` for `numpy.load`. If that fails, an earlier file at `path` stays whole.
pub fn write_npy<T: Scalar>(path: impl AsRef<Path>, matrix: MatRef<'_, T>) -> Result<()> {
    write_atomically(path.as_ref(), |file| {
        let descriptor = if T::IS_REAL { "'<f8'" } else { "'<c16'" };
        npyz::WriteOptions::new_header_only()
            .dtype(DType::parse(descriptor)?)
            .order(Order::Fortran)
            .shape(&[matrix.nrows() as u64, matrix.ncols() as u64])
            .writer(&mut *file)
            .write_header_only()?;
        for column in matrix.col_iter() {
            let entries: Vec<T> = column.iter().copied().collect();
            let parts = cast_slice::<T, f64>(&entries).iter();
            file.write_all(
                parts.map(|part| part.to_le_bytes()).collect::<Vec<_>>().as_flattened(),
            )?;
        }
        Ok(())
    })
}

fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.into())
}

fn parse<T: Scalar>(bytes: &[u8]) -> io::Result<Mat<T>> {
    screen_header(bytes)?;
    let file = NpyFile::new(bytes)?;
    let descriptor = file.dtype().descr();
    let kind = match file.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    match kind {
        Some((TypeChar::Float, 8)) => entries(file, |value: f64| [value]),
        Some((TypeChar::Float, 4)) => entries(file, |value: f32| [f64::from(value)]),
        Some((TypeChar::Int, 8)) => entries(file, |value: i64| [value as f64]),
        Some((TypeChar::Int, 4)) => entries(file, |value: i32| [f64::from(value)]),
        Some((TypeChar::Complex, _)) if T::IS_REAL => {
            Err(refusal("it holds complex numbers; read it as Complex64"))
        }
        Some((TypeChar::Complex, 16)) => entries(file, |z: Complex64| [z.re, z.im]),
        Some((TypeChar::Complex, 8)) => entries(file, |z: Complex32| [z.re.into(), z.im.into()]),
        _ => Err(refusal(format!("its type is {descriptor}; save it as float64 or complex128"))),
    }
}

/// Refuses what the header's parser cannot be trusted with: it allocates the length that a header
/// claims, takes exponential time on nested brackets, and multiplies the sides unchecked.
fn screen_header(bytes: &[u8]) -> io::Result<()> {
    let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ref rest @ ..]) => (u32::from_le_bytes([a, b, 0, 0]), rest),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err(refusal("it was not written by numpy.save; unpack a .npz file first")),
    };
    let header = rest.get(..length as usize).filter(|header| header.len() <= LONGEST_HEADER);
    let header = header.ok_or_else(|| refusal("its header is damaged or cut short"))?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Err(refusal("it holds records; save a plain array of numbers"));
    }
    let sides = header.split(|byte| b"([".contains(byte)).nth(1).unwrap_or_default();
    let sides = String::from_utf8_lossy(sides.split(|&byte| byte == b')').next().unwrap_or(sides));
    let mut sides = sides.split(',').map(str::trim).filter(|side| !side.is_empty());
    let size =
        sides.try_fold(1, |size: usize, side| size.checked_mul(side.parse::<usize>().ok()?.max(1)));
    if size.is_none_or(|size| size > bytes.len()) {
        return Err(refusal(
            "its shape does not fit its length: it is empty, damaged or cut short",
        ));
    }
    Ok(())
}

/// Reads entries of type `Stored`, each of which gives its real and any imaginary part.
fn entries<T: Scalar, Stored: Deserialize, const PARTS: usize>(
    file: NpyFile<&[u8]>,
    parts: impl Fn(Stored) -> [f64; PARTS],
) -> io::Result<Mat<T>> {
    let (rows, columns) = match *file.shape() {
        [rows] => (rows as usize, 1),
        [rows, columns] => (rows as usize, columns as usize),
        ref shape => {
            return Err(refusal(format!("its shape is {shape:?}; reshape it to a matrix")));
        }
    };
    let order = file.order();
    let mut matrix = Mat::<T>::zeros(rows, columns);
    let values = file.data().map_err(|error| refusal(error.to_string()))?;
    for (index, stored) in values.enumerate() {
        let place = match order {
            Order::C => (index / columns, index % columns),
            Order::Fortran => (index % rows, index / rows),
        };
        let stored = stored.map_err(|_| refusal("it is cut short"))?;
        let entry = std::slice::from_mut(&mut matrix[place]);
        cast_slice_mut::<T, f64>(entry)[..PARTS].copy_from_slice(&parts(stored));
    }
    Ok(matrix)
}
