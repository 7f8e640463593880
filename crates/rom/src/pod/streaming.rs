//! A POD of more snapshots than fit in memory.

use faer::{Mat, MatRef};

use super::methods::Modes;
use super::options::{PodOptions, centre, check_weights, weigh};
use super::rank::{Rank, norm_of};
use crate::error::{check_finite, check_size};
use crate::{Error, Pod, Result, Scalar};

/// The fewest snapshots that are worth a decomposition.
const LEAST_BATCH: usize = 32;

/// Builds a [`Pod`] from snapshots that arrive in pieces, in memory that does not grow with them.
///
/// It keeps the leading `capacity` modes, scaled by their singular values, and decomposes them
/// together with each batch of new snapshots (Himpe, Leibner and Rave 2018). The result is that of
/// [`Pod::fit_with`] for data of rank up to `capacity`. Otherwise the error is of the order of the
/// singular values left out, so take a capacity of about twice the rank wanted.
#[derive(Clone, Debug)]
pub struct StreamingPod<T: Scalar = f64> {
    capacity: usize,
    options: PodOptions,
    /// The modes so far, and their singular values.
    vectors: Mat<T>,
    values: Vec<f64>,
    /// The mean, the number and the Frobenius norm (centred and weighted) of the snapshots in them.
    mean: Mat<T>,
    count: usize,
    norm: f64,
    /// The snapshots that wait for their batch to fill, one after another.
    waiting: Vec<T>,
}

impl<T: Scalar> StreamingPod<T> {
    /// Prepares for snapshots of length `dimension`.
    ///
    /// # Errors
    /// If an option is not valid. Scaling is refused, since it needs every snapshot at once.
    pub fn new(dimension: usize, capacity: usize, options: &PodOptions) -> Result<Self> {
        if dimension == 0 {
            return Err(Error::NoData);
        }
        options.method.validate(Rank::AtMost(capacity))?;
        check_weights(options.weights.as_deref(), dimension)?;
        if let Some(variables) = options.scaled_variables {
            let expected = "unset when streaming: give each variable weights instead";
            return Err(Error::invalid("the number of scaled variables", variables, expected));
        }
        Ok(Self {
            capacity: capacity.min(dimension),
            options: options.clone(),
            vectors: Mat::zeros(dimension, 0),
            values: Vec::new(),
            mean: if options.centre { Mat::zeros(dimension, 1) } else { Mat::new() },
            count: 0,
            norm: 0.0,
            waiting: Vec::new(),
        })
    }

    /// Adds the columns of `snapshots`.
    ///
    /// # Errors
    /// If they have the wrong length or are not finite. None of them is then added.
    pub fn push(&mut self, snapshots: MatRef<'_, T>) -> Result<()> {
        let dimension = self.vectors.nrows();
        check_size("the length of a snapshot", snapshots.nrows(), dimension)?;
        check_finite("the snapshots", snapshots)?;
        for snapshot in snapshots.col_iter() {
            self.waiting.extend(snapshot.iter());
            if self.waiting.len() / dimension >= LEAST_BATCH.max(2 * self.capacity) {
                self.absorb_waiting()?;
            }
        }
        Ok(())
    }

    /// The POD of all the snapshots pushed.
    ///
    /// # Errors
    /// If they are zero, or if they or the capacity cannot give the `rank`.
    pub fn finish(mut self, rank: Rank) -> Result<Pod<T>> {
        rank.validate()?;
        self.absorb_waiting()?;
        let beyond_the_modes_kept = match rank {
            Rank::Energy(fraction) => (norm_of(&self.values) / self.norm).powi(2) < fraction,
            Rank::Exactly(count) | Rank::AtMost(count) => count > self.values.len(),
        };
        let full = self.values.len() == self.capacity && self.capacity < self.vectors.nrows();
        if full && beyond_the_modes_kept {
            let expected = format!("larger, to give {rank:?}");
            return Err(Error::invalid("the capacity", self.capacity, expected));
        }
        self.values.truncate(rank.select(&self.values, self.norm));
        let modes = Modes { vectors: self.vectors, values: self.values };
        Pod::new(modes, rank, self.options.weights, self.mean)
    }

    fn absorb_waiting(&mut self) -> Result<()> {
        let dimension = self.vectors.nrows();
        let added = self.waiting.len() / dimension;
        if added == 0 {
            return Ok(());
        }
        let mut batch = MatRef::from_column_major_slice(&self.waiting, dimension, added).to_owned();
        if self.options.centre {
            batch = self.centred(batch);
        }
        weigh(&mut batch, self.options.weights.as_deref(), f64::sqrt);
        self.norm = self.norm.hypot(batch.norm_l2());
        self.count += added;
        self.waiting.clear();

        let kept = self.values.len();
        let joined = Mat::from_fn(dimension, kept + batch.ncols(), |row, column| {
            match self.values.get(column) {
                Some(&value) => self.vectors[(row, column)] * value,
                None => batch[(row, column - kept)],
            }
        });
        let modes = self.options.method.decompose(joined.as_ref(), Rank::AtMost(self.capacity))?;
        (self.vectors, self.values) = (modes.vectors, modes.values);
        Ok(())
    }

    /// Centres `batch` on its own mean, and adds a column for the scatter between that mean and
    /// the one so far (Ross, Lim, Lin and Yang 2008).
    fn centred(&mut self, mut batch: Mat<T>) -> Mat<T> {
        let (old, new) = (self.count as f64, batch.ncols() as f64);
        let change = centre(&mut batch) - &self.mean;
        let share = new / (old + new);
        self.mean += &change * faer::Scale(T::from(share));
        let scatter = &change * faer::Scale(T::from((old * share).sqrt()));
        faer::concat![[batch, scatter]]
    }
}
