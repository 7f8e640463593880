//! Tells from their names which outputs are the values of one curve or field.
//!
//! They are those whose names differ only in their numbers, such as `u[0]` to `u[99]` or `T_3_7`.

use std::collections::{HashMap, HashSet};

/// Fewer outputs are easier to read in a table, and may well be in different units.
const FEWEST_VALUES: usize = 10;
/// A number with no more values than this counts components, as in `u1[5]`, and is part of the name.
const MOST_COMPONENTS: usize = 3;

/// An output by itself, or several as one.
#[derive(Debug, PartialEq)]
pub(super) enum Item {
    Single(usize),
    Field(Field),
}

#[derive(Debug, PartialEq)]
pub(super) struct Field {
    /// The outputs' name, with a star for each number that varies.
    pub(super) name: String,
    /// The outputs, in the order of their places.
    pub(super) members: Vec<usize>,
    pub(super) shape: Shape,
}

#[derive(Debug, PartialEq)]
pub(super) enum Shape {
    /// One number varies. These are its values, ascending.
    Curve(Vec<f64>),
    /// Two do, and every pair of their values is there. The second varies faster.
    Map([Vec<f64>; 2]),
    /// The numbers give no line or grid, so the outputs keep their order.
    List,
}

/// An output's name, as the text around its numbers.
struct Parsed<'a> {
    output: usize,
    texts: Vec<&'a str>,
    numbers: Vec<&'a str>,
}

/// The outputs with these names, in the order in which each item first appears.
pub(super) fn items<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Item> {
    let parsed = Vec::from_iter(names.enumerate().map(|(output, name)| parse(output, name)));
    let mut items = Vec::new();
    for alike in grouped(&parsed, |it| &it.texts).into_values() {
        let varies = |&slot: &usize| {
            HashSet::<_>::from_iter(alike.iter().map(|it| it.numbers[slot])).len() > MOST_COMPONENTS
        };
        let slots = Vec::from_iter((0..alike[0].numbers.len()).filter(varies));
        for (name, members) in grouped(alike, |it| it.starred(&slots)) {
            if members.len() < FEWEST_VALUES {
                items.extend(members.iter().map(|it| (it.output, Item::Single(it.output))));
            } else {
                items.push((members[0].output, Item::Field(Field::new(name, &members, &slots))));
            }
        }
    }
    items.sort_by_key(|(first, _)| *first);
    items.into_iter().map(|(_, item)| item).collect()
}

fn grouped<T: Copy, K: Eq + std::hash::Hash>(
    all: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> K,
) -> HashMap<K, Vec<T>> {
    let mut groups = HashMap::<K, Vec<T>>::new();
    all.into_iter().for_each(|it| groups.entry(key(it)).or_default().push(it));
    groups
}

fn parse(output: usize, name: &str) -> Parsed<'_> {
    let (mut texts, mut numbers, mut rest) = (Vec::new(), Vec::new(), name);
    while let Some(digit) = rest.find(|c: char| c.is_ascii_digit()) {
        // In `u-3` the dash only joins, and in `u(-3)` it is a sign.
        let signed = rest[..digit].strip_suffix('-');
        let start = signed.filter(|it| it.ends_with(['(', '[', ',', '=', '@', '_', ' ']));
        let start = start.map_or(digit, str::len);
        let mut end = after_digits(rest, digit);
        for marks in [&["."][..], &["e-", "e+", "E-", "E+"]] {
            let mark = marks.iter().find(|mark| rest[end..].starts_with(**mark));
            let digits =
                mark.map(|mark| end + mark.len()).filter(|&at| after_digits(rest, at) > at);
            end = digits.map_or(end, |at| after_digits(rest, at));
        }
        texts.push(&rest[..start]);
        numbers.push(&rest[start..end]);
        rest = &rest[end..];
    }
    texts.push(rest);
    Parsed { output, texts, numbers }
}

fn after_digits(text: &str, start: usize) -> usize {
    start + text[start..].bytes().take_while(u8::is_ascii_digit).count()
}

