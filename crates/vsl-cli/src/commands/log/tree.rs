//! Draws a run.

use super::run::{Cost, Node, RunTree};
use crate::output::{Line, Output, counted, style};

/// Deeper calls are indented no further, or a long chain would print its length squared.
const MAX_INDENT: usize = 32;

pub(super) fn draw(run: &RunTree, out: &mut Output) {
    let mut summary = vec![
        format!(
            "{} ({} allowed)",
            counted(run.calls, "call", "calls"),
            run.allowed
        ),
        counted(run.retries, "retry", "retries"),
        format!("depth {}", run.depth),
    ];
    summary.extend(costs(&run.cost));
    let name = Line::styled(style::STRONG, format_args!("run {}", run.name));
    out.line(&name.then(format_args!(": {}", summary.join(", "))));

    // The siblings still to be drawn at each level. A chain may be too long to recurse down.
    let mut levels = vec![run.roots.iter()];
    while let Some(siblings) = levels.last_mut() {
        let Some(node) = siblings.next().and_then(|index| run.nodes.get(*index)) else {
            levels.pop();
            continue;
        };
        let twig = if siblings.len() == 0 {
            "└─ "
        } else {
            "├─ "
        };
        let depth = levels.len() - 1;
        let branches: String = (levels.iter().take(depth.min(MAX_INDENT)))
            .map(|rest| if rest.len() == 0 { "   " } else { "│  " })
            .collect();
        let line = Line::styled(style::FAINT, branches + twig).event(&node.event);
        out.line(&match remarks(node, depth).join(", ").as_str() {
            "" => line,
            remarks => line.then_styled(style::FAINT, format_args!("  [{remarks}]")),
        });
        levels.push(node.children.iter());
    }
}

fn remarks(node: &Node, depth: usize) -> Vec<String> {
    let depth = (depth > MAX_INDENT).then(|| format!("depth {depth}"));
    let retry = (node.retry > 0).then(|| format!("retry {}", node.retry));
    let outcome = (node.succeeded).map(|ok| if ok { "succeeded" } else { "failed" }.to_owned());
    let remarks = [depth, retry, outcome].into_iter().flatten();
    remarks.chain(costs(&node.cost)).collect()
}

fn costs(cost: &Cost) -> impl Iterator<Item = String> {
    cost.iter().map(|(rule, amount)| format!("{rule} {amount}"))
}
