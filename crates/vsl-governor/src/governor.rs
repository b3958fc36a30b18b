//! The governor, and how one is opened.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use vsl_judge::extension::{Erasing, Extension, Table};
use vsl_judge::history::{Event, find_decision};
use vsl_judge::model::{Action, Decision, Error};
use vsl_judge::policy::{Compiler, Coverage, Policy};
use vsl_judge::process::{Plugins, PolicyCache};
use vsl_judge::request::{Expected, Request, Response};
use vsl_judge::rules::Page;
use vsl_judge::status::{Escalation, Status, Unread};
use vsl_ledger::seal::Excerpt;
use vsl_ledger::store::Store;
use vsl_ledger::{Checkpoint, Verifier};

use crate::cache::Warn;
use crate::decider::Decider;
use crate::engine::{Batch, Caller, Clock, Engine, Entries, Process, Queue, Session, lost};
use crate::observe::Host;
use crate::permit::Permit;
use crate::reader::{Reader, unread_excerpt};
use crate::secret::{HeldSecret, Secret};
use crate::sync::{PerProcess, block_on};
use crate::upkeep::{Expired, Keeper, Upkeep};
use crate::wait::{Wait, Watcher};

const DEFAULT_HOST_DEADLINE: Duration = Duration::from_secs(5);

/// Decides whether actions may happen, and records each decision before it answers.
///
/// All that it knows is folded from its ledger, so any number of threads and processes can share
/// one, and a restart forgets nothing. Clones are the same governor.
#[derive(Clone)]
pub struct Governor(Arc<Shared>);

struct Shared {
    upkeep: Arc<Upkeep>,
    keeper: Keeper,
    watcher: PerProcess<Arc<Watcher>>,
    host: Host,
}

impl Governor {
    /// Starts a governor on the ledger in `store`.
    pub fn builder(store: impl Store + 'static) -> GovernorBuilder {
        GovernorBuilder {
            store: Arc::new(store),
            plugins: Plugins::default(),
            secret: None,
            follows_any: false,
            clock: None,
            creates: false,
            warn: None,
            host_deadline: DEFAULT_HOST_DEADLINE,
        }
    }

    /// Asks whether `action` may run. It works on any executor, and does no I/O on it.
    ///
    /// Every failure is a denial. If the future is dropped, the decision may still be recorded,
    /// and an allow then stays charged.
    pub async fn decide(&self, action: Action) -> Result<Permit, Decision> {
        self.as_decider().decide(action).await
    }

    /// [`decide`](Self::decide), on this thread. Async host rules are polled here too, so they
    /// must not need a runtime.
    pub fn decide_blocking(&self, action: Action) -> Result<Permit, Decision> {
        self.as_decider().ask_blocking(action.into()).into_permit()
    }

    /// [`decide`](Self::decide), but a held action waits up to `limit` for its answer; see [`Wait`].
    /// Dropping the future while it waits leaves the approval unused.
    pub async fn decide_waiting(
        &self,
        action: Action,
        limit: Duration,
    ) -> Result<Permit, Decision> {
        self.as_decider().decide_waiting(action, limit).await
    }

    /// [`decide_waiting`](Self::decide_waiting), on this thread.
    pub fn decide_waiting_blocking(
        &self,
        action: Action,
        limit: Duration,
    ) -> Result<Permit, Decision> {
        let (decider, wait) = (self.as_decider(), Wait::up_to(limit));
        decider
            .ask_waiting_blocking(action.into(), wait)
            .into_permit()
    }

    /// Checks that decisions can be made: the ledger is sound and this process can judge by its
    /// policy. On a ledger that has none, the governor's own takes effect. This call blocks.
    pub fn ready(&self) -> Result<(), Error> {
        self.transact(|session| session.in_force().map(drop))
    }

    /// Halts, waiting requests and totals, as they stand: all of them, however many. This call blocks.
    pub fn status(&self) -> Result<Status, Error> {
        self.status_page(&Page::WHOLE)
    }

    /// One page of the [status](Self::status). This call blocks.
    pub fn status_page(&self, page: &Page) -> Result<Status, Error> {
        let page = page.clone();
        let (status, ledger) =
            self.transact(move |it| Ok((Unread::status(it.state(), it.now(), &page), it.view())))?;
        let (mut status, charges) = status.read_back(&Entries(&ledger))?;
        if !charges.is_empty() {
            status.add_obstacles(
                self.transact(move |it| Ok(charges.obstacles(it.state(), it.now())))?,
            );
        }
        Ok(status)
    }

    /// The approved requests for `tool` that are not yet used, oldest first. Unlike
    /// [`status`](Self::status), it reads back no others. This call blocks.
    pub fn approved(&self, tool: &str) -> Result<Vec<Escalation>, Error> {
        let tool = tool.to_owned();
        let (approved, ledger) = self
            .transact(move |it| Ok((Unread::approved(it.state(), &tool, it.now()), it.view())))?;
        approved.read_back(&Entries(&ledger))
    }

