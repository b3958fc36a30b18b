//! What is known of the server's tools, and what the client was shown of them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use vsl_governor::Digest;

use crate::Tool;
use crate::tool::MAX_LISTING_BYTES;

const MAX_SHOWN: usize = 100_000;

#[derive(Default)]
pub(super) struct Catalog {
    /// `None` for a name that one list gives to two different tools.
    tools: HashMap<String, Option<Tool>>,
    bytes: usize,
    /// Whether `tools` holds a whole list.
    is_whole: bool,
    /// By the digest of each name: the client's list that last showed it, and as what.
    shown: HashMap<Digest, (u64, Digest)>,
    client_lists: u64,
    clock: Moment,
    changed: Moment,
    /// When the proxy last began a list that is now over, and why that failed if it did.
    learnt: Option<(Moment, Option<String>)>,
}

/// A counter that orders requests, lists and changes of the tools.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

impl Catalog {
    pub(super) fn now(&mut self) -> Moment {
        self.clock.0 += 1;
        self.clock
    }

    /// Whether a call that `arrived` then must wait for a list. A server need not announce a new
    /// tool, so only a list begun after the call can show that there is none.
    pub(super) fn must_learn(&self, name: &str, arrived: Moment) -> bool {
        let is_fresh = |(begun, _): &(Moment, _)| *begun > arrived;
        !self.tools.contains_key(name) && !self.learnt.as_ref().is_some_and(is_fresh)
    }

    /// The tool, and the definition that its actions carry.
    ///
    /// A server could show the model one description and the proxy another. Where the two differ,
    /// the digest is one of both, which no pin matches until the client lists again.
    pub(super) fn find(&self, name: &str) -> Result<(&Tool, Digest), String> {
        let tool = match (self.tools.get(name), &self.learnt) {
            (Some(Some(tool)), _) => tool,
            (Some(None), _) => return Err("the server lists two tools of this name".to_owned()),
            (None, Some((_, Some(why)))) => {
                return Err(format!("the server's tools could not be listed: {why}"));
            }
            (None, _) => return Err("the server lists no tool of this name".to_owned()),
        };
        let shown = self.shown.get(&Digest::of(name)).map(|(_, shown)| *shown);
        Ok((tool, both(shown, tool.definition())))
    }

    /// Whether some tool's schema marks a field as secret, or is not known.
    pub(super) fn may_take_secrets(&self) -> bool {
        let takes_none = |tool: &Option<Tool>| tool.as_ref().is_some_and(|it| !it.takes_secrets);
        !(self.is_whole && self.tools.values().all(takes_none))
    }

    pub(super) fn has_changed_since(&self, moment: Moment) -> bool {
        self.changed > moment
    }

    /// The server says that its tools have changed.
    pub(super) fn change(&mut self) {
        self.forget();
        self.changed = self.now();
    }

    /// Takes the end of a list that the proxy asked for itself.
    pub(super) fn learn(&mut self, begun: Moment, listed: Result<(Vec<Tool>, usize), String>) {
        let failure = listed.map(|(tools, bytes)| self.add(tools, bytes, true));
        self.learnt = Some((begun, failure.err()));
    }

    /// Takes tools from `bytes` of a list, in place of all others if that `is_whole`.
    pub(super) fn add(&mut self, tools: Vec<Tool>, bytes: usize, is_whole: bool) {
        if is_whole || self.bytes + bytes > MAX_LISTING_BYTES {
            self.forget();
        }
        let mut added: HashMap<_, Option<Tool>> = HashMap::new();
        for tool in tools {
            match added.entry(tool.name().to_owned()) {
                Entry::Vacant(place) => drop(place.insert(Some(tool))),
                Entry::Occupied(mut place) => {
                    place
                        .get_mut()
                        .take_if(|first| first.definition() != tool.definition());
                }
            }
        }
        self.tools.extend(added);
        self.bytes += bytes;
        self.is_whole |= is_whole;
    }

    /// Notes the tools on a page that the client is about to get.
    pub(super) fn show(&mut self, tools: &[&Tool], is_first_page: bool) -> Result<(), String> {
        if self.shown.len() + tools.len() > MAX_SHOWN {
            return Err(format!("the server has named over {MAX_SHOWN} tools"));
        }
        self.client_lists += u64::from(is_first_page);
        for tool in tools {
            let name = Digest::of(tool.name());
            let earlier = self.shown.get(&name);
            let earlier = earlier.filter(|(list, _)| *list == self.client_lists);
            let shown = both(earlier.map(|(_, shown)| *shown), tool.definition());
            self.shown.insert(name, (self.client_lists, shown));
        }
        Ok(())
    }

    fn forget(&mut self) {
        (self.tools, self.bytes, self.learnt) = (HashMap::new(), 0, None);
        self.is_whole = false;
    }
}

fn both(earlier: Option<Digest>, later: Digest) -> Digest {
    match earlier {
        Some(earlier) if earlier != later => {
            Digest::of_parts([earlier.as_bytes().as_slice(), later.as_bytes()])
        }
        _ => later,
    }
}
