//! Reads the table that a command prints, and pairs its rows with the samples.

use sheet::Sheet;

use super::Outputs;
use crate::error::ensure;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The samples that a command was given.
pub(super) struct Samples<'a> {
    pub(super) names: &'a [String],
    pub(super) values: &'a [f64],
}

impl Samples<'_> {
    pub(super) fn count(&self) -> usize {
        self.values.len() / self.names.len()
    }

    fn get(&self, sample: usize, input: usize) -> f64 {
        self.values[sample * self.names.len() + input]
    }
}

/// The outputs of all the samples, in their order.
pub(super) fn read(printed: &[u8], samples: &Samples<'_>) -> Result<Outputs> {
    let expected = samples.count();
    let sheet = Sheet::printed(printed, expected)?;
    let found = sheet.row_count();
    ensure!(
        found == expected || sheet.names().is_none(),
        "it has {found} rows for {expected} samples; print one for each, under a header of names"
    );
    outputs(&sheet, &order(&sheet, samples)?)
}

/// The outputs of the first samples, from a command that stopped short.
pub(super) fn read_start(printed: &[u8], samples: &Samples<'_>) -> Option<Outputs> {
    // The last line may have been cut anywhere.
    let whole_lines = &printed[..printed.iter().rposition(|&byte| byte == b'\n')?];
    let sheet = Sheet::printed(whole_lines, 0).ok()?;
    let values = samples.values.get(..sheet.row_count() * samples.names.len())?;
    let first = Samples { values, ..*samples };
    // Rows that echo other inputs than these are those of later samples.
    let is_in_step = |&(input, column): &(usize, usize)| {
        (0..first.count()).all(|row| agrees(&sheet, row, column, first.get(row, input)))
    };
    if !namesakes(&sheet, &first).iter().all(is_in_step) {
        return None;
    }
    outputs(&sheet, &Vec::from_iter(0..first.count())).ok()
}

fn outputs(sheet: &Sheet, rows: &[usize]) -> Result<Outputs> {
    let header = sheet.names().ok_or("there is no header; print the names of the outputs first")?;
    // A data frame prints its index as a column without a name.
    let columns = Vec::from_iter((0..header.len()).filter(|&column| !header[column].is_empty()));
    let names = Vec::from_iter(columns.iter().map(|&column| header[column].clone()));
    ensure!(!names.is_empty(), "its header names no output");
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
        return Err(sheet::Error::DuplicateColumn { name: name.clone() }.into());
    }
    let advice = if names.len() > 1 { ", or list only the others in `outputs`" } else { "" };
    let mut values = Vec::with_capacity(rows.len() * columns.len());
    for &row in rows {
        for &column in &columns {
            values.push(sheet.number_or_nan(row, column).map_err(|it| format!("{it}{advice}"))?);
        }
    }
    Ok(Outputs { names, values, log: String::new() })
}

/// Each input that has a column of its name, with that column.
fn namesakes(sheet: &Sheet, samples: &Samples<'_>) -> Vec<(usize, usize)> {
    let column = |(input, name): (usize, &String)| Some((input, sheet.column(name).ok()?));
    samples.names.iter().enumerate().filter_map(column).collect()
}

