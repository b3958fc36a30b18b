//! Asks a server for its tools, with no client and no ledger.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use crate::runtime::on_own_thread;
use crate::server::{Connection, Event, Mirrored};
use crate::tool::Listing;
use crate::wire::{Id, Kind, Message, NEW_ERA, VERSION_KEY, method, reply};
use crate::{Error, Server, Tool};

/// The last revision with a handshake.
const OLD_ERA: &str = "2025-11-25";
/// Long enough for `npx` to fetch the server first.
const TIME_LIMIT: Duration = Duration::from_mins(2);

/// Starts or reaches `server`, lists its tools in its own order, and stops it. It calls no tool.
///
/// This call blocks, for two minutes at most.
pub fn list_tools(server: Server) -> Result<Vec<Tool>, Error> {
    on_own_thread(|runtime| {
        runtime.block_on(async {
            let mut server = server.connect()?;
            let listed = timeout(TIME_LIMIT, list(&mut server)).await;
            let ending = server.close().await;
            match listed {
                Ok(Ok(tools)) => Ok(tools),
                Ok(Err(Failure::Refused(why))) => Err(Error::Listing(why)),
                Ok(Err(Failure::Gone(why))) => Err(why.unwrap_or(ending)),
                Err(_) => Err(Error::Listing("it gave none in two minutes".to_owned())),
            }
        })
    })
}

enum Failure {
    Refused(String),
    Gone(Option<Error>),
}

/// The handshake comes first: a server of the new era declines it cleanly, while some of the old
/// era exit on any other opening.
async fn list(server: &mut Connection) -> Result<Vec<Tool>, Failure> {
    let client = json!({ "name": "vsl", "version": env!("CARGO_PKG_VERSION") });
    let params = json!({ "protocolVersion": OLD_ERA, "capabilities": {}, "clientInfo": client });
    let id = Id::fresh();
    let handshake = Message::request(&id, method::INITIALIZE, &params);
    let declined = match ask(server, &id, handshake).await {
        Ok(_) => {
            server.send(Message::notification(method::INITIALIZED), Mirrored::new());
            return fetch(server, Listing::new(None)).await;
        }
        Err(Failure::Refused(why)) => why,
        Err(gone) => return Err(gone),
    };
    let envelope = json!({
        VERSION_KEY: NEW_ERA,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": client,
    });
    match fetch(server, Listing::new(Some(envelope.into()))).await {
        Err(Failure::Refused(why)) if why != declined => Err(Failure::Refused(format!(
            "with a handshake, {declined}; without one, {why}"
        ))),
        listed => listed,
    }
}

async fn fetch(server: &mut Connection, mut listing: Listing) -> Result<Vec<Tool>, Failure> {
    loop {
        let id = Id::fresh();
        let request = listing.request(&id).map_err(Failure::Refused)?;
        let page = ask(server, &id, request).await?;
        if listing.add(&page).map_err(Failure::Refused)? {
            let mut seen = HashSet::new();
            listing.tools.retain(|tool| seen.insert(tool.definition()));
            return Ok(listing.tools);
        }
    }
}

async fn ask(server: &mut Connection, id: &Id, request: Message) -> Result<Message, Failure> {
    server.send(request, Mirrored::new());
    loop {
        let message = match server.next(true).await {
            Event::Said(Ok(message)) => message,
            Event::Said(Err(unreadable)) if unreadable.answered().any(|to| to == *id) => {
                return Err(Failure::Refused(unreadable.as_answer()));
            }
            Event::Unanswered(to, why) if to == *id => return Err(Failure::Refused(why)),
            Event::Gone(why) => return Err(Failure::Gone(why)),
            _ => continue,
        };
        match &message.kind {
            Kind::Response(to) if message.is_error() && to.as_ref().is_none_or(|to| to == id) => {
                let words = message.text_at(&["error", "message"]).unwrap_or_default();
                let words: String = words.chars().take(200).collect();
                return Err(Failure::Refused(format!("the server answered {words:?}")));
            }
            Kind::Response(Some(to)) if to == id => return Ok(message),
            Kind::Request(theirs) if message.method() == "ping" => {
                server.send_if_reading(reply::result(theirs, &json!({})));
            }
            Kind::Request(theirs) => {
                let why = "this client only lists tools";
                server.send_if_reading(reply::error(Some(theirs), reply::METHOD_NOT_FOUND, why));
            }
            _ => {}
        }
    }
}
