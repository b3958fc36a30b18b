//! Positions, and reading from them.

use std::ops::ControlFlow;

use vsl_ledger::store::Source;

use super::harness::{Checked, Ledgers, commit, equal, read, require};

const LINES: [&str; 5] = ["one", "", "2", "the third", "4"];

pub(super) fn positions_rise_from_zero(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&[])?;
    let promised = [
        commit(&*store, &LINES)?,
        commit(&*ledgers.reopen()?, &LINES)?,
    ]
    .concat();
    equal("the first position", &promised.first(), &Some(&0))?;
    require(
        promised.is_sorted_by(|a, b| a < b),
        format_args!("the positions do not rise: {promised:?}"),
    )?;
    equal("what `append` returned", &promised, &positions(&*store)?)
}

pub(super) fn reading_starts_anywhere(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&LINES)?;
    let check = |source: &dyn Source| {
        let all = read(source, 0)?;
        let near = all
            .iter()
            .flat_map(|(at, _)| [at.saturating_sub(1), *at, at.saturating_add(1)]);
        near.chain([u64::MAX / 2, u64::MAX]).try_for_each(|from| {
            let later = all
                .iter()
                .filter(|(position, _)| *position >= from)
                .cloned();
            equal(
                &format!("what is read from {from}"),
                &read(source, from)?,
                &later.collect(),
            )
        })
    };
    check(&*store)?;
    check(&*store.begin()?)
}

/// A visitor may stop the reading, and may read the same source meanwhile.
pub(super) fn visitor_is_in_control(ledgers: &mut Ledgers<'_>) -> Checked {
    let long = "x".repeat(100_000);
    let store = ledgers.create(&[long.as_str(); 4])?;
    let check = |source: &dyn Source| {
        let all = positions(source)?;
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        source.read(0, &mut |line| {
            outer.push(line.position());
            inner.push(positions(source));
            if outer.len() < 3 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        equal(
            "what is visited up to a break",
            &outer,
            &all.iter().copied().take(3).collect(),
        )?;
        inner
            .into_iter()
            .try_for_each(|found| equal("what a visitor reads", &found?, &all))
    };
    check(&*store)?;
    check(&*store.begin()?)
}

fn positions(source: &dyn Source) -> Checked<Vec<u64>> {
    Ok(read(source, 0)?
        .into_iter()
        .map(|(position, _)| position)
        .collect())
}