/// The row of each sample. A column that has an input's name and its values, in any order, is an
/// echo of it. Without one, the rows are in the order of the samples.
fn order(sheet: &Sheet, samples: &Samples<'_>) -> Result<Vec<usize>> {
    let in_order = Vec::from_iter(0..sheet.row_count());
    if in_order.len() != samples.count() {
        return Ok(in_order);
    }
    let holds = |pairs: &[Vec<usize>; 2], &(input, column): &(usize, usize)| {
        let mut pairs = pairs[0].iter().zip(&pairs[1]);
        pairs.all(|(&sample, &row)| agrees(sheet, row, column, samples.get(sample, input)))
    };
    let (mut echoes, unsorted) = (namesakes(sheet, samples), [in_order.clone(), in_order.clone()]);
    if echoes.iter().all(|echo| holds(&unsorted, echo)) {
        return Ok(in_order);
    }
    let printed = |row, column| sheet.number(row, column).unwrap_or(f64::NAN);
    let sorted_by = |echoes: &[(usize, usize)]| {
        let sorted = |value: &dyn Fn(usize, (usize, usize)) -> f64| {
            let mut places = in_order.clone();
            places.sort_by(|&a, &b| {
                let mut orders =
                    echoes.iter().map(|&echo| value(a, echo).total_cmp(&value(b, echo)));
                orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
            });
            places
        };
        [
            sorted(&|sample, (input, _)| samples.get(sample, input)),
            sorted(&|row, (_, column)| printed(row, column)),
        ]
    };
    echoes.retain(|echo| holds(&sorted_by(&[*echo]), echo));
    if echoes.iter().all(|echo| holds(&unsorted, echo)) {
        return Ok(in_order);
    }
    let pairs = sorted_by(&echoes);
    let look_alike = |rows: &[usize]| {
        echoes.iter().all(|&(_, column)| printed(rows[0], column) == printed(rows[1], column))
    };
    ensure!(
        echoes.iter().all(|echo| holds(&pairs, echo)) && !pairs[1].windows(2).any(look_alike),
        "its rows are not in the order of the samples, and the inputs in them have too few digits \
         to tell which is which"
    );
    let mut rows = in_order.clone();
    pairs[0].iter().zip(&pairs[1]).for_each(|(&sample, &row)| rows[sample] = row);
    Ok(rows)
}

/// Whether a cell is a value as printed to its digits, perhaps from single precision.
fn agrees(sheet: &Sheet, row: usize, column: usize, value: f64) -> bool {
    sheet.number(row, column).is_ok_and(|printed| {
        let distance = (printed - value).abs() - f64::from(f32::EPSILON) * value.abs();
        distance <= 0.0 || distance <= 0.5 * sheet.last_place(row, column)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_column(text: &str) -> Result<Vec<f64>> {
        let samples = Samples { names: &["x".into()], values: &[0.251, 0.75, 0.254] };
        let Outputs { names, values, .. } = read(text.as_bytes(), &samples)?;
        Ok(values.chunks(names.len()).map(|row| row[names.len() - 1]).collect())
    }

    #[test]
    fn ordinary_output_is_read() {
        for text in [
            "y\n1\n2\n3",
            " y\n 1.0D+00\n 0.2d1\n 0.3000+001\n",
            "Solver version 2.1\ny\n1\n2\n3\n",
            "Mesh: 40 x 40\n\nz y\n0 1\n0 2\n\n0 3\n\nDone.\nTook 0.3 s\n",
            "x,y\n0.75,2\n0.254,3\n0.251,1\n",
            "X;y\n7,50e-1;2\n2,51e-1;1\n2,54e-1;3\n",
            "x,y\n9.5,1\n8.5,2\n7.5,3\n",
            ",y\n0,1\n1,2\n2,3\n",
        ] {
            assert_eq!(last_column(text).unwrap(), [1.0, 2.0, 3.0], "{text:?}");
        }
        for text in [
            "y\n1\nNA\n3\n",
            "y\n1\n\n3\n",
            "y\n1\n\"\"\n3\n",
            "z,y\n0,1\n0,\n0,3\n",
            "z,y\n0,1\n,\n0,3\n",
        ] {
            assert_eq!(format!("{:?}", last_column(text).unwrap()), "[1.0, NaN, 3.0]", "{text:?}");
        }
    }

    #[test]
    fn doubtful_output_is_refused() {
        for (text, phrase) in [
            ("y,y\n1,1\n2,2\n3,3\n", "more than one column"),
            ("1\n2\n3\n", "no header"),
            ("10,20\n1,1\n2,2\n3,3\n", "no header"),
            ("Solver\n10\n1\n2\n3\n", "4 rows for 3"),
            ("y\n1\nretrying\n3\n", "\"retrying\""),
            ("y,status\n1,ok\n2,ok\n3,ok\n", "`outputs`"),
            ("y\n1\n3\n\n", "2 rows for 3"),
            ("x,y\n0.75,2\n0.25,3\n0.25,1\n", "too few digits"),
        ] {
            let error = last_column(text).unwrap_err().to_string();
            assert!(error.contains(phrase), "{text:?} gave {error}");
        }
    }
}
