//! A simulator's input file with placeholders. All its other bytes pass through as they are.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::error::{ensure, some_of};
use crate::form::Shown;

/// The escape `{{ "{{" }}`, a placeholder, or an opening without its end. In SPICE's `{{{ r }} * 2}`
/// the first brace is the deck's own.
static BRACES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?-u)\{\{(?:(?<escape>[ \t]*"\{\{"[ \t]*\}\})|(?<name>[^{}\r\n]*)\}\}|[^{]|\z)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The widest field, which is a whole card.
const MAX_WIDTH: usize = 80;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Template {
    /// Within the study's folder.
    pub(crate) path: PathBuf,
    /// The BLAKE3 hash of its contents when the study was read.
    pub(crate) digest: String,
    /// The input of each placeholder.
    #[serde(skip)]
    pub(crate) inputs: Vec<usize>,
}

/// An input, and the width of its field if it has one.
type Placeholder = (usize, Option<usize>);

impl Template {
    /// Reads a file and checks its placeholders against the inputs' names.
    pub(crate) fn open(folder: &Path, path: PathBuf, names: &[String]) -> Result<Self, String> {
        let (text, mut inputs) = (read(folder, &path)?, Vec::new());
        let noted = |(input, _)| {
            inputs.push(input);
            Ok(String::new())
        };
        substitute(&text, names, noted).map_err(|it| format!("{}, {it}", path.display()))?;
        ensure!(
            !inputs.is_empty(),
            "{} has no placeholder such as {{{{ {} }}}}; it must be UTF-8 or in a code page of \
             single bytes, not UTF-16",
            path.display(),
            names[0]
        );
        Ok(Self { path, digest: blake3::hash(&text).to_string(), inputs })
    }

