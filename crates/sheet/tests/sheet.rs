//! Files as people save them read like clean ones, and doubtful files are refused with the cause.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sheet::{Error, MAX_COLUMNS, Matrix, Sheet};

const ROWS: [[f64; 2]; 2] = [[0.5, -1234.25], [2.0, 0.003]];

fn rows(text: &str) -> sheet::Result<Vec<[f64; 2]>> {
    Sheet::parse(text.as_bytes())?.rows(["left", "wave_height"])
}

fn matrix(text: &str) -> sheet::Result<Vec<Vec<f64>>> {
    Ok(Sheet::parse(text.as_bytes())?.matrix()?.rows())
}

#[test]
fn ordinary_files_give_the_same_numbers() {
    for text in [
        "left,wave_height\n0.5,-1234.25\n2,3e-3\n",
        "0.5,-1234.25\n2,3e-3",
        "\u{feff}LEFT , Wave Height \r\n0.5, -1234.25\r\n\r\n  \r\n2, 3E-03\r\n,\r\n",
        "left,wave_height\r0.5,−1234.25\r2,0.003\r",
        "sep=;\nleft;wave_height;\n0,5;-1234,25;\n2;0,003;\n",
        "left\twave_height\n0,5\t-1234,25\n2\t3,0e-3\n",
        "\"left\",\"wave_height\"\n\"0,5\",\"-1234,25\"\n\"2\",\"0,003\"\n",
        "# left wave_height\n  0.5  -1234.25\n  2    3e-3\n",
        "# left,wave_height\n0.5,-1234.25\n2,3e-3\n",
        "Tank 3, March\nRows,2\n\nleft,wave_height,note\n0.5,-1234.25,\"a; b\"\n2,3e-3\n",
        "left wave_height\n5.0D-01 -0.123425d4\n2 0.3000-002\n",
        "Wave tank\n0.5,-1234.25\n2,3e-3\n",
        ",left,wave_height\n0,0.5,-1234.25\n1,2,3e-3\n",
    ] {
        assert_eq!(rows(text).unwrap(), ROWS, "{text:?}");
        assert_eq!(matrix(text).unwrap(), ROWS, "{text:?}");
    }
    assert_eq!(rows("wave_height,run,left\n-1234.25,7,0.5\n3e-3,8,2\n").unwrap(), ROWS);
    let named = Sheet::parse(b"b,c,a\n-1234.25,7,0.5\n3e-3,8,2\n").unwrap();
    assert_eq!(named.select(&["a".into(), "b".into()]).unwrap().rows(), ROWS);
    assert_eq!(matrix(",a,b\na,0.5,-1234.25\nb,2,3e-3\n").unwrap(), ROWS);
    assert_eq!(matrix(",0,1\n0,0.5,-1234.25\n1,2,3e-3\n").unwrap(), ROWS);
}

#[test]
fn errors_name_the_line_the_column_and_the_value() {
    for (text, message) in [
        ("left,wave_height\n\n1,2\r\r3,x7\n", "line 5, column \"wave_height\": \"x7\""),
        ("left,wave_height\nNaN,2\n", "line 2, column \"left\": \"NaN\""),
        ("left,wave_height\nn/a,n/a\n1,2\n", "line 2, column \"left\": \"n/a\""),
        ("left,wave_height\n(1.5),2%\n1,2\n", "line 2, column \"left\": \"(1.5)\""),
        ("1,2\n3\n", "line 2, column 2 is empty"),
        ("oops,2\n3,4\n", "line 1, column 1: \"oops\""),
        ("left;wave_height\n1,234;2\n", "\"1,234\" could have"),
        ("left;wave_height\n1.234;2,5\n", "\"1.234\" could have"),
        ("left;wave_height\n1.715,27;1.700,12\n", "column \"left\": \"1.715,27\""),
        ("left\twave_height\n1 715,27\t1 700,12\n", "column \"left\": \"1 715,27\""),
        ("left,wave_height\n1,5,2,5\n", "line 2 has 4 cells"),
        ("left\n1,5\n2,5\n", "line 2 has 2 cells"),
        ("left,height\n1,2\n", "no column is named \"wave_height\"; the header on line 1"),
        ("left,wave_height,left\n1,2,3\n", "more than one column"),
        ("1,2,3\n", "3 columns and no header"),
        ("run,left,wave_height\na,1,2\nTotal,1,2\n", "line 3 is a summary"),
        ("left,wave_height\n", "no row of numbers"),
        ("", "no row of numbers"),
    ] {
        let error = rows(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?} gave {error}");
    }
    assert!(matches!(matrix("0,1,2\n0.5,0.4,0.3\n"), Err(Error::NumberedHeader { line: 1 })));
    let grids = "64,32\n0.5,0.4\n0.3,0.2\n0.7,0.6\n";
    assert!(matches!(matrix(grids), Err(Error::NumberedHeader { line: 1 })));
}

