//! A model on a UM-Bridge server (protocol 1.0), called once a sample.

use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ureq::Agent;

use super::{Failure, Outputs, quoting};

/// How long a server may take to accept a connection, or to list its models.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Server {
    pub(crate) url: String,
    /// May be left out if the server has only one.
    pub(crate) model: Option<String>,
    #[serde(default)]
    pub(crate) config: Map<String, Value>,
    #[serde(skip)]
    session: OnceLock<Session>,
}

/// What the first call learns about the server.
#[derive(Debug, Clone)]
struct Session {
    agent: Agent,
    model: String,
    input_sizes: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    protocol_version: Value,
    models: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputSizes {
    input_sizes: Vec<usize>,
}

#[derive(Deserialize)]
struct Evaluation {
    output: Vec<Vec<Option<f64>>>,
}

impl Server {
    /// Fills the model's input vectors with one sample in order, and joins its output vectors.
    pub(super) fn evaluate(
        &self,
        mut inputs: &[f64],
        timeout: Option<Duration>,
    ) -> Result<Outputs, Failure> {
        let session = self.session(inputs.len(), timeout)?;
        let vectors: Vec<&[f64]> =
            session.input_sizes.iter().filter_map(|&size| inputs.split_off(..size)).collect();
        let request = json!({ "name": session.model, "input": vectors, "config": self.config });
        let answer = self.ask(&session.agent, "Evaluate", Some(&request), timeout)?;

        let evaluation: Evaluation = parse(&non_finite_as_null(&answer))?;
        let values: Vec<f64> =
            evaluation.output.iter().flatten().map(|value| value.unwrap_or(f64::NAN)).collect();
        if values.is_empty() {
            return Err(Failure::Run(quoting("answered with no outputs", &answer)));
        }
        Ok(Outputs { names: Outputs::default_names(values.len()), values, log: String::new() })
    }

    fn session(&self, input_count: usize, timeout: Option<Duration>) -> Result<&Session, Failure> {
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        // The samples go to the address in the study and nowhere else.
        let settings = Agent::config_builder().proxy(None).max_redirects(0);
        let settings = settings.http_status_as_error(false).timeout_connect(Some(PATIENCE));
        let agent = Agent::from(settings.build());

        let model =
            self.choose_model(parse(&self.ask(&agent, "Info", None, Some(PATIENCE))?)?)?;
        let request = json!({ "name": model, "config": self.config });
        // A load balancer starts a job on its cluster to answer this, as it does for an evaluation.
        let InputSizes { input_sizes } =
            parse(&self.ask(&agent, "InputSizes", Some(&request), timeout)?)?;
        if input_sizes.iter().fold(0, |sum, size| size.saturating_add(sum)) != input_count {
            return Err(Failure::Setup(format!(
                "takes input vectors of sizes {input_sizes:?}, but the study has \
                 {input_count} inputs"
            )));
        }
        Ok(self.session.get_or_init(|| Session { agent, model, input_sizes }))
    }

    fn choose_model(&self, Info { protocol_version, models }: Info) -> Result<String, Failure> {
        if protocol_version.to_string().trim_matches('"').parse() != Ok(1.0) {
            return Err(Failure::Setup(format!("speaks UM-Bridge {protocol_version}, not 1.0")));
        }
        match (&self.model, &models[..]) {
            (Some(model), _) if models.contains(model) => Ok(model.clone()),
            (None, [only]) => Ok(only.clone()),
            _ => {
                Err(Failure::Setup(format!("needs `model` set to one of the server's: {models:?}")))
            }
        }
    }

    fn ask(
        &self,
        agent: &Agent,
        endpoint: &str,
        request: Option<&Value>,
        timeout: Option<Duration>,
    ) -> Result<String, Failure> {
        let url = format!("{}/{endpoint}", self.url.trim_end_matches('/'));
        let unanswered = |error| Failure::Run(format!("got no answer from {url}: {error}"));
        // The C++ server sends an answer in two packets. On a kept connection the second waits some
        // 40 ms for a delayed acknowledgement, which costs far more than a new connection.
        let mut response = match request {
            Some(body) => {
                let request = agent.post(&url).header("Connection", "close");
                request.config().timeout_global(timeout).build().send_json(body)
            }
            None => {
                let request = agent.get(&url).header("Connection", "close");
                request.config().timeout_global(timeout).build().call()
            }
        }
        .map_err(unanswered)?;
        let text = response.body_mut().read_to_string().map_err(unanswered)?;
        if !response.status().is_success() {
            let problem = format!("got {} from {url}", response.status());
            // The C++ server puts the message of a model's exception in this header.
            let exception = response.headers().get("EXCEPTION_WHAT").map(|it| it.as_bytes());
            let exception = String::from_utf8_lossy(exception.unwrap_or_default());
            return Err(Failure::Run(quoting(
                &problem,
                &format!("{exception:.2000}\n{text:.2000}"),
            )));
        }
        Ok(text)
    }
}

fn parse<'a, T: Deserialize<'a>>(answer: &'a str) -> Result<T, Failure> {
    serde_json::from_str(answer).map_err(|error| {
        let problem = format!("gave an answer that cannot be used: {error}");
        Failure::Run(quoting(&problem, &format!("{answer:.2000}")))
    })
}

/// Makes JSON of an answer with NaN or infinities as Python prints them.
fn non_finite_as_null(answer: &str) -> String {
    let mut json = answer.to_owned();
    for word in ["-Infinity", "Infinity", "-inf", "inf", "NaN", "nan"] {
        json = json.replace(word, "null");
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn non_finite_outputs_are_read() {
        let answer = non_finite_as_null("{\"output\": [[nan, 1e-05], [-inf, NaN, -Infinity, 2]] }");
        let evaluation: Evaluation = parse(&answer).unwrap();
        assert_eq!(evaluation.output.concat(), [None, Some(1e-5), None, None, None, Some(2.0)]);
    }
}