    /// The decision with this id, as it stands on record. This call blocks.
    pub fn decision(&self, id: &str) -> Result<Option<Event>, Error> {
        find_decision(&Entries(&self.transact(|session| Ok(session.view()))?), id)
    }

    /// The rows of an [extension](crate::extension)'s table whose keys start with `prefix`, in
    /// order. This call blocks.
    pub fn recall(&self, extension: &str, prefix: &str) -> Result<Vec<(String, String)>, Error> {
        let (extension, prefix) = (extension.to_owned(), prefix.to_owned());
        self.transact(move |it| Ok(it.state().rows(&extension, &prefix, it.now())))
    }

    /// Lets `read` search the table as `extension` does, for erased words too. The ledger is locked
    /// meanwhile, so it must be quick. This call blocks.
    pub fn consult<T: Send + 'static>(
        &self,
        extension: impl Extension + 'static,
        read: impl FnOnce(&Table<'_>) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let mut read = Some(read);
        self.transact(move |it| {
            let key = it.store_key()?;
            let erase = |rows: &mut Erasing<'_>| extension.erase(rows);
            let at = (it.state(), it.now());
            let table = Table::of(at, extension.name(), Some(&key), &erase);
            it.check_read()?;
            read.take().map(|read| read(&table)).ok_or_else(lost)
        })
    }

    /// What a receipt for a decision takes, and the entry that it ends with; `None` if the ledger must
    /// be read for that. This call blocks.
    pub fn excerpt(
        &self,
        decision_id: &str,
    ) -> Result<Option<(Excerpt, Option<Checkpoint>)>, Error> {
        let id = decision_id.to_owned();
        let (unread, ledger) = self.transact(move |it| {
            let ledger = it.view();
            Ok((unread_excerpt(&id, it.state(), ledger.cursor()), ledger))
        })?;
        let excerpt = unread.map(|it| it.read(&Entries(&ledger))).transpose()?;
        Ok(excerpt.flatten().map(|it| (it, ledger.cursor().tip())))
    }

    /// The public key of each member of the authority, by name. This call blocks.
    pub fn members(&self) -> Result<BTreeMap<String, String>, Error> {
        self.transact(|session| Ok(session.state().members().cloned().unwrap_or_default()))
    }

    /// The ledger's last entry. It fails if the ledger has lost any that this governor has seen.
    /// This call blocks.
    pub fn tip(&self) -> Result<Option<Checkpoint>, Error> {
        self.transact(|session| Ok(session.view().cursor().tip()))
    }

    /// Erases the values that are past the policy's `keep`, and finishes any erasure or archiving that
    /// was interrupted. It also destroys in these `archives` all that any order has erased.
    ///
    /// A governor does this by itself, but for the archives, for as long as it lives. This call blocks.
    pub fn expire(&self, archives: &[PathBuf]) -> Result<Expired, Error> {
        self.0.upkeep.full_round(archives)
    }

    /// Has the governor look at the ledger every minute, even while nothing is asked of it. It then
    /// notices a `keep` that another process activates, and drops from memory what another erases.
    pub fn watch(&self) {
        self.0.keeper.prompt(&self.0.upkeep, true);
    }

    /// The active policy, as the ledger has it now. It works on any executor.
    pub async fn policy(&self) -> Result<Policy, Error> {
        self.run_once(Caller::Async, |session| Ok(session.in_force()?.policy))
            .await
    }

    /// The policy that was active at the last transaction, or else the governor's own. It touches no
    /// store, so it may be out of date.
    pub fn last_policy(&self) -> Option<Policy> {
        self.0.upkeep.queue.latest_policy()
    }

    fn as_decider(&self) -> Arc<dyn Decider> {
        Arc::new(self.clone())
    }

    pub(crate) fn plugins(&self) -> &Plugins {
        &self.0.upkeep.plugins
    }

    pub(crate) fn upkeep(&self) -> &Upkeep {
        &self.0.upkeep
    }

    /// Lets the upkeep's thread know what the last transaction found.
    pub(crate) fn prompt_upkeep(&self) {
        self.0.keeper.prompt(&self.0.upkeep, false);
    }

    async fn answer(&self, requests: Vec<Request>, caller: Caller) -> Vec<Response> {
        let (queue, host) = (&self.0.upkeep.queue, &self.0.host);
        let expected: Vec<_> = requests.iter().map(Expected::of).collect();
        let mut batch = Batch::new(requests);
        while !batch.is_done() {
            batch.prepare(host, queue.latest_policy(), caller).await;
            let is_observed = batch.is_observed();
            let Some((returned, committed)) = queue.run(batch, is_observed, caller).await else {
                return expected
                    .iter()
                    .map(|expected| expected.unanswered(lost()))
                    .collect();
            };
            batch = returned;
            batch.conclude(committed);
        }
        self.prompt_upkeep();
        batch.into_answers()
    }

