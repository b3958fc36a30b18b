//! Ledgers, to write by hand and to examine. Entries and reports come back as JSON.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use uuid::Uuid;
use vsl_front::ledger::{AnyStore, equip};
use vsl_front::notify::{Notifier, NotifierBuilder};
use vsl_governor::{Governor, GovernorBuilder, Secret, Value};
use vsl_ledger::store::{self, Durability, JsonlStore, MemoryStore, Store as _};
use vsl_ledger::{Enforcement, Ledger};

use crate::convert::{Built, Converter, Setter};
use crate::failure::{Failure, contained, detached, duration, json};

/// How much of a ledger one call of `lines` returns, give or take a line.
const PAGE_BYTES: usize = 1 << 20;

/// The payload key that holds the governor's records.
const RESERVED_KEY: &str = "vsl";

#[pyclass(frozen, module = "vsl._native")]
pub(crate) struct Store {
    backend: Backend,
    /// Views that have verified the chain so far. One is lent to each writer, so that this is
    /// locked only while the GIL is held, and a fork never finds it locked.
    views: Mutex<Vec<Ledger>>,
    /// The process that gave a ledger in memory to a governor.
    governed_in: OnceLock<u32>,
}

enum Backend {
    Durable(AnyStore),
    /// With a secret that lasts as long as it does.
    Memory(MemoryStore, String),
}

#[pyclass(module = "vsl._native")]
pub(crate) struct Draft(Option<vsl_ledger::Draft>);

#[pymethods]
impl Store {
    #[staticmethod]
    fn file(path: PathBuf, flush: bool, lock_timeout: Option<f64>) -> Result<Self, Failure> {
        tuned(AnyStore::in_file(path), flush, lock_timeout)
    }

    /// A store that holds `lines`, sound or not.
    #[staticmethod]
    fn memory(lines: Vec<String>) -> Result<Self, Failure> {
        let memory = MemoryStore::new();
        let mut transaction = memory.begin()?;
        for line in lines {
            transaction.append(line.as_bytes())?;
        }
        transaction.commit()?;
        Ok(Backend::Memory(memory, Uuid::new_v4().to_string()).into())
    }

    /// Makes an empty ledger, if there is none.
    fn create(&self, py: Python<'_>) -> PyResult<()> {
        self.work(py, || Ok(self.shared().begin()?.commit()?))
    }

    fn append(
        &self,
        py: Python<'_>,
        draft: &mut Draft,
        timestamp: f64,
        create: bool,
    ) -> PyResult<String> {
        let draft = draft.0.take();
        self.with_view(py, |view| {
            let draft = draft.ok_or_else(|| Failure::internal("the entry was already written"))?;
            // A long verification must not hold up other writers. Any real failure recurs below.
            if view.cursor().entries() == 0 {
                let _ = view.catch_up(|_| {});
            }
            let mut writer = if create {
                view.begin(|_| {})?
            } else {
                view.begin_existing(|_| {})?
            };
            let entry = writer.push(draft, timestamp)?.json().to_owned();
            writer.commit()?;
            Ok(entry)
        })
    }

    /// The last entry of a sound chain.
    fn last(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.with_view(py, |view| {
            view.catch_up(|_| {})?;
            let Some(last) = view.cursor().entries().checked_sub(1) else {
                return Ok(None);
            };
            Ok(view.look_back(last, |entry| ControlFlow::Break(entry.json().to_owned()))?)
        })
    }

