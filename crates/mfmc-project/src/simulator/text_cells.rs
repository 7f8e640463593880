//! Puts numbers in place of the text in a printed table, whose rows would pass for messages.

use std::collections::HashSet;

use sheet::{is_value, loose_name};

use crate::form::Form;

/// The columns that may hold text.
#[derive(Clone, Copy)]
pub(super) struct TextCells<'a> {
    /// The inputs' names and forms. A label that is echoed becomes its number.
    pub(super) inputs: &'a [String],
    pub(super) forms: &'a [Form],
    /// Under a header with all of these, text in any other column becomes NaN.
    pub(super) outputs: Option<&'a [String]>,
}

enum Column<'a> {
    Number,
    Label(&'a Form),
    Unused,
}

/// A header's delimiter and columns.
type Layout<'a> = (char, Vec<Column<'a>>);

impl<'a> TextCells<'a> {
    /// What was printed, with the same lines.
    pub(super) fn replace(self, printed: &[u8]) -> Vec<u8> {
        if self.outputs.is_none() && self.forms.iter().all(|form| form.labels().is_empty()) {
            return printed.into();
        }
        let (mut layout, mut numbered) = (None, String::new());
        for line in String::from_utf8_lossy(printed).split_inclusive('\n') {
            let row = line.trim_end_matches(['\r', '\n']);
            let replaced = layout.as_ref().and_then(|layout| as_numbers(row, layout));
            if replaced.is_none() {
                layout = self.header(row).or(layout);
            }
            numbered.extend([replaced.as_deref().unwrap_or(row), &line[row.len()..]]);
        }
        numbered.into_bytes()
    }

    /// The layout, if a line is a header with a column for text.
    fn header(self, line: &str) -> Option<Layout<'a>> {
        let labelled = self.inputs.iter().zip(self.forms).filter(|it| !it.1.labels().is_empty());
        let labelled = Vec::from_iter(labelled.map(|(name, form)| (loose_name(name), form)));
        let outputs =
            self.outputs.map(|all| HashSet::from_iter(all.iter().map(|it| loose_name(it))));
        [',', ';', '\t', ' '].into_iter().find_map(|delimiter| {
            let names = Vec::from_iter(cells(line, delimiter).map(|it| loose_name(&unquoted(it))));
            let named = HashSet::<String>::from_iter(names.iter().cloned());
            let outputs = outputs.as_ref().filter(|outputs| named.is_superset(outputs));
            let column = |name: &String| match labelled.iter().find(|it| it.0 == *name) {
                Some(&(_, form)) => Column::Label(form),
                None if outputs.is_some_and(|outputs| !outputs.contains(name)) => Column::Unused,
                None => Column::Number,
            };
            let columns = Vec::from_iter(names.iter().map(column));
            columns.iter().any(|it| !matches!(it, Column::Number)).then_some((delimiter, columns))
        })
    }
}

/// A line without its text, if it is a row of the table.
fn as_numbers(line: &str, (delimiter, columns): &Layout<'_>) -> Option<String> {
    let number = |(place, cell): (usize, &str)| match (columns.get(place)?, unquoted(cell)) {
        (Column::Label(form), text) => form.value_of(&text).map(|it| it.to_string()),
        (Column::Unused, text) if sheet::number(&text).is_none() => Some("nan".into()),
        (_, text) => (text.is_empty() || is_value(&text)).then(|| cell.to_owned()),
    };
    let row = cells(line, *delimiter).enumerate().map(number).collect::<Option<Vec<_>>>()?;
    (row.len() == columns.len()).then(|| row.join(&delimiter.to_string()))
}

/// The cells of a line, with their quotes. Spaces in a row are one delimiter.
fn cells(line: &str, delimiter: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let is_border = move |c: char| {
        is_quoted ^= c == '"';
        c == delimiter && !is_quoted
    };
    line.split(is_border).filter(move |cell| delimiter != ' ' || !cell.is_empty())
}

fn unquoted(cell: &str) -> String {
    let inner = cell.trim().strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inner.map_or_else(|| cell.trim().to_owned(), |it| it.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(printed: &str, outputs: Option<&[String]>) -> String {
        let forms = [Form::Labels(vec!["m".into(), "oak, \"dry\"".into(), "0".into()])];
        let cells = TextCells { inputs: &["m".into()], forms: &forms, outputs };
        String::from_utf8(cells.replace(printed.as_bytes())).unwrap()
    }

    #[test]
    fn echoed_labels_become_their_numbers() {
        for (printed, expected) in [
            (
                "using m now\nm,y\r\n\"oak, \"\"dry\"\"\",5\r\nm,6\n0,7\nDone",
                "using m now\nm,y\r\n1,5\r\n0,6\n2,7\nDone",
            ),
            ("  y  M\n  5  m\n", "  y  M\n5 0\n"),
            ("y\n0\n", "y\n0\n"),
        ] {
            assert_eq!(replaced(printed, None), expected);
        }
    }

    #[test]
    fn text_is_blanked_only_in_rows_and_beside_the_outputs() {
        for (printed, expected) in [
            (
                "Y,note\n1,\"slow, but ok\"\n2,\n3,7\nDone, bye\n",
                "Y,note\n1,nan\n2,nan\n3,7\nDone, bye\n",
            ),
            ("status m y\nok m NA\nTook 3 s\n", "status m y\nnan 0 NA\nTook 3 s\n"),
            ("y;status\n1,5;ok\nerror;2\n", "y;status\n1,5;nan\nerror;2\n"),
            ("z,status\n1,ok\n", "z,status\n1,ok\n"),
        ] {
            assert_eq!(replaced(printed, Some(&["y".into()])), expected);
        }
    }
}
