//! How halts and totals read.

use std::fmt::Display;

use vsl_governor::status::{Halt, Spending};

use super::{Line, Output, style};

impl Output {
    pub(crate) fn halt(&mut self, halt: &Halt) {
        let scope = Line::new("  ").then_styled(style::BAD, &halt.scope);
        self.line(&scope.then(format_args!(", since {}", halt.since)));
        self.field("state", halt.terminal_state.as_ref());
        self.field("rule", halt.rule.as_ref());
        self.field("by", halt.by.as_ref());
        self.field("reason", halt.reason.as_ref());
    }

    /// Lists the `totals`, and then those of the `limits` that have none.
    pub(crate) fn totals(&mut self, totals: &[Spending], limits: &[String]) {
        let idle = limits
            .iter()
            .filter(|limit| !totals.iter().any(|total| total.rule == **limit));
        let idle = idle.map(|limit| [limit, "", "nothing used", ""].map(Line::new));
        let used = totals.iter().map(|total| {
            let is_full = total.used >= total.max;
            let style = if is_full { style::BAD } else { style::STRONG };
            [
                Line::new(&total.rule),
                Line::new(&total.key),
                Line::styled(style, format_args!("{} of {}", total.used, total.max)),
                Line::new(&total.window),
            ]
        });
        let rows: Vec<_> = used.chain(idle).collect();
        if !rows.is_empty() {
            self.heading("Totals");
            self.table(rows);
        }
    }

    /// Prints one particular of the item above, if it has that.
    pub(crate) fn field(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            let name = Line::styled(style::FAINT, format_args!("    {name:<9}"));
            self.line(&name.then(value));
        }
    }
}
