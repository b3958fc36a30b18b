//! An MCP server, as the command line names it.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use vsl_adapter_mcp::{Server, Tool};

use crate::environment;
use crate::failure::Failure;

use crate::output;
use crate::target::Paths;

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("mcp_server"))]
pub(crate) struct ServerArgs {
    /// The address of a streamable HTTP server, in place of a command
    #[arg(long, value_name = "URL", group = "mcp_server")]
    pub(crate) url: Option<String>,
    /// A header for every request to --url
    #[arg(
        long,
        value_name = "NAME: VALUE",
        requires = "url",
        conflicts_with = "command"
    )]
    pub(crate) header: Vec<String>,
    /// A header whose value is in an environment variable
    #[arg(
        long,
        value_name = "NAME=VARIABLE",
        requires = "url",
        conflicts_with = "command"
    )]
    pub(crate) header_env: Vec<String>,
    /// Give COMMAND a variable that is otherwise withheld, such as `PGPASSWORD`, or set NAME for it
    /// from another variable
    #[arg(
        long,
        value_name = "NAME[=VARIABLE]",
        requires = "command",
        conflicts_with = "url"
    )]
    pub(crate) pass_env: Vec<String>,
    /// The command that starts an MCP server
    #[arg(last = true, value_name = "COMMAND", group = "mcp_server")]
    pub(crate) command: Vec<OsString>,
}

impl ServerArgs {
    /// The server, if one was named. Nothing is started or reached yet.
    pub(crate) fn server(&self, paths: &Paths) -> Result<Option<Server>, Failure> {
        if let Some(url) = &self.url {
            return Ok(Some(Server::http(url, self.headers()?)?));
        }
        let Some((program, args)) = self.command.split_first() else {
            return Ok(None);
        };
        let mut command = Command::new(program);
        command.args(args);
        self.set_environment(&mut command, paths)?;
        Ok(Some(Server::command(command)))
    }

    /// Asks the server for its tools, if one was named.
    pub(crate) fn tools(&self, paths: &Paths) -> Result<Option<Vec<Tool>>, Failure> {
        let listed = self.server(paths)?.map(vsl_adapter_mcp::list_tools);
        Ok(listed.transpose()?)
    }

    fn set_environment(&self, command: &mut Command, paths: &Paths) -> Result<(), Failure> {
        let passed = self.pass_env.iter();
        let passed: Vec<_> = passed
            .map(|it| it.split_once('=').unwrap_or((it, it)))
            .collect();
        for name in environment::withheld(paths) {
            command.env_remove(&name);
            let name = name.to_string_lossy();
            if !name.starts_with("VSL_") && passed.iter().all(|(given, _)| *given != name) {
                output::note(format_args!(
                    "{name} is withheld from the server; if it needs one, add --pass-env {name}=VARIABLE"
                ));
            }
        }
        for (name, variable) in passed {
            let value = env::var_os(variable).filter(|_| !name.is_empty());
            let unset = || Failure::new("a variable that --pass-env names is unset");
            command.env(name, value.ok_or_else(unset)?);
        }
        Ok(())
    }

    /// No message quotes a value, or what stands where a variable's name should: either may be a secret.
    fn headers(&self) -> Result<Vec<(&str, String)>, Failure> {
        let given = self.header.iter().map(|header| {
            let parts = header.split_once(':');
            let (name, value) = parts.ok_or("--header must be given as 'NAME: VALUE'")?;
            Ok((name, value.to_owned()))
        });
        let from_env = self.header_env.iter().map(|header| {
            let parts = header.split_once('=');
            let (name, variable) = parts.ok_or("--header-env must be given as NAME=VARIABLE")?;
            let value = environment::credential(variable)
                .ok()
                .filter(|value| !value.is_empty());
            let value = value.ok_or("a variable that --header-env names is unset or empty")?;
            Ok((name, value))
        });
        let headers: Result<_, &str> = given.chain(from_env).collect();
        headers.map_err(Failure::new)
    }
}
