//! The checks on obligations and prohibitions.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::index::{Edge, Graph, Index, Name};
use crate::diagnostic::Findings;
use crate::{Diagnostic, Record};

/// E107 and E110.
pub(super) fn opposed(index: &Index<'_>, errors: &mut Findings) -> Result<(), Diagnostic> {
    let (obliged, forbidden) = (index.graph(Record::obliges), index.graph(Record::forbids));
    let direct = obliged.all().flat_map(|must| {
        let bans = forbidden.between(must.from, must.to);
        bans.iter().map(move |ban| (must, ban))
    });
    for (must, ban) in direct {
        let (subject, object, line) = (ban.subject(), ban.object(), must.line());
        let detail = format_args!("{subject} is forbidden {object}, which line {line} obliges");
        if !errors.add("E107", ban.line(), detail) {
            break;
        }
    }
    let subjects: BTreeSet<Name> = forbidden.pairs().map(|ban| ban.from).collect();
    for subject in subjects {
        let duties: Vec<_> = obliged.leaving(subject).copied().collect();
        // Search from all of a subject's duties at once. In a valid message that finds nothing.
        if entailed_bans(index, &duties, &forbidden)?.is_empty() {
            continue;
        }
        for duty in duties {
            let bans = entailed_bans(index, &[duty], &forbidden)?;
            for ban in bans.iter().filter(|ban| ban.to != duty.to) {
                for must in obliged.between(duty.from, duty.to) {
                    let (subject, object) = (ban.subject(), ban.object());
                    let (cause, line) = (must.object(), must.line());
                    let detail = format_args!(
                        "{subject} is forbidden {object}, but line {line} obliges {cause}, which entails it"
                    );
                    if !errors.add("E110", ban.line(), detail) {
                        return Ok(());
                    }
                }
            }
        }
    }
    Ok(())
}

/// The prohibitions on the subject of `duties` that `ENTAILS` leads to from their objects.
fn entailed_bans<'a>(
    index: &Index<'_>,
    duties: &[Edge<'_>],
    forbidden: &Graph<'a>,
) -> Result<Vec<Edge<'a>>, Diagnostic> {
    let Some(first) = duties.first() else {
        return Ok(Vec::new());
    };
    let entails = index.facts("ENTAILS");
    let mut open: Vec<Name> = duties.iter().map(|duty| duty.to).collect();
    let (mut reached, mut bans) = (HashSet::new(), Vec::new());
    while let Some(name) = open.pop() {
        for edge in entails.leaving(name) {
            index.step("E110", first)?;
            if reached.insert(edge.to) {
                open.push(edge.to);
                bans.extend_from_slice(forbidden.between(first.from, edge.to));
            }
        }
    }
    Ok(bans)
}

/// E108, and duties that exclude each other.
pub(super) fn advise(index: &Index<'_>, warnings: &mut Findings) -> Result<(), Diagnostic> {
    let mut done = HashMap::<_, Vec<usize>>::new();
    for Edge { from, to, relation } in &index.edges {
        let operator = relation.operator();
        let is_action = matches!(operator, "PERFORM" | "ARR") || operator.starts_with("ARR.");
        if is_action && relation.modality().is_none() {
            let lines = done.entry((from, to, relation.tau())).or_default();
            lines.push(relation.line);
        }
    }
    let bans = index.edges.iter().filter(|edge| edge.relation.forbids());
    let broken = bans.flat_map(|ban| {
        let lines = done.get(&(&ban.from, &ban.to, ban.relation.tau()));
        lines.into_iter().flatten().map(move |line| (ban, line))
    });
    for (ban, line) in broken {
        let (subject, object) = (ban.subject(), ban.object());
        let detail =
            format_args!("{subject} is forbidden {object}, which line {line} says it does");
        if !warnings.add("E108", ban.line(), detail) {
            break;
        }
    }
    exclusive(index, warnings)
}

fn exclusive(index: &Index<'_>, warnings: &mut Findings) -> Result<(), Diagnostic> {
    const CODE: &str = "exclusive_duties";
    // For each object, the subjects and operators that are bound to it.
    let mut operators = HashMap::new();
    let mut bound = HashMap::<Name, BTreeSet<_>>::new();
    for Edge { from, to, relation } in &index.edges {
        if relation.obliges() || relation.modality() == Some("SHOULD") {
            let next = operators.len();
            let operator = *operators.entry(relation.operator()).or_insert(next);
            bound.entry(*to).or_default().insert((*from, operator));
        }
    }
    let choices = index.facts("EITHER_OR");
    let is_first = |it: &&Edge<'_>| it.from < it.to || !choices.has(it.to, it.from);
    for choice in choices.pairs().filter(is_first) {
        let Some((one, other)) = bound.get(&choice.from).zip(bound.get(&choice.to)) else {
            continue;
        };
        let mut sides = [one, other];
        sides.sort_by_key(|side| side.len());
        let [fewer, more] = sides;
        for holder in fewer {
            index.step(CODE, choice)?;
            if more.contains(holder) {
                let (one, other) = (choice.subject(), choice.object());
                let detail = format_args!("one subject is bound to both {one} and {other}");
                warnings.add(CODE, choice.line(), detail);
                break;
            }
        }
    }
    Ok(())
}
