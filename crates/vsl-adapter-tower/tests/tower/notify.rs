//! A notifier beside a layer.

use std::convert::Infallible;
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use tower::{Layer as _, ServiceExt as _, service_fn};
use vsl_adapter_tower::GovernorLayer;
use vsl_adapter_tower::notify::{Destination, Kind, Notifier};
use vsl_governor::{Action, Governor, Scope};
use vsl_ledger::store::MemoryStore;
use vsl_policy::PolicyFile;

const POLICY: &str = "[specification]\nname = 'api'\nallow = ['*']\n[[approval]]\nname = 'ask'";

/// Takes one message, and gives its body.
fn receive(listener: &TcpListener) -> String {
    let (mut stream, _) = listener.accept().unwrap();
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let headers: Vec<_> = lines.take_while(|it| !it.is_empty()).collect();
    let length = headers
        .iter()
        .find_map(|it| it.strip_prefix("content-length: "));
    let mut body = vec![0; length.unwrap().parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    stream
        .write_all(b"HTTP/1.1 204 No Content\r\n\r\n")
        .unwrap();
    String::from_utf8(body).unwrap()
}

#[test]
fn a_held_call_is_announced_by_the_next_notifier_even_inside_a_runtime() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    let store = MemoryStore::new();
    let notifier = || {
        let slack = Destination::slack(&url).unwrap().only([Kind::Request]);
        assert!(!format!("{slack:?}").contains("hook"));
        let builder = Notifier::builder(store.clone()).to(slack);
        builder
            .page("https://vsl.example.com".parse().unwrap())
            .open()
            .unwrap()
    };
    assert!(notifier().finish(Duration::MAX));

    let policy = PolicyFile::parse(POLICY, ".".as_ref())
        .unwrap()
        .policy()
        .clone();
    let governor = Governor::builder(store.clone())
        .policy(policy)
        .open()
        .unwrap();
    let inner = service_fn(|(): ()| async { Ok::<_, Infallible>(()) });
    let layer = GovernorLayer::new(Arc::new(governor.clone()), |(): &()| {
        Action::new("client", "export")
    });
    governor
        .halt(Scope::Agent("other".into()), "dana", "why")
        .unwrap();
    assert!(block_on(layer.layer(inner).oneshot(())).is_err());

    let receiver = thread::spawn(move || receive(&listener));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    assert!(runtime.block_on(async { notifier().finish(Duration::MAX) }));
    let (body, id) = (
        receiver.join().unwrap(),
        &governor.status().unwrap().pending[0].approval_id,
    );
    assert!(
        body.contains("Tool: export") && body.contains(&format!("/#request={id}|")),
        "{body}"
    );
}
