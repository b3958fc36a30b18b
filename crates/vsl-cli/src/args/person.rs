//! Who acts.

/// The person behind an operator's command. Every such command learns of them here alone.
#[derive(clap::Args)]
pub(crate) struct Person {
    /// Your name, for the record
    #[arg(long, value_name = "NAME")]
    by: String,
}

impl Person {
    /// What the governor is told. Nothing proves that the name is the caller's.
    pub(crate) fn credential(&self) -> &str {
        &self.by
    }
}
