//! Chromium, driven through its `DevTools` pipe.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{PATIENCE, Site};

/// It reads commands on descriptor 3 and answers on 4. As root it cannot start its sandbox.
const CHROMIUM: &str = "exec chromium --headless --remote-debugging-pipe --user-data-dir=profile-$$ \
    $([ $(id -u) = 0 ] && echo --no-sandbox) --window-size=1200,1400 --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost' \
    3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub(super) struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
}

impl Browser {
    pub(super) fn open(site: &Site, url: &str) -> Self {
        let mut command = site.shell(CHROMIUM);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().unwrap()).split(0);
        let mut output = output.map_while(|message| serde_json::from_slice(&message.ok()?).ok());
        thread::spawn(move || output.try_for_each(|message| sender.send(message)));
        let mut browser = Self {
            child,
            messages,
            session: None,
        };
        let mut tab = browser.send("Target.createTarget", json!({ "url": "about:blank" }));
        tab["flatten"] = true.into();
        browser.session = Some(browser.send("Target.attachToTarget", tab)["sessionId"].take());
        browser.go(url);
        browser
    }

    pub(super) fn go(&mut self, url: &str) {
        self.send("Page.navigate", json!({ "url": url }));
    }

    pub(super) fn send(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({ "id": 1, "method": method });
        command["params"] = params;
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_mut().unwrap(), "{command}\0").unwrap();
        loop {
            let message = self.messages.recv_timeout(PATIENCE);
            let mut message =
                message.expect("this needs `chromium`, which `cargo xtask test` installs");
            if message["id"] == 1 {
                return message["result"].take();
            }
        }
    }

    /// Null if it throws. In it, `$` finds an element.
    pub(super) fn eval(&mut self, script: &str) -> Value {
        let script = format!("{{ const $ = (it) => document.querySelector(it); {script} }}");
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        self.send("Runtime.evaluate", params)["result"]["value"].clone()
    }

    /// Waits until `script` gives something other than null or false.
    #[track_caller]
    pub(super) fn until(&mut self, script: &str) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.eval(script) {
                Value::Null | Value::Bool(false) => thread::sleep(Duration::from_millis(20)),
                value => return value,
            }
            assert!(
                Instant::now() < deadline,
                "{script}\n{}",
                self.eval("document.body.innerText")
            );
        }
    }

    /// Waits until an element is displayed with `words`, and returns all its text.
    #[track_caller]
    pub(super) fn shows(&mut self, selector: &str, words: &str) -> String {
        let (selector, words) = (json!(selector), json!(words));
        let script = format!(
            "const it = $({selector}); it.checkVisibility() && it.innerText.includes({words}) && it.innerText"
        );
        self.until(&script).as_str().unwrap().to_owned()
    }

    /// Moves the mouse to an element, once nothing covers it, and returns where that is.
    #[track_caller]
    pub(super) fn point_at(&mut self, selector: &str) -> Value {
        let point = self.until(&format!(
            "const it = $({}); it.scrollIntoView({{ block: 'nearest' }}); const box = it.getBoundingClientRect();
             const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
             document.elementFromPoint(x, y) === it && {{ x, y }}",
            json!(selector)
        ));
        self.mouse("mouseMoved", &point);
        point
    }

    pub(super) fn click_at(&mut self, point: &Value) {
        self.mouse("mousePressed", point);
        self.mouse("mouseReleased", point);
    }

    #[track_caller]
    pub(super) fn click(&mut self, selector: &str) {
        let point = self.point_at(selector);
        self.click_at(&point);
    }

    #[track_caller]
    pub(super) fn write(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.send("Input.insertText", json!({ "text": text }));
    }

    fn mouse(&mut self, kind: &str, point: &Value) {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        let event = json!({ "type": kind, "x": point["x"], "y": point["y"], "button": button, "clickCount": 1 });
        self.send("Input.dispatchMouseEvent", event);
    }
}

/// Closing the pipe ends it, with all its processes.
impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
