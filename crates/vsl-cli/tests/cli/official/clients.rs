//! The two official clients, behind one trait.

use std::process::Stdio;

use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt as _};
use serde_json::{Value, from_value, json};
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Runtime};

use super::packages;
use crate::support::{PATIENCE, Running, Site, ruling};

pub(super) trait Client {
    /// Starts the stdio server `command`.
    fn connect(site: &Site, command: &str) -> Self;

    fn result_of(&mut self, params: Value) -> Value;

    fn disconnect(self);

    /// `done` if the server ran the tool well, or else the verdict and the rule.
    fn call(&mut self, name: &str, arguments: &Value) -> String {
        let result = self.result_of(json!({ "name": name, "arguments": arguments }));
        let decision = result["_meta"].get("vsl/decision");
        assert_eq!(result["isError"] == true, decision.is_some(), "{result}");
        decision.map_or("done".to_owned(), ruling)
    }
}

pub(super) struct Python(Running);

impl Client for Python {
    fn connect(site: &Site, command: &str) -> Self {
        site.write("client.py", include_str!("client.py"));
        Self(site.start(&format!("{} client.py {command}", packages::python())))
    }

    fn result_of(&mut self, params: Value) -> Value {
        self.0.ask(&params)
    }

    fn disconnect(mut self) {
        assert_eq!(self.0.finish(), Some(0));
    }
}

pub(super) struct Rust {
    service: RunningService<RoleClient, ()>,
    server: Child,
    runtime: Runtime,
}

impl Client for Rust {
    fn connect(site: &Site, command: &str) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let mut command = Command::from(site.shell(&format!("exec {command}")));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let (service, server) = soon(&runtime, async {
            let mut server = command.stderr(Stdio::null()).spawn().unwrap();
            let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
            (().serve(pipes).await.unwrap(), server)
        });
        Self {
            service,
            server,
            runtime,
        }
    }

    fn result_of(&mut self, params: Value) -> Value {
        let call = self.service.call_tool(from_value(params).unwrap());
        json!(soon(&self.runtime, call).unwrap())
    }

    fn disconnect(mut self) {
        soon(&self.runtime, self.service.cancel()).unwrap();
        assert!(soon(&self.runtime, self.server.wait()).unwrap().success());
    }
}

fn soon<T>(runtime: &Runtime, work: impl Future<Output = T>) -> T {
    runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await.unwrap() })
}
