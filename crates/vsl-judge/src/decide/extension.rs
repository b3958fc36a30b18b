//! Asks an extension about one of its own tools.

use std::panic::{AssertUnwindSafe, catch_unwind};

use vsl_ledger::json::Value;

use super::rules::Judging;
use crate::extension::{Erasing, Extension, Hearing, Ruling, Stance, Table};
use crate::mask::{NOT_KEPT, Purpose};
use crate::model::{owner_of, rule_of, standing_run};
use crate::rules::approval::Matter;
use crate::rules::{Consequence, Prohibition, ProposedEffects, Stop, version_1};
use crate::state::RowTable;
use crate::stored::fingerprint;

impl Judging<'_> {
    /// The error is the extension's denial, after which nothing else is judged.
    pub(crate) fn ask_extension<'p>(
        &self,
        proposed: &mut ProposedEffects,
    ) -> Result<Option<Stop<'p>>, Box<Stop<'p>>> {
        let (action, run) = (self.bindings.action, self.bindings.run);
        let Some((owner, rule)) = owner_of(&action.tool).zip(rule_of(&action.tool)) else {
            return Ok(None);
        };
        let table = self.state.table(owner);
        let (masking, now) = (self.bindings.masking, self.bindings.now);
        let judge = |extension: &dyn Extension| {
            let erase = |rows: &mut Erasing<'_>| extension.erase(rows);
            extension.judge(&Hearing {
                action,
                run,
                decision_id: self.input.id,
                members: &self.policy.parts().authority.members,
                table: &Table::of((self.state, now), owner, masking.key, &erase),
                capacity: self.policy.parts().capacity,
            })
        };
        let ruling = match self.input.extension {
            Some(_)
                if masking.purpose == Purpose::Record && table.is_some_and(RowTable::has_hole) =>
            {
                Ruling::deny(format!("its table is incomplete: {NOT_KEPT}"))
            }
            Some(extension) => catch_unwind(AssertUnwindSafe(|| judge(extension)))
                .unwrap_or_else(|_| Ruling::deny("the extension panicked")),
            None => Ruling::deny("this process lacks the extension"),
        };

        let (matter, question, held) = match ruling.stance {
            Stance::Allow { matter } => (matter, None, None),
            Stance::Hold {
                matter,
                question,
                reason,
            } => (matter, Some(question), Some(reason)),
            Stance::Deny(reason) => {
                let denial = Stop::deny(&rule, reason);
                // A replay that lacks the extension, or part of the action, can still check the rules.
                let is_sure = self.input.extension.is_some() && self.bindings.omitted.is_empty();
                return if is_sure {
                    Err(Box::new(denial))
                } else {
                    Ok(Some(denial))
                };
            }
        };
        let digest = |text: &str| {
            let parts = [action.agent.as_str(), run, action.tool.as_str(), text];
            let parts = Value::Array(parts.map(Value::from).into());
            fingerprint::keyed(fingerprint::of_value(&parts), self.input.secret)
        };
        proposed.matter = Some(Matter {
            id: digest(&matter),
            question: question.as_deref().map(digest),
        });

        let is_standing = run.starts_with(&standing_run(""));
        let prohibition = |(agent, tool): (String, String)| Prohibition {
            run: if is_standing {
                standing_run(&agent)
            } else {
                run.to_owned()
            },
            agent,
            tool,
        };
        let effects = &mut proposed.effects;
        effects.forbids = ruling.forbids.into_iter().map(prohibition).collect();

        let (empty, runs) = (RowTable::default(), &self.state.runs);
        let table = table.unwrap_or(&empty);
        let has_room = table.has_room_for(&ruling.rows);
        effects.rows = match masking.purpose {
            Purpose::Record | Purpose::Replay => table.by_reference(&ruling.rows, now),
            Purpose::Unkeyed => ruling.rows,
        };
        let (most, added) = (
            self.policy.parts().capacity.prohibitions,
            effects.forbids.len(),
        );
        let is_crowded = |it: &Prohibition| {
            let held = runs
                .get(&it.run, now)
                .map_or(0, |it| it.prohibitions().len());
            held + added > version_1::PROHIBITIONS || self.lacks_room_for_run(&it.run)
        };
        Ok(if !has_room {
            Some(Stop::full(&format!("rows for `{rule}`")))
        } else if !runs.has_room_to_forbid(&action.agent, &effects.forbids, most) {
            Some(Stop::over_capacity(
                "prohibitions in one run",
                "prohibitions",
            ))
        } else if self.input.lacks.room && effects.forbids.iter().any(is_crowded) {
            Some(Stop::full("prohibitions"))
        } else {
            held.map(|reason| Stop::new(&rule, reason, Consequence::AskCouncil))
        })
    }
}
