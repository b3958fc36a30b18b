//! A disk that follows a trace, and knows what has been flushed.

use std::collections::{BTreeMap, BTreeSet};

use super::scene::Files;
use super::trace::Call;

/// A file that fits in one sector is never torn.
const SECTOR_BYTES: usize = 512;

/// A thing as programs see it, and as a power cut may leave it.
#[derive(Clone, Default)]
struct Cached<T> {
    seen: T,
    flushed: T,
}

pub(super) struct Disk {
    contents: Vec<Cached<Vec<u8>>>,
    /// Each path's place in `contents`, if it has one.
    names: BTreeMap<String, Cached<Option<usize>>>,
    /// The folders that are new, and whose own names have not been flushed.
    new_folders: BTreeSet<String>,
    /// Where each descriptor writes next; `None` if it appends.
    offsets: BTreeMap<usize, Option<usize>>,
    pub(super) stdout: String,
}

/// One thing that a power cut may take.
#[derive(Clone, Debug, PartialEq)]
enum Loss {
    Contents(usize),
    /// The second half of what was changed.
    Half(usize),
    Name(String),
    Folder(String),
}

impl Disk {
    pub(super) fn holding(files: &Files) -> Self {
        fn flushed<T: Clone>(seen: T) -> Cached<T> {
            let flushed = seen.clone();
            Cached { seen, flushed }
        }
        let places = (0..).map(|place| flushed(Some(place)));
        Self {
            contents: files.values().cloned().map(flushed).collect(),
            names: files.keys().cloned().zip(places).collect(),
            new_folders: BTreeSet::new(),
            offsets: BTreeMap::new(),
            stdout: String::new(),
        }
    }

    pub(super) fn follow(&mut self, call: &Call) {
        let Some(result) = call.result() else { return };
        let (paths, descriptor) = (call.paths(), call.number(0).unwrap_or_default());
        let file = call.open_file(0);
        let place = file.as_ref().and_then(|it| self.names.get(it)?.seen);
        match (call.name.as_str(), paths.as_slice(), place) {
            ("open" | "openat", [path], _) => self.open(path, call, result),
            ("lseek", ..) => {
                let offset = self.offsets.entry(descriptor).or_default();
                *offset = offset.and(Some(result));
            }
            ("write", _, Some(place)) => self.write(place, descriptor, &call.bytes(1)[..result]),
            ("pwrite64", _, Some(place)) => {
                self.put(place, call.number(3).unwrap(), &call.bytes(1)[..result]);
            }
            ("write", ..) if descriptor == 1 => {
                self.stdout += str::from_utf8(&call.bytes(1)).unwrap();
            }
            ("ftruncate", _, Some(place)) => {
                self.contents[place].seen.resize(call.number(1).unwrap(), 0);
            }
            ("fsync" | "fdatasync", _, Some(place)) => {
                let Cached { seen, flushed } = &mut self.contents[place];
                flushed.clone_from(seen);
            }
            ("fsync", ..) => file.iter().for_each(|folder| self.flush_names(folder)),
            ("rename" | "renameat" | "renameat2", [from, to], _) => {
                self.name(to).seen = self.name(from).seen.take();
            }
            ("unlink" | "unlinkat", [path], _) => self.name(path).seen = None,
            ("mkdir" | "mkdirat", [path], _) => self.new_folders.extend([path.clone()]),
            _ => {}
        }
    }

    /// The files as programs see them.
    pub(super) fn files(&self) -> Files {
        self.without(&[])
    }

    /// What a power cut may leave now: all that is not flushed lost, each such thing lost alone or
    /// kept alone, and each file torn.
    pub(super) fn after_a_cut(&self) -> Vec<Files> {
        let (mut all, mut torn) = (Vec::new(), Vec::new());
        for (place, it) in self.contents.iter().enumerate() {
            if it.seen != it.flushed {
                all.push(Loss::Contents(place));
                torn.extend((it.seen.len() > SECTOR_BYTES).then_some(Loss::Half(place)));
            }
        }
        let names = self.names.iter().filter(|(_, it)| it.seen != it.flushed);
        all.extend(names.map(|(name, _)| Loss::Name(name.clone())));
        all.extend(self.new_folders.iter().cloned().map(Loss::Folder));
        let all_but = |kept| all.iter().filter(|it| *it != kept).cloned().collect();
        let alone = all.iter().chain(&torn).map(|it| vec![it.clone()]);
        let cuts = all.iter().map(all_but).chain(alone).chain([all.clone()]);
        cuts.map(|losses| self.without(&losses)).collect()
    }

    fn without(&self, losses: &[Loss]) -> Files {
        let file = |(name, place): (&String, &Cached<Option<usize>>)| {
            let place = if losses.contains(&Loss::Name(name.clone())) {
                place.flushed?
            } else {
                place.seen?
            };
            let Cached { seen, flushed } = &self.contents[place];
            let bytes = if losses.contains(&Loss::Contents(place)) {
                flushed.clone()
            } else if losses.contains(&Loss::Half(place)) {
                half_way(flushed, seen)
            } else {
                seen.clone()
            };
            let is_reached = !losses.contains(&Loss::Folder(folder_of(name).to_owned()));
            is_reached.then(|| (name.clone(), bytes))
        };
        self.names.iter().filter_map(file).collect()
    }

    fn open(&mut self, path: &str, call: &Call, descriptor: usize) {
        if call.has_flag("O_CREAT") && self.name(path).seen.is_none() {
            self.name(path).seen = Some(self.contents.len());
            self.contents.push(Cached::default());
        }
        if let Some(place) = self.name(path).seen.filter(|_| call.has_flag("O_TRUNC")) {
            self.contents[place].seen.clear();
        }
        let offset = (!call.has_flag("O_APPEND")).then_some(0);
        self.offsets.insert(descriptor, offset);
    }

    fn write(&mut self, place: usize, descriptor: usize, bytes: &[u8]) {
        let offset = self.offsets.get_mut(&descriptor).unwrap();
        let start = offset.unwrap_or(self.contents[place].seen.len());
        *offset = offset.and(Some(start + bytes.len()));
        self.put(place, start, bytes);
    }

    fn put(&mut self, place: usize, start: usize, bytes: &[u8]) {
        let (seen, end) = (&mut self.contents[place].seen, start + bytes.len());
        seen.resize(seen.len().max(end), 0);
        seen[start..end].copy_from_slice(bytes);
    }

    fn flush_names(&mut self, folder: &str) {
        self.new_folders.retain(|it| folder_of(it) != folder);
        for (name, place) in &mut self.names {
            if folder_of(name) == folder {
                place.flushed = place.seen;
            }
        }
    }

    fn name(&mut self, path: &str) -> &mut Cached<Option<usize>> {
        self.names.entry(path.to_owned()).or_default()
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `old`, with the first half of the bytes in which `new` differs.
fn half_way(old: &[u8], new: &[u8]) -> Vec<u8> {
    let changed = (0..new.len())
        .filter(|at| old.get(*at) != new.get(*at))
        .collect::<Vec<_>>();
    let middle = changed.get(changed.len() / 2).copied().unwrap_or(0);
    [&new[..middle], old.get(middle..).unwrap_or_default()].concat()
}
