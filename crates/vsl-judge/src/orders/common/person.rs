//! Who gives an order, and how they sign it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::{Digest, Draft, Signer};
use vsl_limits::Timestamp;

use super::kind::{Act, Stated, motion_of};
use crate::model::{
    Error, MAX_CLOCK_LAG, check_name, check_own_name, check_recorded_name, is_same_person,
};
use crate::orders::Order;
use crate::process::Situation;
use crate::record::{
    AnswerRecord, Ballot, Motion, NewEntry, OrderRecord, PREPARED_LIFETIME, PreparedStatement,
    Record, SignIn, Signed, Via, Voter, fresh_salt, statement,
};
use crate::rules::listed;
use crate::state::State;

/// Someone who approves, re-enables or changes something. A plain name converts to one.
///
/// Where the policy in force has members, the name must be a member's and come with that member's
/// signer. Elsewhere it is recorded as given, and your program vouches for it: if the person only
/// typed it, say [where](Self::on_account).
#[derive(Clone)]
#[must_use]
pub struct Person {
    name: String,
    key: SigningKey,
    via: Option<Via>,
}

/// Where a person's private key is.
#[derive(Clone)]
enum SigningKey {
    Absent,
    Here(Arc<dyn Signer>),
    /// With the person, who may already have signed, and may have chosen the salt of their values.
    Elsewhere(Option<Endorsement>, Option<Digest>),
}

impl Person {
    /// A person who signs nothing.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            key: SigningKey::Absent,
            via: None,
        }
    }

    /// Says that the name was only typed, on this account of an operating system. All the names
    /// from one account count as one vote, unless they sign. `account` goes on record.
    pub fn on_account(self, account: impl Into<String>) -> Self {
        Self {
            via: Some(Via::Account(account.into())),
            ..self
        }
    }

    /// Signs this person's acts with `signer`.
    pub fn signing_with(self, signer: impl Signer + 'static) -> Self {
        Self {
            key: SigningKey::Here(Arc::new(signer)),
            ..self
        }
    }

    /// The person's name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Person {
    fn from(name: &T) -> Self {
        Self::named(name.as_ref())
    }
}

impl fmt::Debug for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Person")
            .field("name", &self.name)
            .field("signs", &!matches!(self.key, SigningKey::Absent))
            .field("via", &self.via)
            .finish()
    }
}

/// A member's signature over the statement in an [`Error::SignatureNeeded`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Endorsement {
    /// The statement, exactly.
    pub statement: String,
    /// The signature, as a [`Signer`] gives it.
    pub signature: String,
}

/// A person whose order has come to a server, while their key stays with them. The name came
/// `via` that.
pub fn remote_person(
    name: String,
    signed: Option<Endorsement>,
    salt: Option<Digest>,
    via: Via,
) -> Person {
    Person {
        name,
        key: SigningKey::Elsewhere(signed, salt),
        via: Some(via),
    }
}

/// The person's side of a remote order: signs the `statement` that a server has prepared, but
/// only if it is `order` itself and its time fits the person's `clock`.
pub fn endorse(
    order: &Order,
    by: &Person,
    statement: String,
    salt: Digest,
    clock: Timestamp,
) -> Result<Endorsement, Error> {
    let SigningKey::Here(key) = &by.key else {
        return Err(Error::KeyNeeded(by.name.clone()));
    };
    let other = || {
        Error::Refused("the server asks for a signature over some other act; none was given".into())
    };
    let PreparedStatement {
        at,
        record,
        commitments,
    } = PreparedStatement::read(&statement).ok_or_else(other)?;
    let signer = Act::of(&record).and_then(|act| act.voters.last());
    let signer = signer
        .filter(|voter| is_same_person(&voter.name, &by.name))
        .ok_or_else(other)?;
    let stated = Stated {
        record: if let Record::Order(order) = &record {
            Some(order)
        } else {
            None
        },
        motion: motion_of(&record),
        signer,
        commitments,
        has_reason_on_chain: matches!(
            &record,
            Record::Ballot(Ballot {
                reason: Some(_),
                ..
            }) | Record::Order(OrderRecord::Answer(AnswerRecord {
                reason: Some(_),
                ..
            }))
        ),
        salt,
    };
    if !order.is_stated(&stated) {
        return Err(other());
    }
    // A statement from the future could be kept for later, and a clock from the past would let
    // every window lapse.
    let (claimed, off_by) = match (stated.motion, signer.clock) {
        (Some(Motion::CorrectClock), Some(voted)) => (voted, clock.saturating_since(voted)),
        _ => (at, at.saturating_since(clock)),
    };
    if off_by > MAX_CLOCK_LAG {
        return Err(Error::Refused(format!(
            "the server's time is {claimed}, and this clock says {clock}; nothing was signed"
        )));
    }
    let signature = sign_with(&**key, &statement)?;
    Ok(Endorsement {
        statement,
        signature,
    })
}

/// A person who may give the order at hand.
pub(crate) struct Actor {
    pub(crate) voter: Voter,
    /// The member's public key and private one, if the order must be signed.
    keys: Option<(String, SigningKey)>,
}

