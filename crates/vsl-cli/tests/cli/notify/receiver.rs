//! A web server that keeps what it is sent, and answers as the test says.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use serde_json::Value;

use crate::support::PATIENCE;

/// The part of its address that nothing may show.
pub(super) const PRIVATE_PATH: &str = "private-path-of-the-hook";
/// A reply that never comes.
pub(super) const SILENCE: &str = "";

pub(super) struct Receiver {
    pub(super) url: String,
    state: Arc<(Mutex<State>, Condvar)>,
}

struct State {
    heard: Vec<Message>,
    /// Gives a status, and any headers after it.
    reply: Box<dyn FnMut(&Message) -> String + Send>,
}

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: String,
    pub(super) json: Value,
    pub(super) was_taken: bool,
}

impl Message {
    pub(super) fn id(&self) -> &str {
        &self.headers["webhook-id"]
    }
}

impl Receiver {
    pub(super) fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub(super) fn on(listener: TcpListener) -> Self {
        let url = format!("http://{}/{PRIVATE_PATH}", listener.local_addr().unwrap());
        let (heard, reply) = (Vec::new(), Box::new(|_: &Message| "200 OK".to_owned()));
        let state = Arc::new((Mutex::new(State { heard, reply }), Condvar::new()));
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                thread::spawn(move || serve(&stream, &shared));
            }
        });
        Self { url, state }
    }

    pub(super) fn answers(&self, reply: &str) {
        let reply = reply.to_owned();
        self.answers_by(move |_| reply.clone());
    }

    pub(super) fn answers_by(&self, reply: impl FnMut(&Message) -> String + Send + 'static) {
        self.state.0.lock().unwrap().reply = Box::new(reply);
    }

    pub(super) fn heard(&self) -> Vec<Message> {
        self.state.0.lock().unwrap().heard.clone()
    }

    /// The bodies that it answered with 200.
    pub(super) fn taken(&self) -> Vec<Value> {
        let taken = self.heard().into_iter().filter(|it| it.was_taken);
        taken.map(|it| it.json).collect()
    }

    /// The numbers of the payments among them.
    pub(super) fn payments(&self) -> Vec<u64> {
        let number = |it: &Value| it["data"]["args"]["n"].as_u64();
        self.taken().iter().filter_map(number).collect()
    }

    #[track_caller]
    pub(super) fn wait_until(&self, holds: impl Fn(&[Message]) -> bool) {
        let (state, changed) = &*self.state;
        let waited =
            changed.wait_timeout_while(state.lock().unwrap(), PATIENCE, |it| !holds(&it.heard));
        let (state, waited) = waited.unwrap();
        assert!(!waited.timed_out(), "{:?}", state.heard);
    }
}

fn serve(mut stream: &TcpStream, (state, changed): &(Mutex<State>, Condvar)) -> io::Result<()> {
    let (mut reader, mut headers) = (BufReader::new(stream), BTreeMap::new());
    for line in reader.by_ref().lines().skip(1) {
        let line = line?;
        let Some((name, value)) = line.split_once(": ") else {
            break;
        };
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let length = headers.get("content-length").and_then(|it| it.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let mut message = Message {
        json: serde_json::from_slice(&body)?,
        body: String::from_utf8(body).unwrap(),
        headers,
        was_taken: false,
    };
    let mut state = state.lock().unwrap();
    let reply = (state.reply)(&message);
    message.was_taken = reply.starts_with("200");
    state.heard.push(message);
    drop(state);
    changed.notify_all();
    if reply == SILENCE {
        return reader.read(&mut [0]).map(drop);
    }
    write!(stream, "HTTP/1.1 {reply}\r\ncontent-length: 0\r\n\r\n")
}
