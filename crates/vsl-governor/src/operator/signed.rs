//! An order that travels to a server, while the key that signs it stays with the person.
//!
//! The server answers an unsigned order with the statement to sign, and keeps nothing. The ledger
//! is not locked meanwhile, and any of its servers can take the signed one.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vsl_judge::model::Error;
use vsl_judge::orders::{Done, Endorsement, Order, Person, endorse, remote_person};
use vsl_judge::record::{SignIn, Via, fresh_salt};
use vsl_ledger::Digest;

use super::Operator as _;
use crate::governor::Governor;

/// An order, and who gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SignedOrder {
    /// What is to be done.
    #[serde(flatten)]
    pub order: Order,
    /// The person's name.
    pub by: String,
    /// Their signature, once they have been asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<Endorsement>,
    /// 64 random hex digits, the same in both sendings. A signed order's reason lies beside the chain
    /// under this salt; without one it goes on the chain, and can never be erased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Digest>,
    /// No sender can set this.
    #[serde(skip)]
    via: Option<Via>,
}

impl SignedOrder {
    /// An order that is not signed yet.
    pub fn new(order: Order, by: impl Into<String>) -> Self {
        Self {
            order,
            by: by.into(),
            signed: None,
            salt: None,
            via: None,
        }
    }

    /// The server's word that the sender proved to be `by`, as with a token in that name. Without
    /// it anyone may have sent the name, and all such names count as one vote, unless they sign.
    #[must_use]
    pub fn authenticated(self) -> Self {
        Self {
            via: Some(Via::Token),
            ..self
        }
    }

    /// The server's word that an identity provider has said this of `by`.
    #[must_use]
    pub fn signed_in(self, sign_in: SignIn) -> Self {
        Self {
            via: Some(Via::SignIn(sign_in)),
            ..self
        }
    }

    /// The person's side: has `send` take the order to a server, and signs for it if need be. It
    /// signs once at most, and only a statement that is `order` itself, whatever the server asks for.
    pub fn send_with(
        order: Order,
        by: &Person,
        mut send: impl FnMut(&Self) -> Result<Done, Error>,
    ) -> Result<Done, Error> {
        let mut signed = Self::new(order, by.name());
        let salt = *signed.salt.insert(fresh_salt(Uuid::new_v4));
        let statement = match send(&signed) {
            Err(Error::SignatureNeeded(statement)) => statement,
            answer => return answer,
        };
        signed.signed = Some(endorse(
            &signed.order,
            by,
            statement,
            salt,
            SystemTime::now().into(),
        )?);
        match send(&signed) {
            // Signing again unasked would give a dishonest server two acts for one order.
            Err(Error::SignatureNeeded(_)) => Err(Error::Refused(
                "the server says that the ledger changed while the act was signed; see in \
                 `vsl log` that it is not there, and try again"
                    .to_owned(),
            )),
            answer => answer,
        }
    }
}

impl Governor {
    /// The server's side of [`SignedOrder::send_with`]. Where the authority has members, it fails
    /// with [`Error::SignatureNeeded`] until the order is signed. This call blocks.
    pub fn execute(&self, sent: SignedOrder) -> Result<Done, Error> {
        let by = remote_person(
            sent.by,
            sent.signed,
            sent.salt,
            sent.via.unwrap_or(Via::Anyone),
        );
        self.carry_out(sent.order, by)
    }
}