impl Parsed<'_> {
    fn starred(&self, slots: &[usize]) -> String {
        let number = |slot| match slots.contains(&slot) {
            true => "*",
            false => self.numbers.get(slot).copied().unwrap_or_default(),
        };
        self.texts.iter().enumerate().flat_map(|(slot, text)| [*text, number(slot)]).collect()
    }
}

impl Field {
    fn new(name: String, members: &[&Parsed], slots: &[usize]) -> Self {
        let place = |it: &Parsed| {
            Vec::from_iter(slots.iter().map(|&slot| it.numbers[slot].parse().unwrap_or(0.0_f64)))
        };
        let mut placed = Vec::from_iter(members.iter().map(|it| (place(it), it.output)));
        placed.sort_by(|a, b| a.partial_cmp(b).expect("digits are never NaN"));
        let axis = |axis: usize| {
            let mut values = Vec::from_iter(placed.iter().map(|(place, _)| place[axis]));
            values.sort_by(f64::total_cmp);
            values.dedup();
            values
        };
        let are_distinct = placed.windows(2).all(|pair| pair[0].0 != pair[1].0);
        let shape = match slots.len() {
            1 if are_distinct => Shape::Curve(axis(0)),
            2 if are_distinct && axis(0).len() * axis(1).len() == placed.len() => {
                Shape::Map([axis(0), axis(1)])
            }
            _ => Shape::List,
        };
        let mut members = Vec::from_iter(placed.iter().map(|(_, output)| *output));
        if shape == Shape::List {
            members.sort_unstable();
        }
        Self { name, members, shape }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The name, size and shape of each field among some names, and the number of single outputs.
    fn found(names: impl IntoIterator<Item = String>) -> (Vec<(String, usize, Shape)>, usize) {
        let (names, mut fields, mut singles) = (Vec::from_iter(names), Vec::new(), 0);
        for item in items(names.iter().map(String::as_str)) {
            match item {
                Item::Single(_) => singles += 1,
                Item::Field(it) => fields.push((it.name, it.members.len(), it.shape)),
            }
        }
        (fields, singles)
    }

    fn upto(count: u8) -> Vec<f64> {
        (0..count).map(f64::from).collect()
    }

    #[test]
    fn one_number_makes_a_curve_however_it_is_written() {
        for name in ["u[*]", "u(*)", "y*", "u_*", "u-*", "é*°", "CO2 at * m", "u[*,1]"] {
            let names = (0..12).rev().map(|i| name.replace('*', &i.to_string()));
            assert_eq!(found(names), (vec![(name.into(), 12, Shape::Curve(upto(12)))], 0));
        }
        let places = [-2.5, -1.0, -1e-7, 0.0, 1e-7, 0.25, 1.0, 2.0, 10.0, 100.0];
        let curve = ("T(*)".into(), 10, Shape::Curve(places.into()));
        assert_eq!(found(places.map(|x| format!("T({x:?})"))), (vec![curve], 0));
    }

    #[test]
    fn two_numbers_make_a_map_or_components() {
        let grid = |rows: u8| (0..rows).flat_map(|i| (0..10).map(move |j| format!("u_{i}_{j}")));
        assert_eq!(found(grid(4)).0, [("u_*_*".into(), 40, Shape::Map([upto(4), upto(10)]))]);
        assert_eq!(found(grid(4).skip(1)).0, [("u_*_*".into(), 39, Shape::List)]);
        let curves = ["u_0_*", "u_1_*"].map(|name| (name.into(), 10, Shape::Curve(upto(10))));
        assert_eq!(found(grid(2)).0, curves);
    }

    #[test]
    fn a_few_outputs_and_the_parts_of_a_tensor_stay_single() {
        let tensor = (1..=3).flat_map(|i| (1..=3).map(move |j| format!("s_{i}_{j}")));
        let names = tensor.chain((1..=9).map(|i| format!("y{i}"))).chain(["lift".into()]);
        assert_eq!(found(names), (vec![], 19));
    }
}
