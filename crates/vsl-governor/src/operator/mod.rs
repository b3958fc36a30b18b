//! Carries out what people order. These calls block.

mod signed;

use std::fmt;

use vsl_constructs::Evidence;
use vsl_judge::model::Error;
use vsl_judge::orders::terms::{
    ActivateOrder, ApproveOrder, HaltOrder, ReEnableOrder, RejectOrder,
};
use vsl_judge::orders::{Done, Executed, Order, Person, Tally, check_order};
use vsl_judge::policy::Policy;
use vsl_judge::rules::Page;
use vsl_judge::status::{Opened, Status, Unread};
use vsl_ledger::{Ledger, Scope};

pub use self::signed::SignedOrder;
use crate::engine::Entries;
use crate::governor::Governor;

/// Carries out what people order. Its calls block.
pub trait Operator: Send + Sync + fmt::Debug {
    /// Gives an order, or a vote for it.
    fn carry_out(&self, order: Order, by: Person) -> Result<Done, Error>;

    /// Halts, waiting requests and totals, as they stand.
    fn status(&self) -> Result<Status, Error>;

    /// One page of that.
    fn status_page(&self, page: &Page) -> Result<Status, Error>;

    /// The request or the halt that the decision with this id opened. It reads no other.
    fn opened(&self, decision_id: &str) -> Result<Opened, Error>;
}

impl Operator for Governor {
    fn carry_out(&self, order: Order, by: Person) -> Result<Done, Error> {
        let done = match order {
            Order::Erase(order) => self.upkeep().erase(order, by),
            Order::Archive(order) => self.upkeep().archive(&order, by),
            order => (self.give(order, by)).map(|(executed, ledger)| {
                executed.finish(&Entries(&ledger), ledger.cursor().entries())
            }),
        };
        self.prompt_upkeep();
        done
    }

    fn status(&self) -> Result<Status, Error> {
        Self::status(self)
    }

    fn status_page(&self, page: &Page) -> Result<Status, Error> {
        Self::status_page(self, page)
    }

    fn opened(&self, decision_id: &str) -> Result<Opened, Error> {
        let (id, ledger) = (decision_id.to_owned(), self.transact(|it| Ok(it.view()))?);
        let halted = Opened::halted_by(&Entries(&ledger), &id)?;
        let opened =
            self.transact(move |it| Ok(Unread::opened(it.state(), &id, &halted, it.now())))?;
        opened.read_back(&Entries(&ledger))
    }
}

/// Shorthands for the commonest orders. [`Operator::carry_out`] takes any.
impl Governor {
    /// Gives an [`ActivateOrder`].
    pub fn activate(
        &self,
        policy: &Policy,
        by: impl Into<Person>,
        reset: &[&str],
    ) -> Result<Done, Error> {
        let reset = reset.iter().map(|rule| (*rule).to_owned()).collect();
        let order = ActivateOrder {
            policy: policy.into(),
            reset,
            roll_back: false,
        };
        self.carry_out(order.into(), by.into())
    }

    /// Gives an [`ApproveOrder`].
    pub fn approve(&self, approval_id: &str, by: impl Into<Person>) -> Result<Tally, Error> {
        let order = ApproveOrder {
            approval_id: approval_id.to_owned(),
            ..ApproveOrder::default()
        };
        Ok(self.carry_out(order.into(), by.into())?.tally())
    }

    /// Gives a [`RejectOrder`].
    pub fn reject(
        &self,
        approval_id: &str,
        by: impl Into<Person>,
        reason: Option<&str>,
    ) -> Result<(), Error> {
        let order = RejectOrder {
            approval_id: approval_id.to_owned(),
            reason: reason.map(str::to_owned),
        };
        self.carry_out(order.into(), by.into()).map(drop)
    }

    /// Gives a [`HaltOrder`]. Returns false if exactly that scope was already halted.
    pub fn halt(&self, scope: Scope, by: &str, reason: &str) -> Result<bool, Error> {
        let reason = reason.to_owned();
        let (executed, ledger) = self.give(HaltOrder { scope, reason }.into(), by.into())?;
        // It returns no notice, so it searches no entries for a near name.
        Ok(!executed.finish(&Entries(&ledger), 0).was_needless())
    }

    /// Gives a [`ReEnableOrder`].
    pub fn re_enable(
        &self,
        scope: Scope,
        by: impl Into<Person>,
        evidence: &Evidence,
    ) -> Result<Tally, Error> {
        let order = ReEnableOrder {
            scope,
            root_cause: evidence.root_cause().to_owned(),
            proposal: evidence.proposal().to_owned(),
        };
        Ok(self.carry_out(order.into(), by.into())?.tally())
    }

    fn give(&self, order: Order, by: Person) -> Result<(Executed, Ledger), Error> {
        // A policy's tests may take a while, and need no lock.
        let order = check_order(order, self.plugins())?;
        self.transact(move |session| Ok((session.execute(&order, by.clone())?, session.view())))
    }
}
