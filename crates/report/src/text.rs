//! Numbers for people to read, and text that stays text.

use std::borrow::Cow;

/// A number to so many significant digits, with an exponent if it is very large or small.
///
/// ```
/// assert_eq!(report::number(32.4449, 4), "32.44");
/// assert_eq!(report::number(2.57e-7, 2), "2.6e-7");
/// ```
pub fn number(value: f64, digits: usize) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let precision = digits.saturating_sub(1);
    let exponent = value.abs().log10().floor() as i32;
    if (-3..6).contains(&exponent) {
        let decimals = (precision as i32 - exponent).max(0) as usize;
        format!("{value:.decimals$}")
    } else {
        format!("{value:.precision$e}")
    }
}

/// Text for a CSV cell, with an apostrophe in front if a spreadsheet would run it as a formula.
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Text for HTML content or a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The same for content, in which no line ends within a number's exponent.
pub(crate) fn prose(text: &str) -> String {
    let word = |word: &str| {
        let is_number = word.trim_end_matches(['.', ',', ':', ';']).parse::<f64>().is_ok();
        match is_number && word.contains("e-") {
            true => format!("<span class=\"whole\">{word}</span>"),
            false => escape(word),
        }
    };
    Vec::from_iter(text.split(' ').map(word)).join(" ")
}

/// Text without control characters, which a terminal would obey and XML forbids.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
