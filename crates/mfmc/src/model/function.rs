//! What a model is, and how closures become models.

use std::marker::PhantomData;

use crate::error::ModelError;

/// One worker's means of running a model, which owns that worker's workspace.
///
/// It is given a batch of inputs, one row for each sample, and fills a row of outputs for each. An
/// output must depend on its own input alone. Where the model diverges for an input, it writes NaN
/// and carries on. An error is fatal and stops the study.
pub type Evaluator<'a> = Box<dyn FnMut(&[f64], &mut [f64]) -> Result<(), ModelError> + Send + 'a>;

/// What is declared about a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    /// The name in results and errors. Without one it is "model 0", "model 1" and so on.
    pub name: Option<String>,
    /// The cost of one run. Without one it is measured, in seconds.
    pub cost: Option<f64>,
    /// The exact mean of each output of a low-fidelity model, which then need not be sampled for.
    pub mean: Option<Vec<f64>>,
}

impl ModelInfo {
    /// The name of the model, which stands at `index` in its study.
    pub(crate) fn label(&self, index: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("model {index}"))
    }
}

/// A map from inputs to outputs, shared by all workers.
///
/// A closure `|z: &[f64]| -> f64` is a model with one output, and [`batch`] makes one from a
/// closure over whole batches.
pub trait Model: Sync {
    /// A new evaluator for one worker.
    fn evaluator(&self) -> Evaluator<'_>;

    /// The number of outputs of one run.
    fn outputs(&self) -> usize {
        1
    }

    /// The name, cost and mean, where they are declared.
    fn info(&self) -> ModelInfo {
        ModelInfo::default()
    }

    /// Gives the model a name.
    fn named(self, name: impl Into<String>) -> Described<Self>
    where
        Self: Sized,
    {
        Described { info: ModelInfo { name: Some(name.into()), ..self.info() }, model: self }
    }

    /// Declares the cost of one run, in the units of the budget.
    fn with_cost(self, cost: f64) -> Described<Self>
    where
        Self: Sized,
    {
        Described { info: ModelInfo { cost: Some(cost), ..self.info() }, model: self }
    }

    /// Declares the exact mean of each output.
    fn with_mean(self, mean: impl Into<Vec<f64>>) -> Described<Self>
    where
        Self: Sized,
    {
        Described { info: ModelInfo { mean: Some(mean.into()), ..self.info() }, model: self }
    }
}

impl<F: Fn(&[f64]) -> f64 + Sync> Model for F {
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new(move |inputs, outputs| {
            let dimension = inputs.len().checked_div(outputs.len()).unwrap_or(1);
            for (output, input) in outputs.iter_mut().zip(inputs.chunks_exact(dimension)) {
                *output = self(input);
            }
            Ok(())
        })
    }
}

/// A model with a declared name, cost or mean.
#[derive(Clone, Debug)]
pub struct Described<M> {
    model: M,
    info: ModelInfo,
}

impl<M: Model> Model for Described<M> {
    fn evaluator(&self) -> Evaluator<'_> {
        self.model.evaluator()
    }

    fn outputs(&self) -> usize {
        self.model.outputs()
    }

    fn info(&self) -> ModelInfo {
        self.info.clone()
    }
}

/// A model with `outputs` outputs, from a closure that makes each worker's [`Evaluator`].
///
/// ```
/// // The powers z, z² and z³ of one input.
/// let powers = mfmc::batch(3, || {
///     // A workspace made here belongs to one worker.
///     |inputs: &[f64], outputs: &mut [f64]| {
///         for (z, row) in inputs.iter().zip(outputs.chunks_exact_mut(3)) {
///             row.copy_from_slice(&[*z, z * z, z * z * z]);
///         }
///         Ok(())
///     }
/// });
/// assert_eq!(mfmc::Model::outputs(&powers), 3);
/// ```
pub fn batch<F, E>(outputs: usize, evaluator: F) -> Batch<F, E>
where
    F: Fn() -> E + Sync,
    E: FnMut(&[f64], &mut [f64]) -> Result<(), ModelError> + Send,
{
    Batch { outputs, evaluator, made: PhantomData }
}

/// The model that [`batch`] makes.
#[derive(Clone, Debug)]
pub struct Batch<F, E> {
    outputs: usize,
    evaluator: F,
    made: PhantomData<fn() -> E>,
}

impl<F, E> Model for Batch<F, E>
where
    F: Fn() -> E + Sync,
    E: FnMut(&[f64], &mut [f64]) -> Result<(), ModelError> + Send,
{
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new((self.evaluator)())
    }

    fn outputs(&self) -> usize {
        self.outputs
    }
}
