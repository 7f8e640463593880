//! A study's results as text for a terminal.

use std::fmt;

use report::printable;

use super::sentences::account;
use super::summary::Summary;
use super::tables;

/// The outputs or fields that are shown.
const SHOWN: usize = 5;

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = self.items();
        let (shown, rest) = items.split_at(items.len().min(SHOWN));
        let lines = |sentences: Vec<String>| -> String {
            sentences.iter().map(|sentence| printable(sentence) + "\n").collect()
        };
        let mut parts = vec![lines(self.answers(shown))];
        let tables = [tables::estimates, tables::fields, tables::sobol];
        parts.extend(tables.iter().filter_map(|table| Some(table(self, shown)?.to_string())));
        parts.extend(self.shifting().map(|sentence| sentence + "\n"));
        if !rest.is_empty() {
            let (table, count) = (self.full_table(), rest.len());
            parts.push(format!("{table} has {count} more outputs or fields.\n"));
        }
        parts.push(tables::models(&self.models).to_string());
        let first = self.subject(&items[0]);
        let closing =
            [Some(account(&self.spending)), Some(self.verdict(first)), self.prediction(first)];
        parts.push(lines(closing.into_iter().flatten().collect()));
        formatter.write_str(&parts.join("\n"))
    }
}
