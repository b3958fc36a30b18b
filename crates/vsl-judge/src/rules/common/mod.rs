//! What all kinds of rule share: the two traits, what those are given, and the structs to which a
//! kind with a memory adds a field.

mod alert;
mod bindings;
mod by_key;
mod capacity;
mod effects;
mod host;
mod keys;
mod kind;
mod memory;
mod outcome;
mod outline;
mod pager;
mod plan;
mod rows;
mod rule;
mod rule_key;
mod runs;
mod stop;
mod stored_form;

pub use self::alert::Alert;
pub(crate) use self::bindings::*;
pub(crate) use self::by_key::renew;
pub use self::capacity::Capacity;
pub(crate) use self::capacity::version_1;
pub(crate) use self::effects::*;
pub use self::host::*;
pub(crate) use self::keys::*;
pub(crate) use self::kind::*;
pub(crate) use self::memory::*;
pub(crate) use self::outcome::*;
pub(crate) use self::outline::*;
pub use self::pager::Page;
pub(crate) use self::pager::Pager;
pub(crate) use self::plan::*;
pub(crate) use self::rows::*;
pub use self::rule::*;
pub(crate) use self::rule_key::*;
pub(crate) use self::runs::*;
pub(crate) use self::stop::*;
