//! Compares what agents decided alone with what they decided together.

use serde::Serialize;
use vsl_cstl::{Message, Mode};

use super::Desk;
use crate::Error;

/// One agent's decision beside the joint one. It shows a change of position, and nothing more.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stance {
    /// Who signed the solo message.
    pub agent: String,
    /// Its decision; empty if it states none.
    pub solo: String,
    /// The joint decision, likewise.
    pub joint: String,
    /// Whether they differ, letter case aside.
    pub revised: bool,
    /// The joint message's sigma less the solo one's: each is 0.75, or 0.09 if it had conflicts.
    pub delta_sigma: f64,
    /// Whether both messages are sealed. CSTL's signature leaves `DECISION` out, so otherwise a
    /// relay could have written either.
    pub signed: bool,
}

impl Desk {
    /// Compares the decision in each delivered message of `solo` with that in `joint`.
    pub fn emergence(&self, joint: &str, solo: &[&str]) -> Result<Vec<Stance>, Error> {
        let read = |hash: &str| {
            let delivery = self.delivery(hash)?;
            let message = Message::parse(&delivery.text, Mode::Strict);
            let message = message.map_err(|_| Error::Unreadable(hash.to_owned()))?;
            Ok::<_, Error>((message.decision().unwrap_or_default(), delivery))
        };
        let (joint, together) = read(joint)?;
        let position = |hash: &&str| {
            let (solo, alone) = read(hash)?;
            Ok(Stance {
                agent: alone.sender,
                revised: solo.to_lowercase() != joint.to_lowercase(),
                solo,
                joint: joint.clone(),
                delta_sigma: together.conflicts.sigma() - alone.conflicts.sigma(),
                signed: together.sealed && alone.sealed,
            })
        };
        solo.iter().map(position).collect()
    }
}
