//! A Python function as a model.
//!
//! It runs on the thread that asked for the study, one call at a time. So it need not be
//! thread-safe, it keeps that thread's settings and debugger, and Ctrl-C reaches it.

use std::path::PathBuf;
use std::sync::mpsc::{Sender, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};

use mfmc_project::{Cancel, Event, Function, Returned};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::arrays::Matrix;

/// What a study asks of the calling thread.
pub(crate) enum Message {
    Call(Arc<Callable>, Array2<f64>, SyncSender<Returned>),
    Event(Event),
    Done,
}

/// An `Evaluator` or a `Pool` of the package.
#[derive(Debug)]
pub(crate) struct Callable {
    pub(crate) name: String,
    pub(crate) object: Py<PyAny>,
    pub(crate) cancel: Cancel,
    /// Its latest exception.
    pub(crate) raised: Mutex<Option<PyErr>>,
}

impl Callable {
    /// The array belongs to Python, so a model may change it or keep it.
    pub(crate) fn call(&self, py: Python<'_>, inputs: Array2<f64>) -> Returned {
        if self.cancel.is_raised() {
            return interrupted();
        }
        let call = || -> PyResult<_> {
            let reply = self.object.bind(py).call1((inputs.into_pyarray(py),))?;
            let (rows, names, seconds, error): (Matrix<'_>, _, _, Option<Bound<'_, PyAny>>) =
                reply.extract()?;
            let (values, width) = (rows.as_slice()?.to_vec(), rows.shape()[1]);
            let returned = Returned { values, width, names, seconds, failure: None };
            Ok((returned, error.map(PyErr::from_value)))
        };
        let (mut returned, error) = call().unwrap_or_else(|it| (Returned::default(), Some(it)));
        if let Some(error) = error {
            // Ctrl-C and `sys.exit` are no fault of the model, and end all other runs too.
            if !error.is_instance_of::<PyException>(py) {
                self.cancel.raise();
            }
            returned.failure = Some(format!("raised {error}"));
            let earlier = self.raised.lock().unwrap_or_else(PoisonError::into_inner).replace(error);
            drop(earlier);
        }
        returned
    }
}

fn interrupted() -> Returned {
    Returned { failure: Some("was interrupted".into()), ..Returned::default() }
}

#[derive(Debug)]
pub(crate) struct PythonFunction {
    pub(crate) callable: Arc<Callable>,
    pub(crate) key: String,
    pub(crate) mentions: Vec<PathBuf>,
    /// Whether it runs in other processes.
    pub(crate) is_pooled: bool,
    pub(crate) caller: Sender<Message>,
}

impl Function for PythonFunction {
    fn key(&self) -> &str {
        &self.key
    }

    fn mentions(&self) -> &[PathBuf] {
        &self.mentions
    }

    fn call(&self, inputs: &[f64], dimension: usize) -> Returned {
        let shape = (inputs.len() / dimension, dimension);
        let inputs = Array2::from_shape_vec(shape, inputs.to_vec()).expect("the rows are whole");
        // A pool only waits for one of its processes, which any thread may do.
        if self.is_pooled {
            return Python::attach(|py| self.callable.call(py, inputs));
        }
        let (reply, replies) = sync_channel(1);
        // If the caller has gone, so has the reply's sender.
        let _ = self.caller.send(Message::Call(Arc::clone(&self.callable), inputs, reply));
        replies.recv().unwrap_or_else(|_| interrupted())
    }
}
