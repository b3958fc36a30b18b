//! People's acts, and how the ledger stands.

use vsl_governor::status::{Opened, Page};
use vsl_governor::{Done, Error, Operator, Order, Person, SignedOrder, Status};

use crate::Client;
use crate::exchange::{Call, JSON};

/// The person signs here, and only the act that they asked for. The server gets the signature.
impl Operator for Client {
    fn carry_out(&self, order: Order, by: Person) -> Result<Done, Error> {
        if matches!(&order, Order::Archive(_))
            || matches!(&order, Order::Erase(it) if !it.archives().is_empty())
        {
            let why =
                "a server cannot reach your archives; name the ledger's file or database instead";
            return Err(Error::Refused(why.to_owned()));
        }
        let route = order.name();
        SignedOrder::send_with(order, &by, |sent| {
            let body = serde_json::to_string(&sent);
            let body = body.map_err(|error| Error::Internal(error.to_string()))?;
            self.decode(&self.exchange_blocking(Call::post(route, JSON, body))?)
        })
    }

    fn status(&self) -> Result<Status, Error> {
        self.status_page(&Page::WHOLE)
    }

    /// The server's pages may be shorter than was asked for.
    fn status_page(&self, page: &Page) -> Result<Status, Error> {
        let mut status = self.fetch_status(page)?;
        while let Some(next) = status.next.as_deref().filter(|_| *page == Page::WHOLE) {
            status.extend(self.fetch_status(&Page::WHOLE.after(next)?)?);
        }
        Ok(status)
    }

    fn opened(&self, decision_id: &str) -> Result<Opened, Error> {
        // Anything else in it could name another route.
        if !(decision_id.bytes()).all(|it| it.is_ascii_hexdigit() || it == b'-') {
            return Err(Error::Refused("that is no decision's id".to_owned()));
        }
        let route = format!("decisions/{decision_id}/opened");
        self.decode(&self.exchange_blocking(Call::get(route))?)
    }
}

impl Client {
    fn fetch_status(&self, page: &Page) -> Result<Status, Error> {
        let mut route = "status".to_owned();
        if *page != Page::WHOLE {
            let after = page.cursor().map(|it| format!("&after={it}"));
            route = format!(
                "{route}?limit={}{}",
                page.limit().max(1),
                after.unwrap_or_default()
            );
        }
        self.decode(&self.exchange_blocking(Call::get(route))?)
    }
}
