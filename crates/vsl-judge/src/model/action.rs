//! What an agent asks to do.

use vsl_ledger::Digest;
use vsl_ledger::json::{Map, Value};

use super::field::Field;
use super::names::{check_name, check_no_credential, check_own_name, owner_of};
use super::paths::{RemotePaths, Resolution};
use super::token::{Redemption, Token, TokenTerms};
use super::value::check_storable;

/// One thing that an agent wants to do.
///
/// The agent chooses `tool` and `args`. The rest must come from the executor: the governor
/// believes it.
///
/// ```
/// # use vsl_judge::model::Action;
/// let action = Action::new("support", "send_refund")
///     .in_run("r1")
///     .with_args(serde_json::json!({ "order": "A1", "amount": 500 }));
/// assert_eq!(action.args().get("amount").and_then(|n| n.as_decimal()), Some(500.into()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Action {
    pub(crate) agent: String,
    pub(crate) tool: String,
    pub(crate) run: Option<String>,
    pub(crate) server: String,
    pub(crate) parent: Option<String>,
    pub(crate) is_untimed: bool,
    pub(crate) call_id: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) token: Option<Box<TokenTerms>>,
    pub(crate) redeems: Option<Box<Redemption>>,
    /// `None` if the tool runs on this host.
    pub(crate) paths: Option<Box<RemotePaths>>,
    pub(crate) definition: Option<Digest>,
    pub(crate) args: Value,
    pub(crate) context: Value,
    /// The fields that the executor knows to hold credentials.
    pub(crate) secrets: Vec<Field>,
    /// The hash of the one policy that it may be judged by.
    pub(crate) only_under: Option<Box<Digest>>,
}

impl Action {
    /// The member of the context that names the user on whose behalf an agent acts.
    pub const USER: &str = "user";
    /// The member with an identity provider's lasting id for that user. It is private if their name is.
    pub const USER_SUBJECT: &str = "user_sub";

    /// An action with no arguments, in its agent's standing run.
    pub fn new(agent: impl Into<String>, tool: impl Into<String>) -> Self {
        Self {
            agent: agent.into(),
            tool: tool.into(),
            run: None,
            server: String::new(),
            parent: None,
            is_untimed: false,
            call_id: None,
            idempotency_key: None,
            token: None,
            redeems: None,
            paths: None,
            definition: None,
            args: Value::Object(Map::new()),
            context: Value::Object(Map::new()),
            secrets: Vec::new(),
            only_under: None,
        }
    }

    /// Names the task that this action belongs to, with those of its sub-agents.
    pub fn in_run(self, run: impl Into<String>) -> Self {
        Self {
            run: Some(run.into()),
            ..self
        }
    }

    /// Says that this is part of no task, as a proxy's calls are not, so `run.deadline` neither
    /// starts nor applies. With a run or a parent it is denied as malformed.
    pub fn untimed(self) -> Self {
        Self {
            is_untimed: true,
            ..self
        }
    }

    /// For an action that was made from the policy with this hash. If another is active, it is denied,
    /// and nothing is recorded. Only a governor in this process heeds it: it is not sent to a server.
    #[doc(hidden)]
    pub fn only_under(self, policy: Digest) -> Self {
        Self {
            only_under: Some(Box::new(policy)),
            ..self
        }
    }

    /// Names the server that offers the tool.
    pub fn on_server(self, server: impl Into<String>) -> Self {
        Self {
            server: server.into(),
            ..self
        }
    }

    /// Names the allowed decision that spawned this action. The action joins that decision's run,
    /// one level deeper.
    pub fn with_parent(self, decision_id: impl Into<String>) -> Self {
        Self {
            parent: Some(decision_id.into()),
            ..self
        }
    }

    /// Gives the executor's own id for this call, so that a process that never saw the decision
    /// can still [report its outcome](crate::request::Request::outcome_of_call).
    pub fn with_call_id(self, call_id: impl Into<String>) -> Self {
        Self {
            call_id: Some(call_id.into()),
            ..self
        }
    }

    /// Makes asking again safe when an answer was lost. For ten minutes, this agent's same action
    /// with the same key gets the same allow, charged once, while that has no outcome, and no halt
    /// or rule now objects. Any other use of the key in that time is denied.
    pub fn with_idempotency_key(self, key: impl Into<String>) -> Self {
        Self {
            idempotency_key: Some(key.into()),
            ..self
        }
    }

    /// Asks that an allow come with a [one-use token](crate::model::Decision::token), which whoever runs
    /// the tool must [redeem](Self::redeeming). The action is charged when the token is issued.
    pub fn with_token(self, terms: TokenTerms) -> Self {
        Self {
            token: Some(Box::new(terms)),
            ..self
        }
    }

    /// Makes this the spending of `token`, which was issued for the same agent, server, tool and
    /// arguments. A run or a context that is left out is the token's.
    ///
    /// Halts and every rule are judged again, and nothing is charged again.
    /// The decision has a [`code`](crate::model::Decision::code).
    pub fn redeeming(
        self,
        token: &str,
        action_id: impl Into<String>,
        audience: impl Into<String>,
    ) -> Self {
        let redemption = Redemption::new(token, action_id.into(), audience.into());
        Self {
            redeems: Some(Box::new(redemption)),
            ..self
        }
    }

