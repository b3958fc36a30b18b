//! Who is calling, and what they may do. All of it is settled before a body is read.

use std::sync::{Arc, LazyLock};

use axum::body::{Body, BodyDataStream, HttpBody as _};
use axum::http::StatusCode;
use futures::{StreamExt as _, stream};
use vsl_governor::Principal;
use vsl_governor::history::{Event, Happening};

use crate::Role;
use crate::http_error::HttpError;
use crate::tokens::Holder;

/// The holder of a valid credential; `None` on a server without tokens, where anything goes.
#[derive(Clone)]
pub(crate) struct Caller(Option<Arc<Holder>>);

impl Caller {
    pub(crate) fn new(holder: Option<Arc<Holder>>) -> Self {
        Self(holder)
    }

    pub(crate) fn holder(&self) -> Option<&Holder> {
        self.0.as_deref()
    }

    pub(crate) fn is_approver(&self) -> bool {
        self.holder().is_some_and(|it| it.role == Role::Approver)
    }

    pub(crate) fn reads_everything(&self) -> bool {
        (self.holder()).is_none_or(|holder| Role::READERS.contains(&holder.role))
    }

    pub(crate) fn require(&self, roles: &[Role]) -> Result<(), HttpError> {
        match self.holder() {
            Some(holder) if !roles.contains(&holder.role) => Err(wrong_role(holder, roles)),
            _ => Ok(()),
        }
    }

    /// As whom this caller asks for decisions.
    pub(crate) fn principal(&self) -> Result<&Principal, HttpError> {
        static UNBOUND: LazyLock<Principal> = LazyLock::new(Principal::executor);
        let Some(holder) = self.holder() else {
            return Ok(&UNBOUND);
        };
        if holder.binding.needs_user {
            return Err(HttpError::forbidden(format_args!(
                "{} may ask only on behalf of a user, named in its JWT or shown in `X-VSL-User`",
                holder.name
            )));
        }
        (holder.principal.as_ref()).ok_or_else(|| wrong_role(holder, Role::ASKERS))
    }

    /// For what asks for no verdict.
    pub(crate) fn needing_no_user(mut self) -> Self {
        if let Some(holder) = self.0.as_mut().filter(|it| it.binding.needs_user) {
            Arc::make_mut(holder).binding.needs_user = false;
        }
        self
    }

    /// Whether it may know that the decision in `event` exists.
    pub(crate) fn may_know(&self, event: &Event) -> bool {
        let principal = self.holder().and_then(|holder| holder.principal.as_ref());
        let run = event.run.as_deref().unwrap_or_default();
        self.reads_everything() || principal.is_some_and(|it| it.may_read(&event.agent, run))
    }

    pub(crate) fn may_read(&self, event: &Event) -> bool {
        let Happening::Decision(decided) = &event.what else {
            return self.may_know(event);
        };
        self.may_know(event)
            && (self.holder()).is_none_or(|it| it.shares_user_with(&decided.context))
    }

    /// Completes when the token stops working, since it is revoked or has expired.
    async fn revoked(&self) -> HttpError {
        let why = match self.holder() {
            Some(holder) => holder.ended().await,
            None => std::future::pending().await,
        };
        HttpError::new(StatusCode::UNAUTHORIZED, why)
    }

    /// Drops `work` if the token stops working first.
    pub(crate) async fn unless_revoked<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, HttpError> {
        tokio::select! {
            biased;
            refusal = self.revoked() => Err(refusal),
            done = work => Ok(done),
        }
    }

    /// A stream that breaks off when the token stops working, so that it cannot pass for whole.
    pub(crate) fn guard(self, body: Body) -> Body {
        if self.0.is_none() || body.size_hint().exact().is_some() {
            return body;
        }
        let next = async |(caller, mut chunks): (Self, BodyDataStream)| {
            let chunk = caller.unless_revoked(chunks.next()).await;
            let chunk = chunk
                .map_err(|_| axum::Error::new("the token has stopped working"))?
                .transpose()?;
            Ok::<_, axum::Error>(chunk.map(|chunk| (chunk, (caller, chunks))))
        };
        Body::from_stream(stream::try_unfold((self, body.into_data_stream()), next))
    }
}

fn wrong_role(holder: &Holder, roles: &[Role]) -> HttpError {
    let roles: Vec<_> = roles.iter().map(|role| format!("an {role}'s")).collect();
    HttpError::forbidden(format_args!(
        "this takes {} token, and that of {} is an {}'s",
        roles.join(" or "),
        holder.name,
        holder.role
    ))
}
