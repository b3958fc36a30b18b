//! Decisions, erasures and archivings that are killed, fail, lose power or meet other writers.

mod after;
mod calls;
mod crowd;
mod disk;
mod power;
mod scene;
mod trace;
