//! An MCP server, as the command line names it.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use vsl_adapter_mcp::{Server, Tool};

use crate::failure::Failure;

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
    /// The command that starts an MCP server
    #[arg(last = true, value_name = "COMMAND", group = "mcp_server")]
    pub(crate) command: Vec<OsString>,
}

impl ServerArgs {
    /// The server, if one was named. Nothing is started or reached yet.
    pub(crate) fn server(&self) -> Result<Option<Server>, Failure> {
        if let Some(url) = &self.url {
            return Ok(Some(Server::http(url, self.headers()?)?));
        }
        Ok(self.command.split_first().map(|(program, args)| {
            let mut command = Command::new(program);
            command.args(args);
            Server::command(command)
        }))
    }

    /// Asks the server for its tools, if one was named.
    pub(crate) fn tools(&self) -> Result<Option<Vec<Tool>>, Failure> {
        let listed = self.server()?.map(vsl_adapter_mcp::list_tools);
        Ok(listed.transpose()?)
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
            let value = env::var(variable).ok().filter(|value| !value.is_empty());
            let value = value.ok_or("a variable that --header-env names is unset or empty")?;
            Ok((name, value))
        });
        let headers: Result<_, &str> = given.chain(from_env).collect();
        headers.map_err(Failure::new)
    }
}