impl Actor {
    /// For an order that needs no signature.
    pub(crate) fn anyone(by: &Person, state: &State) -> Result<Self, Error> {
        let name = by.name.trim();
        check_recorded_name("by", name)?;
        let via = by
            .via
            .clone()
            .map(|via| for_record(via, state))
            .transpose()?;
        Ok(Self {
            voter: Voter {
                via,
                ..Voter::named(name)
            },
            keys: None,
        })
    }

    /// Where the authority has members, only they are admitted, and only with a key.
    pub(crate) fn admit(by: Person, state: &State) -> Result<Self, Error> {
        let actor = Self::anyone(&by, state)?;
        let Some(members) = state.members() else {
            return Ok(actor);
        };
        let name = &actor.voter.name;
        let Some((member, key)) = members.iter().find(|(it, _)| is_same_person(it, name)) else {
            return Err(Error::Refused(format!(
                "{name} is not a member of the authority in force; its members are {}",
                listed(members.keys())
            )));
        };
        if matches!(by.key, SigningKey::Absent) {
            return Err(Error::KeyNeeded(member.clone()));
        }
        Ok(Self {
            voter: Voter::named(member),
            keys: Some((key.clone(), by.key)),
        })
    }

    /// What the clock says for this actor's vote: `own`, or as it was just now signed for.
    pub(crate) fn clock(&self, own: Timestamp) -> Timestamp {
        let signed_for = (self.prepared()).and_then(|it| Act::of(&it.record)?.voters.last()?.clock);
        signed_for.filter(|it| is_fresh(*it, own)).unwrap_or(own)
    }

    /// The entry at `time` with the record that `make` gives, signed if it must be.
    pub(crate) fn sign(
        &self,
        draft: Draft,
        make: impl Fn(Option<Signed>) -> Record,
        time: Timestamp,
        situation: &Situation<'_>,
    ) -> Result<NewEntry, Error> {
        let unsigned = make(None);
        let Some((public, private)) = &self.keys else {
            return Ok(NewEntry::new(draft, time, unsigned));
        };
        let verifier = (situation.plugins.verifier.as_ref()).ok_or(Error::NoVerifier)?;
        let at = matches!(private, SigningKey::Elsewhere(..)).then(|| {
            let signed_at = self.prepared().map(|prepared| prepared.at);
            signed_at.filter(|at| is_fresh(*at, time)).unwrap_or(time)
        });
        // A signature that is made elsewhere cannot name the tip, which a busy ledger soon passes.
        let is_ahead = at.is_some() && Act::of(&unsigned).is_some_and(|it| it.may_be_signed_ahead);
        let last_act = situation.state.last_act.filter(|_| is_ahead);
        let mut signed = Signed {
            after: last_act.unwrap_or(situation.tip),
            at,
            signature: String::new(),
        };
        // A server keeps nothing between a statement and its signature, so it cannot choose the salt.
        let salt = match private {
            SigningKey::Elsewhere(_, salt) => *salt,
            SigningKey::Here(_) | SigningKey::Absent => Some(fresh_salt(situation.fresh_id)),
        };
        let body = unsigned.split(salt)?.body;
        let statement = statement(&signed, time, unsigned.kind(), &body);
        signed.signature = match private {
            SigningKey::Here(key) => sign_with(&**key, &statement)?,
            SigningKey::Elsewhere(Some(it), _) if it.statement == statement => it.signature.clone(),
            SigningKey::Elsewhere(..) | SigningKey::Absent => {
                return Err(Error::SignatureNeeded(statement));
            }
        };
        if !verifier.verify(public, statement.as_bytes(), &signed.signature) {
            return Err(Error::Refused(format!(
                "that key is not {}'s, or its signature does not hold: the policy in force gives {public}",
                self.voter.name
            )));
        }
        NewEntry::new(draft, time, make(Some(signed))).under(salt)
    }

    /// What the actor has signed, if that was elsewhere.
    pub(crate) fn prepared(&self) -> Option<PreparedStatement> {
        match &self.keys {
            Some((_, SigningKey::Elsewhere(Some(signed), _))) => {
                PreparedStatement::read(&signed.statement)
            }
            _ => None,
        }
    }
}

/// Of a sign-in's claims, only those go on record that the policy heeds.
fn for_record(mut via: Via, state: &State) -> Result<Via, Error> {
    match &mut via {
        Via::Account(account) => check_own_name("account", account).map_err(Error::Refused)?,
        Via::SignIn(SignIn {
            claims,
            issuer,
            subject,
        }) => {
            check_recorded_name("issuer", issuer)?;
            check_name("subject", subject).map_err(Error::Refused)?;
            claims.retain(|value| {
                state
                    .policy
                    .iter()
                    .any(|it| it.authority.heeds_claim(value))
            });
            claims.sort();
            claims.dedup();
        }
        Via::Anyone | Via::Token => {}
    }
    Ok(via)
}

fn sign_with(key: &dyn Signer, statement: &str) -> Result<String, Error> {
    (key.sign(statement.as_bytes())).map_err(|why| Error::Refused(format!("cannot sign: {why}")))
}

fn is_fresh(time: Timestamp, now: Timestamp) -> bool {
    time <= now && now.saturating_since(time) <= PREPARED_LIFETIME
}