    /// Some unverified lines from `start` on, each with its position and whether it is ended.
    fn lines(&self, py: Python<'_>, start: u64) -> PyResult<Vec<(u64, Vec<u8>, bool)>> {
        self.work(py, || {
            let (mut page, mut bytes) = (Vec::new(), 0);
            self.shared().read(start, &mut |line| {
                page.push((line.position(), line.bytes().into(), line.is_terminated()));
                bytes += line.bytes().len() + 1;
                if bytes < PAGE_BYTES {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
            Ok(page)
        })
    }

    fn verify(&self, py: Python<'_>) -> PyResult<bool> {
        self.work(py, || Ok(vsl_ledger::verify(&*self.shared())?.is_intact()))
    }

    /// The audit and, if it earns one, the certificate with its text.
    fn audit(
        &self,
        py: Python<'_>,
        max_gap: Option<f64>,
    ) -> PyResult<(String, Option<(String, String)>)> {
        self.work(py, || {
            let max_gap = max_gap.map(|gap| duration("max_monitor_gap_seconds", gap));
            let audit = self.builder(None).read_only().audit(max_gap.transpose()?)?;
            let certificate = match audit.certify() {
                Ok(certificate) => Some((json(&certificate)?, certificate.to_string())),
                Err(_) => None,
            };
            Ok((json(&audit)?, certificate))
        })
    }

    /// Each decision's id and enforcement verdict.
    fn enforcement(&self, py: Python<'_>, gate: Option<String>) -> PyResult<String> {
        self.work(py, || {
            let mut enforcement = gate.map_or_else(Enforcement::new, Enforcement::of_gate);
            let chain = vsl_ledger::read(&*self.shared(), |entry| enforcement.observe(entry))?;
            match chain.broken() {
                Some(at) => Err(vsl_ledger::Error::Broken(at.clone()).into()),
                None => json(&enforcement.verdicts()),
            }
        })
    }
}

impl Store {
    pub(crate) fn builder(&self, secret_file: Option<PathBuf>) -> GovernorBuilder {
        let secret = secret_file.map(Secret::file);
        match &self.backend {
            Backend::Durable(store) => equip(Governor::builder(store.clone()), secret),
            Backend::Memory(memory, own) => {
                let secret = secret.unwrap_or_else(|| Secret::new(own.as_str()));
                equip(Governor::builder(memory.clone()), Some(secret))
            }
        }
    }

    pub(crate) fn notifier(&self) -> NotifierBuilder {
        match &self.backend {
            Backend::Durable(store) => Notifier::builder(store.clone()),
            Backend::Memory(memory, _) => Notifier::builder(memory.clone()),
        }
    }

    /// Notes that a governor uses it from now on.
    pub(crate) fn govern(&self) -> Result<(), Failure> {
        if self.durable().is_none() {
            self.governed_in.get_or_init(std::process::id);
        }
        self.check_not_inherited()
    }

    /// `None` for a ledger in memory.
    pub(crate) fn durable(&self) -> Option<&AnyStore> {
        match &self.backend {
            Backend::Durable(store) => Some(store),
            Backend::Memory(..) => None,
        }
    }

    /// A governor's upkeep works without the GIL, so a fork may have copied the store while it was
    /// locked, with no thread to unlock it.
    fn check_not_inherited(&self) -> Result<(), Failure> {
        if self
            .governed_in
            .get()
            .is_none_or(|it| *it == std::process::id())
        {
            return Ok(());
        }
        let why =
            "a governor's ledger in memory cannot be shared with a forked process; use a file";
        Err(Failure::Ours("LedgerError", why.to_owned()))
    }

    fn shared(&self) -> Arc<dyn store::Store> {
        match &self.backend {
            Backend::Durable(store) => Arc::new(store.clone()),
            Backend::Memory(memory, _) => Arc::new(memory.clone()),
        }
    }

    fn with_view<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Ledger) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        let spare = self.views().pop();
        let mut view = spare.unwrap_or_else(|| Ledger::new(self.shared()));
        let result = self.work(py, || work(&mut view));
        self.views().push(view);
        result
    }

    fn views(&self) -> MutexGuard<'_, Vec<Ledger>> {
        self.views.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Work in memory keeps the GIL, so that a fork cannot copy the store while it is locked.
    fn work<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        match self.backend {
            Backend::Durable(_) => detached(py, work),
            Backend::Memory(..) => Ok(self.check_not_inherited().and_then(|()| contained(work))?),
        }
    }
}

impl From<Backend> for Store {
    fn from(backend: Backend) -> Self {
        Self {
            backend,
            views: Mutex::default(),
            governed_in: OnceLock::new(),
        }
    }
}

/// `flush` and `lock_timeout` apply to a file.
pub(crate) fn tuned(
    store: AnyStore,
    flush: bool,
    lock_timeout: Option<f64>,
) -> Result<Store, Failure> {
    let timeout = lock_timeout.map(|seconds| duration("lock_timeout", seconds));
    let timeout = timeout.transpose()?.into_iter();
    let durability = if flush {
        Durability::Flushed
    } else {
        Durability::Unflushed
    };
    let tune =
        |file: JsonlStore| timeout.fold(file.durability(durability), JsonlStore::lock_timeout);
    Ok(Backend::Durable(store.with_file(tune)).into())
}

/// An entry to append. `keys` are its identity, cluster, instance, decision and cause.
#[pyfunction]
pub(crate) fn draft<'py>(
    heading: (String, String),
    keys: [Bound<'py, PyAny>; 5],
    payload: Bound<'py, PyAny>,
    stand_ins: Option<Bound<'py, PyDict>>,
) -> PyResult<Built<'py, Draft>> {
    use vsl_ledger::Draft as Plain;
    let (entry_type, entry_id) = heading;
    let read = |converter: &mut Converter<'py>| -> Result<Plain, String> {
        let [identity, cluster, instance, decision, cause] = &keys;
        let kind = serde_json::from_value(entry_type.into()).map_err(|why| why.to_string())?;
        let id = Uuid::try_parse(&entry_id).map_err(|_| "`entry_id` must be a UUID")?;
        let identity = converter.text("identity_key", identity)?;
        let mut draft = Plain::new(kind, identity.ok_or("`identity_key` is missing")?).with_id(id);
        let optional: [(_, _, Setter<Plain>); 4] = [
            ("cluster_key", cluster, Plain::cluster),
            ("instance_id", instance, Plain::instance),
            ("decision_id", decision, Plain::decision),
            ("caused_by", cause, Plain::caused_by),
        ];
        for (name, object, set) in optional {
            draft = converter.text(name, object)?.into_iter().fold(draft, set);
        }
        match converter.field("payload", &payload)? {
            Value::Object(members) if members.contains_key(RESERVED_KEY) => Err(format!(
                "the payload key `{RESERVED_KEY}` belongs to the governor"
            )),
            Value::Object(members) => Ok(members
                .into_iter()
                .fold(draft, |draft, (key, value)| draft.with(key, &value))),
            _ => Err("`payload` must be a mapping".to_owned()),
        }
    };
    Converter::run(stand_ins, |converter| {
        Ok(Draft(Some(read(converter).map_err(Failure::Invalid)?)))
    })
}
