//! Stands in for a store whose feature is off, so that those who match on a store need no `cfg`.

#![allow(missing_docs, reason = "each method stands for the real one")]

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;

use vsl_governor::policy::{Coverage, Policy};
use vsl_governor::status::{Opened, Page};
use vsl_governor::{Decider, Done, Error, Operator, Order, Person, Request, Response, Status};
use vsl_ledger::store::{Source, Store, StoreError, Transaction, Visit};

type Later<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// It has no values, so only its constructors can run, and they refuse.
#[derive(Clone, Debug)]
pub struct LeftOut(Infallible);

impl LeftOut {
    pub fn connect_lazy(_: &str) -> Result<Self, &'static str> {
        Err("a ledger in PostgreSQL needs the feature `postgres`, which this build leaves out")
    }

    pub fn new(_: &str, _: Option<&str>) -> Result<Self, &'static str> {
        Err("a server's ledger needs the feature `http`, which this build leaves out")
    }

    pub fn exists(&self) -> Result<bool, StoreError> {
        match self.0 {}
    }

    pub fn ready(&self, _: Option<&Policy>) -> Result<(), Error> {
        match self.0 {}
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {}
    }
}

impl Source for LeftOut {
    fn read(&self, _: u64, _: &mut Visit<'_>) -> Result<(), StoreError> {
        match self.0 {}
    }
}

impl Store for LeftOut {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        match self.0 {}
    }
}

impl Decider for LeftOut {
    fn submit(&self, _: Vec<Request>) -> Later<'_, Vec<Response>> {
        match self.0 {}
    }

    fn submit_blocking(&self, _: Vec<Request>) -> Vec<Response> {
        match self.0 {}
    }

    fn coverage(&self, _: Vec<String>) -> Later<'_, Result<Vec<Coverage>, Error>> {
        match self.0 {}
    }
}

impl Operator for LeftOut {
    fn carry_out(&self, _: Order, _: Person) -> Result<Done, Error> {
        match self.0 {}
    }

    fn status(&self) -> Result<Status, Error> {
        match self.0 {}
    }

    fn status_page(&self, _: &Page) -> Result<Status, Error> {
        match self.0 {}
    }

    fn opened(&self, _: &str) -> Result<Opened, Error> {
        match self.0 {}
    }
}
