//! Text stays text, every kind of panel draws, and a failed write keeps the old file.

use report::{
    Axis, Bars, Boxes, Cell, Figure, HeatMap, Node, Page, Panel, Series, Style, Table, Tone,
};

const HOSTILE: &str = "=<script>\"$a$\"";

/// One panel of each kind, with `label` wherever text goes.
fn panels(label: &str, values: [f64; 3]) -> Vec<Panel> {
    let points = [[2.0, values[0]], [20.0, values[1]], [208.0, values[2]]];
    let intervals = values.map(|value| [value / 3.0, value * 2.0]).to_vec();
    let names = vec![label.to_owned(), "b".into(), "c".into()];
    let series = vec![
        Series::new(label, Style::LineAndMarkers, points).band(intervals.clone()),
        Series::new("dashed", Style::Dashed, points.map(|[x, y]| [x, 5.0 * y])).colour(0),
        Series::new("markers", Style::Markers, points).error_bars(intervals.clone()),
    ];
    let bars = Bars { label: label.into(), values: values.to_vec(), intervals };
    let spread = |value: f64| (1..30).map(|i| value / f64::from(i).sqrt()).collect();
    let boxes = Boxes { label: label.into(), samples: values.map(spread).to_vec() };
    let map = HeatMap {
        x_label: label.into(),
        y_label: label.into(),
        x_range: [-20.0, 20.0],
        y_range: [0.0, 3.0],
        rows: values.map(spread).to_vec(),
    };
    let node = |column, row| Node { text: format!("{label}\nsecond line"), column, row, colour: 2 };
    vec![
        Panel::curves(Axis::log(label), Axis::log(label), series.clone()).titled(label),
        Panel::curves(Axis::linear(label), Axis::linear(label), series),
        Panel::bars(names.clone(), Axis::log(label), vec![bars.clone(), bars]),
        Panel::boxes(names, Axis::linear(label), vec![boxes.clone(), boxes], values.to_vec()),
        Panel::heat_map(map).titled(label),
        Panel::diagram(vec![node(0.0, 0.0), node(1.0, 1.0)], vec![(0, 1)]),
    ]
}

#[test]
fn a_table_has_three_forms() {
    let mut table = Table::new(["Name", "Value"]);
    table.row(["=1+1".into(), (-1.0 / 3.0).into()]);
    table.row([Cell::Verdict(Tone::Good, "a, b".into()), 12_u64.into()]);
    assert_eq!(table.csv(), b"Name,Value\n'=1+1,-0.3333333333333333\n\"a, b\",12\n");
    assert_eq!(table.to_string(), "Name    Value\n=1+1  -0.3333\na, b       12\n");
    let html = Page::new("").table(&table, "").html();
    assert!(html.contains("<span class=\"verdict good\">a, b</span>"));
}

#[test]
fn a_page_leaves_out_a_blank_column() {
    let mut table = Table::new(["", "Named", ""]);
    table.row(["filled".into()]);
    assert_eq!(Page::new("").table(&table, "").html().matches("<td").count(), 2);
}

#[test]
fn text_stays_text_in_a_page() {
    let mut table = Table::new([HOSTILE]);
    table.row([HOSTILE.into()]).row([Cell::Verdict(Tone::Bad, HOSTILE.into())]);
    let figure = Figure::new(2, panels(HOSTILE, [3.0, 2.0, 1.0]));
    let mut page = Page::new(HOSTILE);
    page.heading(HOSTILE).subheading(HOSTILE).paragraph(HOSTILE).warning(HOSTILE);
    let html = page.table(&table, HOSTILE).figure(&figure, HOSTILE).html();
    assert!(!html.contains("<script"));
    assert_eq!(html.matches("script&gt;").count(), html.matches("&quot;$a$&quot;").count());
}

#[test]
fn a_narrow_page_can_break_between_panels_but_not_within_a_number() {
    let figure = Figure::new(2, panels("a", [3.0, 2.0, 1.0]));
    let html = Page::new("").lead("It is 2.1e-5.").figure(&figure, "").html();
    assert_eq!([&html, &figure.svg()].map(|text| text.matches("<svg").count()), [6, 1]);
    assert!(html.contains("It is <span class=\"whole\">2.1e-5.</span>"));
}

#[test]
fn a_log_axis_reaches_tiny_values() {
    let svg = Figure::new(2, panels("a", [1e-22, 1e-23, 1e-25])).svg();
    assert!(svg.contains(">10⁻²⁵<") && svg.contains(">1e−22<"));
}

#[test]
fn awkward_values_are_left_out() {
    for values in [[0.0; 3], [5.0; 3], [f64::NAN, f64::INFINITY, -1.0], [1e307, -1e307, 1e-320]] {
        let figure = Figure::new(3, panels("a", values));
        let svg = figure.svg();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{values:?}");
        assert!(figure.png().unwrap().starts_with(b"\x89PNG"));
    }
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/file");
    report::write_file(&path, "first").unwrap();
    report::write_file(&path, "second").unwrap();
    assert!(report::write_file(folder.path().join("new"), "a folder is in the way").is_err());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "second");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
