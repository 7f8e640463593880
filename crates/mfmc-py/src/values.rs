//! Python's values as those of a study file.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use toml::{Table, Value};

/// No setting is nested half as deep, and a list that holds itself must not overflow the stack.
const MAX_DEPTH: usize = 16;

/// A key whose value is `None` is left out.
pub(crate) fn table(keys: &Bound<'_, PyDict>, depth: usize) -> PyResult<Table> {
    let given = keys.iter().filter(|(_, item)| !item.is_none());
    let entry = |(key, item): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let key: String = key.extract()?;
        let item = value(&key, &item, depth + 1)?;
        Ok((key, item))
    };
    given.map(entry).collect()
}

fn value(key: &str, item: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!("`{key}` is nested too deeply")));
    }
    Ok(if item.is_instance_of::<PyBool>() {
        Value::Boolean(item.extract()?)
    } else if item.is_instance_of::<PyInt>() {
        let too_large = |_| PyValueError::new_err(format!("`{key}` must be below 2**63 in size"));
        Value::Integer(item.extract().map_err(too_large)?)
    } else if item.is_instance_of::<PyFloat>() {
        Value::Float(item.extract()?)
    } else if item.is_instance_of::<PyString>() {
        Value::String(item.extract()?)
    } else if let Ok(keys) = item.cast::<PyDict>() {
        Value::Table(table(keys, depth)?)
    } else if item.is_instance_of::<PyList>() || item.is_instance_of::<PyTuple>() {
        let items = item.try_iter()?.map(|item| value(key, &item?, depth + 1));
        Value::Array(items.collect::<PyResult<_>>()?)
    } else if item.hasattr("tolist")? {
        value(key, &item.call_method0("tolist")?, depth + 1)?
    } else if item.hasattr("__fspath__")? {
        value(key, &item.call_method0("__fspath__")?, depth + 1)?
    } else {
        return Err(PyTypeError::new_err(format!("`{key}` cannot hold {}", item.repr()?)));
    })
}