    /// The file in a copy of the study's folder, with the values filled in.
    pub(super) fn fill(
        &self,
        folder: &Path,
        names: &[String],
        values: &[Shown<'_>],
    ) -> Result<Vec<u8>, String> {
        let (text, path) = (read(folder, &self.path)?, self.path.display());
        ensure!(
            blake3::hash(&text).to_string() == self.digest,
            "has the template {path}, which changed after the study was read; run again"
        );
        let value = |(input, width): Placeholder| match width {
            None => Ok(written(values[input])),
            Some(width) => in_field(values[input], width).ok_or_else(|| {
                format!("{} = {} does not fit in {width} columns", names[input], values[input])
            }),
        };
        substitute(&text, names, value).map_err(|it| format!("cannot be given {path}, {it}"))
    }
}

/// Whether some text has a placeholder for one of the inputs.
pub(crate) fn has_placeholder(text: &str, names: &[String]) -> bool {
    let mut found = BRACES.captures_iter(text.as_bytes());
    found.any(|braces| matches!(placeholder(&braces, names), Ok(Some(_))))
}

fn read(folder: &Path, path: &Path) -> Result<Vec<u8>, String> {
    let text = File::open(folder.join(path)).and_then(super::contents);
    text.map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// Replaces each placeholder, in one pass, so that no value is searched for further ones.
fn substitute(
    text: &[u8],
    names: &[String],
    mut value: impl FnMut(Placeholder) -> Result<String, String>,
) -> Result<Vec<u8>, String> {
    let (mut filled, mut done) = (Vec::with_capacity(text.len()), 0);
    for braces in BRACES.captures_iter(text) {
        let place = braces.get_match().range();
        let value =
            placeholder(&braces, names).and_then(|it| it.map_or(Ok("{{".into()), &mut value));
        let value = value.map_err(|problem| {
            let line = text[..place.start].iter().filter(|&&byte| byte == b'\n').count() + 1;
            format!("line {line}: {problem}")
        })?;
        filled.extend(&text[done..place.start]);
        filled.extend(value.as_bytes());
        done = place.end;
    }
    filled.extend(&text[done..]);
    Ok(filled)
}

/// What a match of [`BRACES`] stands for. The escape is none.
fn placeholder(braces: &Captures<'_>, names: &[String]) -> Result<Option<Placeholder>, String> {
    const ESCAPE: &str = r#"For two braces of the deck's own, write {{ "{{" }}"#;
    if braces.name("escape").is_some() {
        return Ok(None);
    }
    let Some(inside) = braces.name("name") else {
        return Err(format!("a {{{{ is not followed by a name and }}}}. {ESCAPE}"));
    };
    let inside = String::from_utf8_lossy(inside.as_bytes());
    let input = |name: &str| names.iter().position(|it| it == name.trim());
    let with_width = || {
        let (name, width) = inside.rsplit_once(':')?;
        let width = width.trim().parse().ok().filter(|width| (1..=MAX_WIDTH).contains(width))?;
        Some((input(name)?, Some(width)))
    };
    let found = input(&inside).map(|input| (input, None)).or_else(with_width);
    found.map(Some).ok_or_else(|| {
        format!(
            "{{{{{inside:.60}}}}} is not one of the inputs ({}), alone or with a width such as :10. \
             {ESCAPE}",
            some_of(names)
        )
    })
}

/// A real always has a point, without which Fortran supplies one, and YAML reads text.
fn written(value: Shown<'_>) -> String {
    match (value, value.to_string()) {
        (Shown::Real(_), text) if !text.contains('.') => text.replace('e', ".0e"),
        (_, text) => text,
    }
}

/// A value in so many columns. A real is the nearest that fits with three digits or more.
fn in_field(value: Shown<'_>, width: usize) -> Option<String> {
    /// The most that rounding to three digits changes a number by.
    const ROUNDING: f64 = 5e-3;
    let exact = written(value);
    match value {
        Shown::Label(_) => {
            (exact.len() <= width).then(|| exact.clone() + &" ".repeat(width - exact.len()))
        }
        Shown::Real(real) if exact.len() > width => {
            let forms = |places| match places {
                0 => [format!("{real:.0}."), format!("{real:.0e}").replace('e', ".e")],
                _ => [format!("{real:.places$}"), format!("{real:.places$e}")],
            };
            let error = |text: &String| text.parse().map_or(f64::NAN, |it: f64| (it - real).abs());
            let fitting = (0..width).flat_map(forms).filter(|text| text.len() <= width);
            let best = fitting.min_by(|a, b| error(a).total_cmp(&error(b)))?;
            (error(&best) <= ROUNDING * real.abs()).then(|| format!("{best:>width$}"))
        }
        _ => (exact.len() <= width).then(|| format!("{exact:>width$}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &[u8]) -> Result<Vec<u8>, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("deck"), text).unwrap();
        let names = ["r", "n", "wood type"].map(String::from);
        let values = [Shown::Real(1e-7), Shown::Whole(-3), Shown::Label("$1 {{ r }}")];
        Template::open(folder.path(), "deck".into(), &names)?.fill(folder.path(), &names, &values)
    }

    #[test]
    fn all_but_the_placeholders_keeps_its_bytes() {
        let deck =
            b"* 5 \xb5F\r\nR1 {{{ r }}*2} {{n}}\r\n{{\twood type }} {{ \"{{\" }}1}} {{ n:4 }}|";
        let expected = b"* 5 \xb5F\r\nR1 {1.0e-7*2} -3\r\n$1 {{ r }} {{1}}   -3|";
        assert_eq!(filled(deck).unwrap(), expected);
    }

    #[test]
    fn a_mistake_gives_its_line() {
        for (deck, cause) in [
            (&b"{{ r }}\r\n{{ R }}"[..], "deck, line 2: {{ R }} is not one of the inputs (r, n"),
            (b"{{ r:.3f }}", "a width such as"),
            (b"\n\n{{ r }\n}", "line 3: a {{ is not followed"),
            (b"{{ r }} {{", "is not followed"),
            (b"{{ n:1 }}", "n = -3 does not fit in 1 columns"),
            (b"\xff\xfe{\0{\0r\0}\0}\0", "UTF-16"),
        ] {
            let error = filled(deck).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_field_holds_the_nearest_number_that_fits() {
        for (value, expected) in [
            (0.25, "    0.25"),
            (-1.234_567_89, "-1.23457"),
            (1_234_567.89, "1234568."),
            (2.123_456e11, "2.123e11"),
            (-7.654_321e-9, "-7.65e-9"),
            (9.999_999_99, "     10."),
        ] {
            assert_eq!(in_field(Shown::Real(value), 8).unwrap(), expected);
        }
        assert_eq!(in_field(Shown::Real(1.44e-12), 6), None);
        assert_eq!(in_field(Shown::Label("oak"), 5).unwrap(), "oak  ");
    }
}
