//! The options that say which agent a proxy or a hook serves.

use vsl_governor::{Action, Map, Value};

use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Caller {
    /// The agent's name, for rules, limits and halts
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: String,
    /// The run, which several proxies and hooks may share
    #[arg(long, env = "VSL_RUN", value_name = "ID")]
    pub(crate) run: Option<String>,
    /// A JSON object, for rules to read as `context`
    #[arg(long, value_name = "JSON")]
    context: Option<String>,
}

impl Caller {
    /// Refuses names with which every action would be malformed.
    pub(crate) fn check(&self, server: &str) -> Result<(), Failure> {
        let action = self.action("any").on_server(server);
        action.check().map_err(Failure::new)
    }

    pub(crate) fn action(&self, tool: &str) -> Action {
        let action = Action::new(&self.agent, tool);
        self.run.iter().fold(action, Action::in_run)
    }

    /// Read here and not by clap, whose complaint would quote a value that may be private.
    pub(crate) fn context(&self) -> Result<Map, Failure> {
        let why = match self.context.as_deref().map(str::parse) {
            None => return Ok(Map::new()),
            Some(Ok(Value::Object(members))) => return Ok(members),
            Some(Ok(other)) => format!("it is {}", other.type_name()),
            Some(Err(error)) => error.to_string(),
        };
        Err(Failure::new(format_args!(
            "--context must be a JSON object: {why}"
        )))
    }
}
