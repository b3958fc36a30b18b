//! Twins for the rows of format 1, which a seal makes erasable.

use crate::extension::Erasing;
use crate::model::{Error, Key};
use crate::process::Plugins;
use crate::state::State;

impl State {
    /// Gives twins to the rows that are on the chain. Do this before [`seal`](Self::seal).
    pub fn with_rows_twins(mut self, plugins: &Plugins, key: &Key) -> Result<Self, Error> {
        for (name, table) in &mut self.tables {
            let extension = plugins.extensions.iter().find(|it| it.name() == name);
            let twinned = table.change(std::mem::take).with_twins(|rows| {
                let extension = extension?;
                Erasing::twins(rows, key, &|it| extension.erase(it))
            });
            let twinned = twinned.ok_or_else(|| {
                Error::Refused(format!(
                    "the extension `{name}` must say what an erasure leaves of its rows, and this process lacks it or it failed"
                ))
            })?;
            table.change(|it| *it = twinned);
        }
        Ok(self)
    }
}
