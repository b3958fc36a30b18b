//! Which parts of each record are on the chain. Whatever is not listed here is a value, so a new
//! field cannot get there by being forgotten.

use vsl_ledger::values::Shape::{self, Chain, Each, Keyed, Object, SaidOr};

/// [`GONE`](crate::said::GONE), as JSON.
const TEXT: Shape = SaidOr("\"[erased or absent]\"");

/// A member that is never written, and tells its reader that the values are gone.
const IS_GONE: (&str, Shape) = ("is_gone", SaidOr("true"));

const RULE: (&str, Shape) = ("rule", Chain);

const KEY: (&str, Shape) = ("key", Object(&[("alias", Chain), ("twin", Keyed)]));

const VIA: (&str, Shape) = ("via", Chain);

const ALERTS: (&str, Shape) = (
    "alerts",
    Each(&Object(&[
        ("kind", Chain),
        ("max", Chain),
        RULE,
        ("used", Chain),
    ])),
);

const ACTION: Shape = Object(&[
    ("args", TEXT),
    ("context", TEXT),
    ("definition", Chain),
    ("omitted", SaidOr(r#"[["args"],["context"]]"#)),
    ("parent", Chain),
    (
        "redeem",
        Object(&[("action_id", TEXT), ("audience", TEXT), ("hash", Chain)]),
    ),
    ("server", Chain),
    (
        "token",
        Object(&[("action_id", TEXT), ("audience", TEXT), ("ttl_ms", Chain)]),
    ),
    ("tool", Chain),
    ("untimed", Chain),
]);

const FACTS: Shape = Each(&Object(&[
    ("distinct", Chain),
    ("error", Chain),
    ("fills", Chain),
    IS_GONE,
    ("is_spare", Chain),
    ("overflows", Chain),
    ("repeats", Chain),
    RULE,
    ("twin", Keyed),
]));

const HALT: Shape = Object(&[
    ("agent", Chain),
    ("by", Chain),
    ("id", Chain),
    ("members", Chain),
    ("reason", TEXT),
    RULE,
    ("scope", Chain),
    ("terminal_state", Chain),
    VIA,
]);

const EFFECTS: Shape = Object(&[
    ("awaited_by", Chain),
    ("breakers", Each(&Object(&[KEY, ("probe", Chain), RULE]))),
    (
        "charges",
        Each(&Object(&[("amount", Chain), KEY, ("max", Chain), RULE])),
    ),
    ("facts", FACTS),
    ("forbids", Chain),
    ("grant", Chain),
    ("redeems", Chain),
    ("repeats", Chain),
    ("timed", Chain),
    ("used_up", Chain),
]);

const COVER: Shape = Object(&[
    (
        "digest",
        SaidOr("\"0000000000000000000000000000000000000000000000000000000000000000\""),
    ),
    ("ignore", Chain),
    RULE,
]);

const DECISION: Shape = Object(&[
    ("action", ACTION),
    ("advice", Chain),
    ALERTS,
    ("approval", Chain),
    ("cluster", Chain),
    ("code", Chain),
    ("depth", Chain),
    ("effects", EFFECTS),
    ("exhausted", Chain),
    ("extension", Chain),
    ("halts", Each(&HALT)),
    ("has_rows", Chain),
    IS_GONE,
    ("is_repeatable", Chain),
    ("key", Chain),
    (
        "not_enforced",
        Object(&[("reason", TEXT), RULE, ("verdict", Chain)]),
    ),
    ("policy", Chain),
    ("remembered", Chain),
    ("replaces", Chain),
    (
        "request",
        Object(&[("covers", Each(&COVER)), ("expires_micros", Chain)]),
    ),
    ("results", Chain),
    RULE,
    ("run", Chain),
    ("token", Chain),
    ("twins", Keyed),
    ("unreadable", Object(&[("bytes", Chain), ("tool", Chain)])),
    ("verdict", Chain),
]);

const OUTCOME: Shape = Object(&[
    ALERTS,
    ("breakers", Each(&Object(&[KEY, ("report", Chain), RULE]))),
    ("decided_at", Chain),
    ("decision", Chain),
    ("facts", FACTS),
    ("instead", Object(&[("action", ACTION), ("of", Chain)])),
    ("key", Chain),
    ("loops", Each(&Object(&[RULE, ("twin", Keyed)]))),
    ("ok", Chain),
    ("run", Chain),
    (
        "settled",
        Each(&Object(&[
            ("actual", Chain),
            KEY,
            ("reserved", Chain),
            RULE,
        ])),
    ),
    ("tool", Chain),
    ("unreadable", Chain),
    ("without_values", Chain),
]);

const BY: (&str, Shape) = ("by", Chain);

const SIGNED: (&str, Shape) = ("signed", Chain);

const FORGOTTEN: Shape = Object(&[
    ("breaker", Object(&[KEY, RULE])),
    ("loop", Chain),
    ("run", Chain),
]);

/// The shape of a record of this `kind`; `None` if it has no values.
pub(super) fn of(kind: &str) -> Option<Shape> {
    Some(match kind {
        "decision" => DECISION,
        "outcome" => OUTCOME,
        "halt" => HALT,
        "handover" => Object(&[("run", Chain)]),
        "answer" => Object(&[
            ("approved", Chain),
            ("asked", Chain),
            BY,
            ("remembered", Chain),
            ("request", Chain),
            ("run", Chain),
            SIGNED,
        ]),
        "ballot" => Object(&[("motion", Chain), SIGNED, ("voter", Chain)]),
        "erasure" => Object(&[BY, ("reason", TEXT), ("records", Chain), SIGNED]),
        "forget" => Object(&[BY, SIGNED, ("what", FORGOTTEN)]),
        "legal_hold" => Object(&[BY, ("reason", TEXT), VIA]),
        "revocation" => Object(&[BY, ("reason", TEXT), ("target", Chain), VIA]),
        _ => return None,
    })
}
