//! Finds one output in what a simulator wrote.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use regex::{Match, Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::simulator::Failure;

/// A number as programs print it, with Fortran's exponents.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) -? [0-9]* \. [0-9]+ (?: [eEdD] [-+]? [0-9]+ | [-+] [0-9]{3} (?-u:\b) )?
                      | -? [0-9]+ (?: \.? [eEdD] [-+]? [0-9]+ )?";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// The output's.
    pub(crate) name: String,
    /// Within the run's folder. Without one, standard output is read.
    pub(crate) file: Option<PathBuf>,
    pub(crate) pattern: String,
    pub(crate) take: Option<Take>,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

/// Which of several matches counts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Take {
    First,
    Last,
}

impl Reading {
    pub(crate) fn new(
        name: String,
        file: Option<PathBuf>,
        pattern: String,
        take: Option<Take>,
    ) -> Result<Self, String> {
        let regex = compile(&pattern).map_err(|error| error.to_string())?;
        ensure!(
            regex.captures_len() == 2,
            "the pattern of {name:?} needs one group in parentheses, around the number, as in \
             'gain = (\\S+)'; write any other as (?:…)"
        );
        Ok(Self { name, file, pattern, take, regex: regex.into() })
    }

    /// A pattern that finds too little may be the fault of this run. One that finds too much, or a
    /// part of a number, is the study's.
    pub(super) fn value(&self, text: &str) -> Result<f64, Failure> {
        let regex = self.regex.get_or_init(|| compile(&self.pattern).expect("it was checked"));
        let mut matches = regex.captures_iter(text).filter_map(|groups| groups.get(1));
        let found = if matches!(self.take, Some(Take::Last)) {
            matches.by_ref().last()
        } else {
            matches.next()
        };
        let found = found.ok_or_else(|| Failure::Run(self.problem("matches nothing")))?;
        let value = self.number(text, found)?;
        for other in matches.take_while(|_| self.take.is_none()) {
            let is_same = |it: f64| it == value || (it.is_nan() && value.is_nan());
            if !self.number(text, other).is_ok_and(is_same) {
                return Err(Failure::Setup(self.problem(&format!(
                    "matches both `{:.40}` and `{:.40}`; narrow it, or add take = \"first\" or \"last\"",
                    found.as_str(),
                    other.as_str()
                ))));
            }
        }
        Ok(value)
    }

    fn number(&self, text: &str, found: Match<'_>) -> Result<f64, Failure> {
        let word = found.as_str().trim();
        // A comma may part decimals, thousands or two numbers.
        let Some(value) = sheet::number(word).filter(|_| !word.contains(',')) else {
            return Err(Failure::Run(
                self.problem(&format!("finds `{word:.40}`, which is no number")),
            ));
        };
        // The numbers of a line are read from its start, since the sign in 1.0E-3 starts none.
        let line = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
        let (start, end) = (found.start() - line, found.end() - line);
        let numbers = NUMBER.find_iter(&text[line..]).take_while(|it| it.start() < end);
        match numbers.filter(|it| it.end() > start).find(|it| it.start() < start || it.end() > end)
        {
            Some(whole) => Err(Failure::Setup(self.problem(&format!(
                "takes only `{word:.40}` of the number `{:.40}`; capture all of it, as (\\S+) does",
                whole.as_str()
            )))),
            None => Ok(value),
        }
    }

    fn problem(&self, problem: &str) -> String {
        let place = self.file.as_ref().map_or("its output".into(), |it| it.display().to_string());
        format!("gave no {:?}: in {place}, the pattern '{}' {problem}", self.name, self.pattern)
    }
}

/// `^` and `$` are the ends of a line, however the file ends them.
fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, take: Option<Take>, text: &str) -> Result<f64, Failure> {
        Reading::new("y".into(), None, pattern.into(), take).unwrap().value(text)
    }

    #[test]
    fn numbers_are_read_as_simulators_print_them() {
        for (pattern, text, expected) in [
            (r"y =\s*(\S+)", "x = 1\ny =  -1.5D+02 N", -150.0),
            (r"^y = (.*)$", "dy = 1\r\ny = 0.25-100\r\n", 0.25e-100),
            (r"y = (\S+)", "y = 2.0\ny = +2.\n", 2.0),
            (r"y1(.{8})", "y1-1.0E-03-2.0E-03", -1e-3),
            (r"E-03(\S+)", "y1-1.0E-03-2.0E-03", -2e-3),
            (r"took (\d+)", "It took 12.\n", 12.0),
            (r"y = (\S+)", "y = -Infinity", f64::NEG_INFINITY),
        ] {
            assert_eq!(read(pattern, None, text).unwrap(), expected, "{text}");
        }
        assert!(read(r"y = (\S+)", None, "y = -nan\ny = NaN").unwrap().is_nan());
        let steps = "y = ****\ny = 2\ny = 3\n";
        assert_eq!(read(r"y = (\S+)", Some(Take::Last), steps).unwrap(), 3.0);
        assert_eq!(read(r"y = (\d+)", Some(Take::First), steps).unwrap(), 2.0);
    }

    #[test]
    fn a_doubtful_match_is_refused() {
        for (pattern, text, cause) in [
            (r"y = (\S+)", "x = 1", "matches nothing"),
            (r"y = (\S+)", "y = 1\ndy = 2", "both `1` and `2`"),
            (r"y = (\S+)", "y = ******", "no number"),
            (r"y = (\S+)", "y = 1,234", "no number"),
            (r"y = (\S+)", "y = 4.7k", "no number"),
            (r"y = ([-+.\deE]+)", "y = 1.5D+03", "only `1.5` of the number `1.5D+03`"),
            (r"y = (\d+)", "y = 1.5", "only `1`"),
            (r"y\D*([\d.]+)", "y = -1.5", "only `1.5`"),
            (r"y.*(\S+)", "y = 1.25", "only `5`"),
        ] {
            let error = read(pattern, None, text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
        assert!(Reading::new("y".into(), None, r"(y|z) = (\S+)".into(), None).is_err());
    }
}
