//! The state at a known entry, as a store keeps it: whole in a snapshot, or in pages.
//!
//! A snapshot and the head of the pages are alike: a line with a checksum, a line with the last entry,
//! then JSON that starts with the cursor. One that is damaged or of another version counts as none.

use std::io;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use vsl_judge::state::{Shelved, State};
use vsl_judge::table::Shelf;
use vsl_ledger::store::{HEAD_PAGE, Pages, Store, StoreError};
use vsl_ledger::{Cursor, Digest};

use super::tree::{Fault, Root, Tree};

/// Change the number whenever the state, or the fold that makes it, changes.
const HEADER: &str = "vsl-snapshot 5";

const MAX_WAITS: u32 = 4;
/// How often in a row a check of the pages may get no further.
const MAX_SETBACKS: u32 = 8;

/// What was saved besides the state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stamp {
    pub(super) cursor: Cursor,
    /// What the store said of the seal when that was last found whole.
    pub(super) seal: Option<String>,
}

/// Where a fold is saved, and what lies there as far as this process knows.
pub(super) enum Saved {
    Snapshot,
    Paged(Box<Paged>),
}

pub(super) struct Paged {
    pages: Arc<dyn Pages>,
    head: Option<Vec<u8>>,
    /// What the fold is attached to. It is empty unless there is something `shelved`.
    tree: Arc<Tree>,
    shelved: Option<Shelved>,
}

/// Why a fold was not saved.
pub(super) enum Unsaved {
    /// Another process has saved its own, or a page is wrong.
    Overtaken,
    Failed(StoreError),
}

impl Saved {
    /// What `store` has saved. It fails only if its pages cannot be read.
    pub(super) fn load(store: &dyn Store) -> Result<(Self, Option<(Stamp, State)>), StoreError> {
        let Some(kept) = store.pages() else {
            return Ok((
                Self::Snapshot,
                store.load_snapshot().and_then(|it| decode(&it)),
            ));
        };
        let mut paged = Paged::over(&kept, read_head(&*kept)?);
        let head: Option<(Stamp, Root, Shelved)> = paged.head.as_deref().and_then(decode);
        let found = head.and_then(|(stamp, root, shelved)| {
            Some((stamp, paged.attach(Tree::new(kept, root), shelved)?))
        });
        Ok((Self::Paged(Box::new(paged)), found))
    }

    /// Gets ready for a fold that starts from nothing, and will replace all that is saved.
    pub(super) fn detach(&mut self) {
        if let Self::Paged(paged) = self {
            **paged = Paged::over(&paged.pages, paged.head.take());
        }
    }

    pub(super) fn tree(&self) -> Option<&Arc<Tree>> {
        match self {
            Self::Snapshot => None,
            Self::Paged(paged) => Some(&paged.tree),
        }
    }

    pub(super) fn fault(&self) -> Option<&Fault> {
        self.tree()?.fault()
    }

    pub(super) fn head(&self) -> Option<&[u8]> {
        match self {
            Self::Snapshot => None,
            Self::Paged(paged) => paged.head.as_deref(),
        }
    }

    /// Saves `state`. If that goes to pages, it is attached to them, and holds no rows in memory.
    pub(super) fn save(
        &mut self,
        store: &dyn Store,
        stamp: &Stamp,
        state: &mut State,
    ) -> Result<(), Unsaved> {
        let Self::Paged(paged) = self else {
            return Ok(store.save_snapshot(&encode(stamp, &(stamp, state))?)?);
        };
        if paged.pages.get(HEAD_PAGE)? != paged.head {
            return Err(Unsaved::Overtaken);
        }
        let (shelved, changes) = state.shelve(&*paged.tree, paged.shelved.as_ref())?;
        let (tree, mut change) = paged.tree.updated(changes).ok_or(Unsaved::Overtaken)?;
        let head = encode(stamp, &(stamp, tree.root(), &shelved))?;
        change.written.push((HEAD_PAGE, head.clone()));
        (change.expected, change.is_whole) = (paged.head.clone(), paged.shelved.is_none());
        // Otherwise a power cut could leave it ahead of the ledger, which would then look cut.
        store.flush()?;
        if !paged.pages.change(&change)? {
            return Err(Unsaved::Overtaken);
        }
        *state = paged.attach(tree, shelved).ok_or(Unsaved::Overtaken)?;
        paged.head = Some(head);
        Ok(())
    }
}

