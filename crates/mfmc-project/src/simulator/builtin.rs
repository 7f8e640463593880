//! The PDE solvers that come with mfmc.

use clap::ValueEnum;
use experiments::Equation;
use mfmc::Model;
use serde::{Deserialize, Serialize};

use super::{Failure, Outputs};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Builtin {
    pub(crate) equation: String,
    /// The nodes along each axis of the grid, if not the default.
    pub(crate) nodes: Option<usize>,
    /// The parameter that each input sets.
    pub(crate) parameters: Vec<usize>,
}

impl Builtin {
    /// The solver of an equation, whose parameters the inputs set by name.
    pub(crate) fn new(
        equation: &str,
        nodes: Option<usize>,
        inputs: &[String],
    ) -> Result<Self, String> {
        let names = parse(equation)?.parameter_names();
        let parameter = |input: &String| {
            let index = names.iter().position(|name| name == input);
            index
                .ok_or_else(|| format!("{equation} has the parameters {names:?}, and no {input:?}"))
        };
        let parameters = inputs.iter().map(parameter).collect::<Result<_, _>>()?;
        Ok(Self { equation: equation.into(), nodes, parameters })
    }

    pub(super) fn evaluate(&self, inputs: &[f64]) -> Result<Outputs, Failure> {
        let equation = parse(&self.equation).map_err(Failure::Setup)?;
        let mut model = equation.model();
        if let Some(nodes) = self.nodes {
            model = model.with_nodes(nodes);
        }
        let complete = |sample: &[f64]| {
            let mut row = equation.default_parameters().to_vec();
            for (&parameter, &value) in self.parameters.iter().zip(sample) {
                row[parameter] = value;
            }
            row
        };
        let rows = Vec::from_iter(inputs.chunks(self.parameters.len()).map(complete));
        let mut values = vec![0.0; rows.len()];
        model.evaluator()(&rows.concat(), &mut values)
            .map_err(|error| Failure::Setup(format!("cannot be solved: {error}")))?;
        Ok(Outputs { names: Outputs::default_names(1), values, log: String::new() })
    }
}

fn parse(name: &str) -> Result<Equation, String> {
    Equation::from_str(name, true).map_err(|_| {
        format!("{name:?} is not built in; choose \"nls\", \"burgers\" or \"burgers-2d\"")
    })
}
