//! The Rust examples in the manual, run as tests. The tests across crates are in `tests/`.

macro_rules! manual {
    ($($name:ident: $page:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $page))]
        mod $name {}
    )*};
}

manual! {
    readme: "README.md",
    tutorial: "docs/rust.md",
    operator_inference: "docs/operator-inference.md",
    reduced_models: "docs/reduced-models.md",
    hierarchy: "docs/hierarchy.md",
    solvers: "docs/solvers.md",
    estimators: "docs/estimators.md",
}