    /// Gives the digest of the tool's description and schema as its server states them now, for
    /// a policy that pins the tool.
    pub fn with_definition(self, definition: Digest) -> Self {
        Self {
            definition: Some(definition),
            ..self
        }
    }

    /// Sets the tool's arguments. Anything but an object is denied as malformed.
    pub fn with_args(self, args: impl Into<Value>) -> Self {
        Self {
            args: args.into(),
            ..self
        }
    }

    /// Sets what the host knows. Anything but an object is denied as malformed.
    pub fn with_context(self, context: impl Into<Value>) -> Self {
        Self {
            context: context.into(),
            ..self
        }
    }

    /// Says that `field` of `args` or `context` holds a credential, as a tool's schema or a type may
    /// tell. Rules judge its value, and only a mask is stored. Most credentials are found unasked.
    pub fn with_secret(mut self, field: Field) -> Self {
        self.secrets.push(field);
        self
    }

    /// Who asks.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The tool to be called.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The run, if the action names one.
    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The server that offers the tool; empty if none was named.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The decision that spawned this action.
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    /// The tool's arguments.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// What the host knows.
    pub fn context(&self) -> &Value {
        &self.context
    }

    /// What `field` of `args` or `context` holds, in every item of a list; `None` if it is not there.
    pub(crate) fn select(&self, field: &Field) -> Option<Value> {
        fn beneath(value: &Value, keys: &[String]) -> Option<Value> {
            match (keys.split_first(), value) {
                (None, _) => Some(value.clone()),
                (Some(_), Value::Array(items)) => {
                    let items = items.iter().map(|item| beneath(item, keys));
                    items.collect::<Option<_>>().map(Value::Array)
                }
                (Some((key, rest)), _) => beneath(value.get(key)?, rest),
            }
        }
        let root = if field.root() == "args" {
            &self.args
        } else {
            &self.context
        };
        beneath(root, field.keys())
    }

    /// The fields that go on record exactly as given, and so can have no mask.
    fn names(&self) -> impl Iterator<Item = (&str, &str)> {
        let (terms, redeems) = (self.token.as_deref(), self.redeems.as_deref());
        let names = [
            ("agent", Some(&self.agent)),
            ("tool", Some(&self.tool)),
            ("server", Some(&self.server)),
            ("run", self.run.as_ref()),
            ("parent", self.parent.as_ref()),
            ("call_id", self.call_id.as_ref()),
            ("idempotency_key", self.idempotency_key.as_ref()),
            (
                "action_id",
                terms
                    .map(|it| &it.action_id)
                    .or(redeems.map(|it| &it.action_id)),
            ),
            (
                "audience",
                terms
                    .map(|it| &it.audience)
                    .or(redeems.map(|it| &it.audience)),
            ),
        ];
        names
            .into_iter()
            .filter_map(|(field, name)| Some((field, name?.as_str())))
    }

    /// Whether `token` stands in any field that goes on record.
    fn shows(&self, token: &Token) -> bool {
        // Written out, so that a new field cannot be passed over.
        let Self {
            agent: _,
            tool: _,
            run: _,
            server: _,
            parent: _,
            is_untimed: _,
            call_id: _,
            idempotency_key: _,
            token: _,
            redeems: _,
            paths,
            definition,
            args,
            context,
            secrets,
            only_under: _,
        } = self;
        let paths = paths.iter().flat_map(|it| &it.known).flat_map(
            |(path, Resolution::LeadsTo(to) | Resolution::Failed(to))| [path.clone(), to.clone()],
        );
        (self.names().map(|(_, name)| name.to_owned()))
            .chain([args.to_string(), context.to_string()])
            .chain(definition.iter().map(Digest::to_string))
            .chain(secrets.iter().map(Field::to_string))
            .chain(paths)
            .any(|text| text.to_ascii_lowercase().contains(&token.0))
    }

    /// Why this action would be denied as malformed, if it would.
    pub fn check(&self) -> Result<(), String> {
        check_own_name("agent", &self.agent)?;
        check_name("tool", &self.tool)?;
        self.run()
            .map_or(Ok(()), |run| check_own_name("run", run))?;
        for (field, name) in [
            ("parent", &self.parent),
            ("call_id", &self.call_id),
            ("idempotency_key", &self.idempotency_key),
        ] {
            name.as_ref()
                .map_or(Ok(()), |name| check_name(field, name))?;
        }
        if self.is_untimed && (self.run.is_some() || self.parent.is_some()) {
            return Err("it is `untimed`, and so can have no `run` or `parent`".to_owned());
        }
        match (&self.token, &self.redeems) {
            (Some(_), Some(_)) => return Err("it both asks for a token and redeems one".to_owned()),
            (Some(_), _) | (_, Some(_)) if owner_of(&self.tool).is_some() => {
                return Err("an extension's tool takes no token".to_owned());
            }
            (Some(terms), None) => terms.check()?,
            (None, Some(redemption)) => redemption.check(self.shows(&redemption.token))?,
            (None, None) => {}
        }
        self.names()
            .try_for_each(|(field, name)| check_no_credential(field, name))?;
        if !self.server.is_empty() {
            check_name("server", &self.server)?;
        }
        for (field, value) in [("args", &self.args), ("context", &self.context)] {
            if !matches!(value, Value::Object(_)) {
                return Err(format!(
                    "`{field}` is {}, and must be an object",
                    value.type_name()
                ));
            }
            check_storable(field, value)?;
        }
        Ok(())
    }
}
