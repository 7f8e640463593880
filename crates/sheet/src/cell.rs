//! What the text of one cell means.

/// The number in a cell, with a point or a comma as its decimal mark.
pub fn number(text: &str) -> Option<f64> {
    if let Ok(value) = text.parse() {
        return Some(value);
    }
    if text.ends_with(',') || !text.starts_with(|c: char| c.is_ascii_digit() || "+-−.,".contains(c))
    {
        return None;
    }
    plain(text).parse().ok()
}

/// A number as Rust reads it. Fortran marks an exponent with a D, or if it has three digits with
/// its sign alone, as in `0.5-100`.
fn plain(text: &str) -> String {
    let mut text = text.replace(',', ".").replace('−', "-").replace(['D', 'd', 'E'], "e");
    let sign = text.len().saturating_sub(4);
    if text.contains('.') && !text.contains('e') && text.rfind(['+', '-']) == Some(sign) && sign > 0
    {
        text.insert(sign, 'e');
    }
    text
}

/// The unit in the last place of a number as it is written.
pub(crate) fn last_place(text: &str) -> f64 {
    let text = plain(text);
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    10.0_f64.powf(exponent.parse().unwrap_or(0.0) - decimals as f64)
}

/// Whether a cell holds a word that stands for a missing number.
pub(crate) fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 10] = [
        "n/a", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "<na>", "nan(ind)",
    ];
    text == "NA" || WORDS.iter().any(|word| text.trim_start_matches('-').eq_ignore_ascii_case(word))
}

/// Whether a cell holds a number, even a formatted one, or what stands for a missing one.
pub fn is_value(text: &str) -> bool {
    number(text).is_some() || is_formatted_number(text) || is_missing(text)
}

/// Whether a cell is like `(1,234.50)`, `$5`, `12%` or `0.5-`.
fn is_formatted_number(text: &str) -> bool {
    let digits = text.trim_matches(['(', ')', '$', '€', '£', '%', '-', ' ']);
    digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || c.is_whitespace() || ".,'".contains(c))
}

/// Whether `mark` could separate thousands in this text, as in `12,345`.
pub(crate) fn may_group_thousands(text: &str, mark: char) -> bool {
    let Some((head, tail)) = text.trim_start_matches(['+', '-', '−']).split_once(mark) else {
        return false;
    };
    (1..=3).contains(&head.len()) && !head.starts_with('0') && tail.len() == 3 && is_digits(tail)
}

/// Whether a cell can only be a number with a decimal comma.
pub(crate) fn has_decimal_comma(text: &str) -> bool {
    text.contains(',') && number(text).is_some() && !may_group_thousands(text, ',')
}

/// Whether a cell holds nothing but digits.
pub(crate) fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A name without its letter case and spacing, or the apostrophe that keeps a spreadsheet from
/// reading it as a formula.
pub fn loose_name(name: &str) -> String {
    let letters = name.trim_start_matches('\'').chars();
    letters.filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase).collect()
}
