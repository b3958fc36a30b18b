//! The reference VSL adapter, for plain async functions.
