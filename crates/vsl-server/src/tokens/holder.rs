//! Someone whom the server has recognised, by a token, a JWT or a session.

use std::future::pending;
use std::time::SystemTime;

use axum::http::StatusCode;
use tokio::sync::watch;
use tokio::time::sleep;
use vsl_governor::{Action, Digest, Map, Principal, Request, SignIn, Timestamp, Value};

use crate::Role;
use crate::http_error::HttpError;

/// Someone on whose behalf an agent acts, as an identity provider vouches.
pub(crate) struct User {
    pub(crate) name: String,
    pub(crate) subject: Option<String>,
}

/// Whoever holds a credential. A clone is revoked with its original.
#[derive(Clone, Debug)]
pub(crate) struct Holder {
    identity: Digest,
    is_revoked: watch::Sender<bool>,
    expires: Option<Timestamp>,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) binding: Binding,
    /// `None` for those who ask for no decisions.
    pub(crate) principal: Option<Principal>,
    /// For a person whom an identity provider vouches for.
    pub(crate) sign_in: Option<SignIn>,
    has_verified_user: bool,
}

/// What the credential of an agent or an executor fixes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Binding {
    pub(crate) agent: Option<String>,
    pub(crate) run: Option<String>,
    pub(crate) context: Map,
    /// Until a verified user is added, it may ask nothing.
    pub(crate) needs_user: bool,
}

impl Holder {
    /// Holders of one `identity` count as one caller in the quotas.
    pub(crate) fn new(
        identity: Digest,
        name: String,
        role: Role,
        mut binding: Binding,
    ) -> Result<Self, String> {
        check_name("name", Some(&name))?;
        check_name("agent", binding.agent.as_deref())?;
        check_name("run", binding.run.as_deref())?;
        let principal = match (role, &binding.agent) {
            (Role::Agent, _) => {
                let agent = binding.agent.get_or_insert_with(|| name.clone());
                Some(Principal::agent(agent.clone()))
            }
            (Role::Executor, Some(agent)) => Some(Principal::executor().acting_as(agent.clone())),
            (Role::Executor, None) => Some(Principal::executor()),
            _ if binding != Binding::default() => {
                return Err(format!(
                    "an {role} asks for no decisions, so its token takes no agent, run or context, and needs no user"
                ));
            }
            _ => None,
        };
        let principal = principal.map(|principal| {
            let principal = binding.run.iter().fold(principal, Principal::in_run);
            principal.with_context(binding.context.clone())
        });
        Ok(Self {
            identity,
            is_revoked: watch::Sender::new(false),
            expires: None,
            name,
            role,
            binding,
            principal,
            sign_in: None,
            has_verified_user: false,
        })
    }

    /// It stops working at `time`, if not before.
    pub(crate) fn until(self, time: Timestamp) -> Self {
        Self {
            expires: Some(self.expires.map_or(time, |own| own.min(time))),
            ..self
        }
    }

    /// Fixes `context.user` to a name that an identity provider vouches for.
    pub(crate) fn acting_for(mut self, user: User) -> Result<Self, HttpError> {
        let Some(principal) = self.principal else {
            let why = "only an agent or an executor acts for a user";
            return Err(HttpError::forbidden(why));
        };
        let subject = user.subject.filter(|it| *it != user.name);
        let (context, name) = (&mut self.binding.context, Value::String(user.name));
        if (context.insert(Action::USER.to_owned(), name.clone()))
            .is_some_and(|fixed| fixed != name)
        {
            return Err(HttpError::forbidden("this token acts for another user"));
        }
        context.extend(subject.map(|it| (Action::USER_SUBJECT.to_owned(), it.into())));
        self.principal = Some(principal.with_context(context.clone()));
        (self.binding.needs_user, self.has_verified_user) = (false, true);
        Ok(self)
    }

    /// Whether it may read of an action with this `context`. One user's agent reads no other's.
    pub(crate) fn shares_user_with(&self, context: &Value) -> bool {
        !self.binding.needs_user
            && (!self.has_verified_user
                || context.get(Action::USER) == self.binding.context.get(Action::USER))
    }

    /// The name under which this person was the user of an action with this `context`, if they have
    /// changed it since.
    pub(crate) fn former_name<'c>(&self, context: &'c Value) -> Option<&'c str> {
        let text = |key| context.get(key)?.as_str();
        let is_same =
            text(Action::USER_SUBJECT).or(text(Action::USER))? == self.sign_in.as_ref()?.subject;
        text(Action::USER).filter(|name| is_same && *name != self.name)
    }

    /// It tells apart two tokens of one name, and is the same for all the JWTs of one client or person.
    pub(crate) fn hash(&self) -> Digest {
        self.identity
    }

    /// The groups that an identity provider says that it is in.
    pub(crate) fn claims(&self) -> &[String] {
        self.sign_in.as_ref().map_or(&[], |it| &it.claims)
    }

    pub(crate) fn require_current(&self) -> Result<(), HttpError> {
        match self.expires.filter(|it| *it <= now()) {
            Some(time) => Err(HttpError::new(
                StatusCode::UNAUTHORIZED,
                format_args!("this token expired at {time}"),
            )),
            None => Ok(()),
        }
    }

    /// Ends its requests under way.
    pub(crate) fn revoke(&self) {
        self.is_revoked.send_replace(true);
    }

    /// Completes when it is revoked or expires, and says which.
    pub(crate) async fn ended(&self) -> &'static str {
        let mut is_revoked = self.is_revoked.subscribe();
        let expiry = async {
            match self.expires.map(|time| time.saturating_since(now())) {
                Some(left) if left.is_zero() => {}
                Some(left) => sleep(left).await,
                None => pending().await,
            }
        };
        tokio::select! {
            _ = is_revoked.wait_for(|it| *it) => "the token was revoked or changed while this request was under way",
            () = expiry => "the token expired while this request was under way",
        }
    }
}

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Asks the governor, which would otherwise deny this holder's every action as malformed.
pub(crate) fn check_name(key: &str, name: Option<&str>) -> Result<(), String> {
    match name.map(|name| Request::from(Action::new(name, "tool"))) {
        Some(request) if request.action().is_none() => Err(format!(
            "`{key}` is blank or too long, has a space at an end or a control character, or starts with `vsl:`"
        )),
        _ => Ok(()),
    }
}
