//! A `vsl serve` process.

use std::io::{BufRead as _, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::Value;

use crate::support::{PATIENCE, Ran, Site};

/// It is killed when dropped.
pub(crate) struct Serving<'a> {
    pub(crate) url: String,
    /// Its stderr, as far as that has been heard.
    pub(crate) said: String,
    site: &'a Site,
    child: Child,
    stderr: Receiver<String>,
}

impl Site {
    /// It does without tokens, and takes any port, unless `arguments` say otherwise.
    pub(crate) fn serve(&self, arguments: &str) -> Serving<'_> {
        self.serve_with("", arguments)
    }

    pub(crate) fn serve_with(&self, variables: &str, arguments: &str) -> Serving<'_> {
        let access = if arguments.contains("-tokens") || arguments.contains("--oidc") {
            ""
        } else {
            "--no-tokens"
        };
        let listen = if arguments.contains("--listen") {
            ""
        } else {
            "--listen 127.0.0.1:0"
        };
        let mut command = self.shell(&format!(
            "exec env {variables} vsl serve {listen} {access} {arguments}"
        ));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (sender, stderr) = mpsc::channel();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        thread::spawn(move || lines.try_for_each(|line| sender.send(line.unwrap())));
        let (url, said) = Default::default();
        let mut server = Serving {
            url,
            said,
            site: self,
            child,
            stderr,
        };
        server.url = server.hear("listening on ");
        server
    }
}

impl Serving<'_> {
    /// Waits for a line with `words`, and returns what follows them.
    #[track_caller]
    pub(crate) fn hear(&mut self, words: &str) -> String {
        loop {
            let line = self.stderr.recv_timeout(PATIENCE).expect(&self.said);
            self.said.extend([&line, "\n"]);
            if let Some((_, rest)) = line.split_once(words) {
                return rest.to_owned();
            }
        }
    }

    pub(crate) fn curl(&self, path: &str, options: &str) -> Ran {
        self.site
            .sh(&format!("curl -sS {options} {}{path}", self.url))
            .exits(0)
    }

    pub(crate) fn decide(&self, action: &Value) -> Value {
        let curl = format!("curl -sS --data-binary @- {}/v1/decide", self.url);
        self.site.feed(&curl, action.to_string()).exits(0).json()
    }

    pub(crate) fn signal(&self, name: &str) {
        self.site
            .sh(&format!("kill -{name} {}", self.child.id()))
            .exits(0);
    }

    pub(crate) fn wait(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