    /// Runs `work` while the ledger is locked, and returns its result once that is on record.
    pub(crate) fn transact<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Session<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        block_on(self.run_once(Caller::Blocking, work))
    }

    pub(crate) async fn run_once<T: Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnMut(&mut Session<'_>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let result = self.0.upkeep.queue.run_once(caller, work).await;
        self.prompt_upkeep();
        result
    }
}

impl fmt::Debug for Governor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Governor")
            .field("store", &self.0.upkeep.store)
            .finish_non_exhaustive()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.keeper.stop();
        self.upkeep.queue.close();
    }
}

/// A governor in the making; see [`Governor::builder`].
#[must_use]
pub struct GovernorBuilder {
    store: Arc<dyn Store>,
    plugins: Plugins,
    secret: Option<Secret>,
    follows_any: bool,
    clock: Option<Clock>,
    creates: bool,
    warn: Option<Warn>,
    host_deadline: Duration,
}

impl GovernorBuilder {
    /// Lets the governor start a ledger where there is none. Without this it denies everything
    /// until the ledger is there: one that was moved or misnamed must not be replaced by an empty
    /// one, which has no halts and no totals. A ledger in memory needs no asking.
    pub fn create(self) -> Self {
        Self {
            creates: true,
            ..self
        }
    }

    /// The policy to decide by. It becomes a new ledger's first, and must be the active one of
    /// any other. Without it, the governor follows the ledger's through its compiler.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.plugins.own = Some(policy);
        self
    }

    /// The policy for a ledger that turns out to have none. On any other, the governor follows the
    /// ledger's through its compiler.
    pub fn first_policy(mut self, policy: Policy) -> Self {
        self.follows_any = true;
        self.policy(policy)
    }

    /// Lets the governor follow a policy that another process activates. Without a compiler it
    /// denies everything from then on.
    pub fn compiler(mut self, compiler: impl Compiler + 'static) -> Self {
        self.plugins.compiler = Some(Arc::new(compiler));
        self
    }

    /// Checks members' signatures. Without one, the governor denies everything under a policy
    /// that has members.
    pub fn verifier(mut self, verifier: impl Verifier + 'static) -> Self {
        self.plugins.verifier = Some(Arc::new(verifier));
        self
    }

    /// Lets the governor judge the tools that `extension` owns. Without it, they are denied.
    pub fn extension(mut self, extension: impl Extension + 'static) -> Self {
        self.plugins.extensions.push(Arc::new(extension));
        self
    }

    /// The secret, for a policy with private fields. It also stands in for the key of a store that
    /// [keeps none](vsl_ledger::store::Transaction::keep).
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secret = Some(secret);
        self
    }

    /// Replaces the store's clock, or the system's if the store has none.
    pub fn clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self {
            clock: Some(Box::new(clock)),
            ..self
        }
    }

    /// How long a host rule, monitor or intervention may take; 5 seconds unless set. A late one
    /// denies. One that blocks its thread cannot be interrupted, and denies when it returns.
    pub fn host_deadline(self, host_deadline: Duration) -> Self {
        Self {
            host_deadline,
            ..self
        }
    }

    /// Has `warn` told, once, if the state cannot be saved or read back. That changes no verdict, but
    /// each new process must then read more of the ledger.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            warn: Some(Arc::new(warn)),
            ..self
        }
    }

    /// Builds the governor and checks that it is [ready](Governor::ready).
    pub fn open(self) -> Result<Governor, Error> {
        let governor = self.build();
        governor.ready().map(|()| governor)
    }

    /// Gives a view that never locks, creates or changes the ledger.
    pub fn read_only(self) -> Reader {
        Reader {
            store: self.store,
            plugins: self.plugins,
            secret: self.secret,
            seal: None,
        }
    }

    /// Builds the governor without touching the store. That suits an operator, who needs no
    /// policy, and a service that should deny, not stop, until its store is up.
    pub fn build(self) -> Governor {
        let process = Process {
            plugins: self.plugins.clone(),
            secret: HeldSecret::new(self.secret),
            policies: PolicyCache::new(self.follows_any),
            latest: None,
            store_key: None,
        };
        let queue = Arc::new(Queue::new(Engine::new(
            Arc::clone(&self.store),
            process,
            self.clock,
            self.creates,
            self.warn,
        )));
        Governor(Arc::new(Shared {
            upkeep: Arc::new(Upkeep::new(queue, self.store, self.plugins)),
            keeper: Keeper::default(),
            watcher: PerProcess::new(),
            host: Host::new(self.host_deadline),
        }))
    }
}

impl fmt::Debug for GovernorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GovernorBuilder")
            .field("store", &self.store)
            .finish_non_exhaustive()
    }
}

impl Decider for Governor {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(self.answer(requests, Caller::Async))
    }

    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response> {
        block_on(self.answer(requests, Caller::Blocking))
    }

    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        Box::pin(async move {
            let policy = self.policy().await?;
            Ok(tools.iter().map(|tool| policy.coverage(tool)).collect())
        })
    }

    fn settled<'a>(&'a self, approval_id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin((self.0.watcher.get()).settled(&self.0.upkeep.queue, approval_id))
    }
}