/// Most line ends are within quotes, so a block of the file ends within a row.
#[test]
fn a_large_file_is_read_in_blocks_as_it_is_whole() {
    let note = format!("\"{}\"", "a remark, of which there are many\r\n".repeat(29));
    let rows = String::from_iter((0..4500).map(|row| format!("{row}.5;{note};-{row}.25\r\n")));
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("large.csv");
    let open = |end: &str| {
        std::fs::write(&path, format!("a;note;b\r\n{rows}{end}")).unwrap();
        Matrix::open(&path, None)
    };
    let matrix = open("").unwrap();
    assert_eq!(matrix, Sheet::open(&path).unwrap().matrix().unwrap());
    let expected = (0..4500).map(|row| vec![f64::from(row) + 0.5, -f64::from(row) - 0.25]);
    assert_eq!((matrix.rows(), matrix.last_line), (Vec::from_iter(expected), 2 + 4499 * 30));
    for (end, message) in [
        ("1;Total;2", "line 135002 is a summary"),
        ("1;7;2", "line 2, column \"note\""),
        ("1;;x", "line 135002, column \"b\""),
    ] {
        let error = open(end).unwrap_err().to_string();
        assert!(error.contains(message), "{end} gave {error}");
    }
}

#[test]
fn an_exact_name_wins_over_a_loose_one() {
    let sheet = Sheet::parse(b"x,X,'=y\n1,2,3\n").unwrap();
    assert_eq!(sheet.rows(["X", "x", "=y"]).unwrap(), [[2.0, 1.0, 3.0]]);
}

#[test]
fn a_row_past_the_limit_is_refused() {
    assert!(matches!(rows(&"1,".repeat(MAX_COLUMNS + 1)), Err(Error::TooWide { line: 1 })));
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn damaged_bytes_give_an_error_or_finite_numbers(
        edits in prop::collection::vec(
            (0..60_usize, prop_oneof![any::<u8>(), prop::sample::select(&b",; \t\"\r\n#.e0"[..])]),
            0..12,
        ),
        length in 0..80_usize,
    ) {
        let mut bytes =
            b"Title\n\n# left,wave_height,id\n0.5,\"-1234,25\",1\n2,3e-3,2\n4,5,3\n".to_vec();
        for (position, byte) in edits {
            bytes[position] = byte;
        }
        bytes.truncate(length);
        if let Ok(sheet) = Sheet::parse(&bytes) {
            let named = sheet.rows(["left", "wave_height"]).unwrap_or_default().concat();
            let all = sheet.matrix().map(|matrix| matrix.columns.concat()).unwrap_or_default();
            prop_assert!(named.iter().chain(&all).all(|value| value.is_finite()));
        }
    }

    #[test]
    fn numbers_come_back_bit_for_bit(
        values in prop::collection::vec([prop::num::f64::NORMAL; 2], 1..5),
        separator in prop::sample::select(&[",", ";", "\t", " "][..]),
    ) {
        let lines = values.iter().map(|[a, b]| format!("{a:?}{separator}{b:?}\n"));
        prop_assert_eq!(rows(&lines.collect::<String>()).unwrap(), values);
    }
}
