//! Compiles JSON Schemas for the MCP proxy. It promises no stable API.
//!
//! `jsonschema` is generic, so a fully optimised crate that builds a validator compiles all of it a
//! second time. The release profile optimises this one for size, and it reuses the first copy.

pub use jsonschema::{ValidationError, Validator, error};

/// Compiles a schema that refers to no other document.
// Inlined, it would be compiled in its caller's crate after all.
#[inline(never)]
pub fn compile(schema: &serde_json::Value) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        // Another crate in the same program may turn on the features that fetch references.
        .offline()
        // Servers differ on what a format allows, and the standard makes it a mere note.
        .should_validate_formats(false)
        .build(schema)
}
