//! Calls that wait for people's answer, while the rest go on.
//!
//! One that wakes joins the queue again as if it had just come, so its tool is checked again too.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt as _;
use futures::future::{AbortHandle, Abortable, BoxFuture, abortable};
use futures::stream::FuturesUnordered;
use tokio::time::Instant;
use vsl_governor::{Decision, Error, Wait};

use super::ask::Proposal;
use super::call::Call;
use super::progress::Progress;
use super::requests::Waiting;
use super::{BACKLOG_BYTES, Phase, Relay};
use crate::wire::{Id, Key};

const MAX_HELD: usize = 1024;
const MAX_HELD_BYTES: usize = 64 << 20;

/// Clients commonly give up after a minute without progress.
const PROGRESS_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Holds {
    calls: HashMap<Key, Held>,
    bytes: usize,
    waits: FuturesUnordered<Abortable<BoxFuture<'static, Woken>>>,
    pub(super) next_progress: Option<Instant>,
}

struct Held {
    proposal: Proposal,
    escalation: Decision,
    progress: Option<Progress>,
    /// The elicitation that offers its link.
    offer: Option<Id>,
    abort: AbortHandle,
}

/// What a call that has woken takes with it to be judged again.
pub(super) struct Waited {
    wait: Wait<'static>,
    pub(super) escalation: Decision,
    pub(super) progress: Option<Progress>,
}

pub(super) struct Woken {
    key: Key,
    wait: Wait<'static>,
    has_changed: Result<bool, Error>,
}

impl Holds {
    /// Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> Woken {
        while let Some(ended) = self.waits.next().await {
            if let Ok(woken) = ended {
                return woken;
            }
        }
        pending().await
    }

    fn has_room_for(&self, proposal: &Proposal) -> bool {
        self.calls.len() < MAX_HELD && self.bytes + proposal.request.text.len() <= MAX_HELD_BYTES
    }
}

impl Relay<'_> {
    /// Has an escalated call wait if it may, and otherwise answers it.
    pub(super) fn escalate(&mut self, mut proposal: Proposal, escalation: Decision) {
        let may_wait = !self.proxy.wait.is_zero() && matches!(self.phase, Phase::Serving);
        if let Some(offer) = self.offer_as_answer(&proposal, &escalation, may_wait) {
            return self.peers.client.send(offer);
        }
        if !may_wait {
            return self.deny(&proposal, &escalation);
        }
        if !self.holds.has_room_for(&proposal) {
            self.warn("a held call cannot wait, since too many others do");
            return self.deny(&proposal, &escalation);
        }
        let (mut wait, mut progress, is_new) = match proposal.waited.take() {
            Some(waited) => {
                let is_new = waited.escalation.approval_id() != escalation.approval_id();
                (waited.wait, waited.progress, is_new)
            }
            None => (
                Wait::up_to(self.proxy.wait),
                Progress::of(&proposal.request),
                true,
            ),
        };
        let offer = is_new.then(|| self.offer_meanwhile(&proposal, &escalation));
        if let Some(progress) = &mut progress {
            let told = progress.next(&escalation, self.proxy.link(&escalation));
            self.peers.client.send(told);
            (self.holds.next_progress).get_or_insert_with(|| Instant::now() + PROGRESS_PERIOD);
        }
        let (key, decider) = (proposal.id.key(), Arc::clone(&self.proxy.decider));
        let awaited = escalation.clone();
        let (woken, abort) = abortable(Box::pin(async move {
            let has_changed = wait.for_change(&*decider, &awaited).await;
            Woken {
                key,
                wait,
                has_changed,
            }
        }) as BoxFuture<'static, Woken>);
        self.holds.waits.push(woken);
        self.holds.bytes += proposal.request.text.len();
        self.requests.reserve(&proposal.id);
        let key = proposal.id.key();
        let held = Held {
            proposal,
            escalation,
            progress,
            offer: offer.flatten(),
            abort,
        };
        self.holds.calls.insert(key, held);
    }

    pub(super) fn wake(&mut self, woken: Woken) {
        let Some(held) = self.unhold(&woken.key) else {
            return;
        };
        let Held {
            proposal,
            escalation,
            progress,
            ..
        } = held;
        match woken.has_changed {
            Ok(true) => {
                let wait = woken.wait;
                self.queue_again(
                    proposal,
                    Waited {
                        wait,
                        escalation,
                        progress,
                    },
                );
            }
            Ok(false) => self.deny(&proposal, &escalation),
            Err(error) => {
                let why = self.for_model(&error);
                self.fail_unsent(&proposal.id, &format!("it cannot wait for approval: {why}"));
            }
        }
    }

    /// Forgets the call, if it is held. Its request stays open.
    pub(super) fn cancel_held(&mut self, id: &Id) {
        self.unhold(&id.key());
    }

    /// Tells of progress when that is due, and ends every wait once either side has left.
    pub(super) fn tend_held(&mut self) {
        if !matches!(self.phase, Phase::Serving) {
            for key in self.holds.calls.keys().cloned().collect::<Vec<_>>() {
                if let Some(held) = self.unhold(&key) {
                    self.deny(&held.proposal, &held.escalation);
                }
            }
        }
        if (self.holds.next_progress)
            .take_if(|due| Instant::now() >= *due)
            .is_none()
        {
            return;
        }
        for held in self.holds.calls.values_mut() {
            let Some(progress) = &mut held.progress else {
                continue;
            };
            self.holds.next_progress = Some(Instant::now() + PROGRESS_PERIOD);
            if self.peers.client.backlog() < BACKLOG_BYTES {
                let told = progress.next(&held.escalation, self.proxy.link(&held.escalation));
                self.peers.client.send(told);
            }
        }
    }

    /// Its arguments went into the first action, so they are read from its text again.
    fn queue_again(&mut self, proposal: Proposal, waited: Waited) {
        let Proposal {
            id,
            mut request,
            subject,
            ..
        } = proposal;
        match request
            .reread()
            .and_then(|()| Call::take(subject, &mut request))
        {
            Ok(mut call) => {
                (call.waited, call.was_offered) = (Some(Box::new(waited)), true);
                let arrived = self.catalog.now();
                self.requests.wait(Waiting {
                    id,
                    request,
                    call: Some(call),
                    arrived,
                });
            }
            Err(why) => self.fail_unsent(&id, &why),
        }
    }

    fn unhold(&mut self, key: &Key) -> Option<Held> {
        let mut held = self.holds.calls.remove(key)?;
        held.abort.abort();
        self.holds.bytes -= held.proposal.request.text.len();
        self.requests.release(&held.proposal.id);
        if let Some(offer) = held.offer.take() {
            self.withdraw_offer(&offer);
        }
        Some(held)
    }
}
