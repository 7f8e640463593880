//! Errors that point at a line of the study file, and the checks that several keys share.

use std::collections::HashSet;
use std::fmt::Display;

use toml::Spanned;

/// A mistake in a study file.
pub(super) type Error = Box<dyn std::error::Error>;
pub(super) type Result<T> = std::result::Result<T, Error>;

/// The text of a study file.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub(super) &'a str);

impl Text<'_> {
    pub(super) fn error<T>(self, at: &Spanned<T>, problem: impl Display) -> Error {
        let line = self.0.bytes().take(at.span().start).filter(|&byte| byte == b'\n').count() + 1;
        format!("line {line}: {problem}").into()
    }

    pub(super) fn positive(self, key: &str, number: &Spanned<f64>) -> Result<f64> {
        match *number.get_ref() {
            value if value > 0.0 && value.is_finite() => Ok(value),
            value => {
                Err(self.error(number, format!("`{key}` must be positive and finite, not {value}")))
            }
        }
    }

    /// Names that differ, and that survive being the header of a CSV file.
    pub(super) fn names<'a>(
        self,
        names: impl IntoIterator<Item = &'a Spanned<String>>,
    ) -> Result<Vec<String>> {
        let mut seen = HashSet::new();
        let check = |spanned: &'a Spanned<String>| {
            let name = spanned.get_ref();
            let problem =
                if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
                    "must not be empty, have spaces at its ends, or hold control characters"
                } else if !seen.insert(name) {
                    "is used twice; rename one"
                } else {
                    return Ok(name.clone());
                };
            Err(self.error(spanned, format!("the name {name:?} {problem}")))
        };
        names.into_iter().map(check).collect()
    }

    /// The index of the input with this name.
    pub(super) fn input(self, name: &Spanned<String>, inputs: &[String]) -> Result<usize> {
        inputs.iter().position(|input| input == name.get_ref()).ok_or_else(|| {
            self.error(name, format!("{:?} is not one of the inputs {inputs:?}", name.get_ref()))
        })
    }
}
