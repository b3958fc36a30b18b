//! A hash-chained ledger of decisions, with verification, audit and certificates.