impl Paged {
    fn over(pages: &Arc<dyn Pages>, head: Option<Vec<u8>>) -> Self {
        Self {
            pages: Arc::clone(pages),
            head,
            tree: Arc::new(Tree::new(Arc::clone(pages), Root::default())),
            shelved: None,
        }
    }

    fn attach(&mut self, tree: Tree, shelved: Shelved) -> Option<State> {
        let tree = Arc::new(tree);
        let state = shelved.attach(&(Arc::clone(&tree) as Arc<dyn Shelf>))?;
        (self.tree, self.shelved) = (tree, Some(shelved));
        Some(state)
    }
}

impl From<StoreError> for Unsaved {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}

impl From<serde_json::Error> for Unsaved {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(StoreError::new("cannot write the state down", error))
    }
}

/// Compacts the pages, and says whether the store then holds only those that the head leads to.
pub(crate) fn compact_and_check(pages: &Arc<dyn Pages>) -> Result<bool, StoreError> {
    if read_head(&**pages)?.is_none() {
        return Ok(true);
    }
    let is_counted = |(head, count): (Vec<u8>, u64)| {
        root_in(&head).is_some_and(|it| count.checked_sub(1) == Some(it.pages))
    };
    Ok(pages.compact()?.is_some_and(is_counted) && !has_wrong_page(pages)?)
}

/// Reads from the store every page that the head leads to. When a save overtakes it, it goes on from
/// the same key under the new head.
fn has_wrong_page(pages: &Arc<dyn Pages>) -> Result<bool, StoreError> {
    let (mut reached, mut last_head, mut setbacks) = (Vec::new(), None, 0);
    while setbacks < MAX_SETBACKS {
        let head = match read_head(&**pages)? {
            None => return Ok(false),
            head if head != last_head => head,
            _ => break,
        };
        let Some(root) = head.as_deref().and_then(root_in) else {
            break;
        };
        let tree = Tree::new(Arc::clone(pages), root);
        let last = tree.scan(reached.clone()).last().map(|(key, _)| key);
        match tree.fault() {
            None => return Ok(false),
            Some(Fault::Failed(error)) => return Err(error.clone()),
            Some(Fault::Wrong) => {}
        }
        match last.filter(|it| *it > reached) {
            Some(key) => (reached, setbacks) = (key, 0),
            None => setbacks += 1,
        }
        last_head = head;
    }
    Ok(true)
}

fn root_in(head: &[u8]) -> Option<Root> {
    decode::<(Stamp, Root, Shelved)>(head).map(|it| it.1)
}

/// Another process's long save is worth waiting for, since to do without is to fold the whole ledger.
fn read_head(pages: &dyn Pages) -> Result<Option<Vec<u8>>, StoreError> {
    let mut tries = (0..MAX_WAITS).map(|_| pages.get(HEAD_PAGE));
    let answer = tries.find(|it| !it.as_ref().is_err_and(is_busy));
    answer.unwrap_or_else(|| pages.get(HEAD_PAGE))
}

pub(crate) fn is_busy(error: &StoreError) -> bool {
    let cause = error.cause().downcast_ref::<io::Error>();
    cause.is_some_and(|it| it.kind() == io::ErrorKind::TimedOut)
}

fn encode(stamp: &Stamp, all: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let tip = serde_json::to_string(&stamp.cursor.tip())?;
    let body = format!("{tip}\n{}", serde_json::to_string(all)?);
    Ok(format!("{HEADER} {}\n{body}", Digest::of(&body)).into_bytes())
}

fn decode<T: DeserializeOwned>(saved: &[u8]) -> Option<T> {
    let (header, body) = str::from_utf8(saved).ok()?.split_once('\n')?;
    let (_, all) = body.split_once('\n')?;
    (header == format!("{HEADER} {}", Digest::of(body))).then(|| serde_json::from_str(all).ok())?
}
