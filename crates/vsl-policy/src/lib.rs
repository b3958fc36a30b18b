//! The VSL policy file: TOML with CEL expressions.
