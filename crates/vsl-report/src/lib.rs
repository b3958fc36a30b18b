//! One self-contained HTML page about a ledger, for an auditor.
