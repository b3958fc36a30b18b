//! The store's key, under which masks and the digests of users' data are made.
//!
//! Only its check value goes on record. A new key takes the place of a lost one unasked, unless a
//! restriction would lapse with it.

use vsl_judge::model::{Error, Key};

use super::session::Session;
use crate::secret::random;

impl Session<'_> {
    pub(crate) fn store_key(&mut self) -> Result<Key, Error> {
        let key = self.key.map_or_else(|| self.find_key(), Ok)?;
        (self.key, self.process.store_key) = (Some(key), Some(key));
        Ok(key)
    }

    fn find_key(&mut self) -> Result<Key, Error> {
        let (wanted, held) = (self.state().key_check(), self.process.store_key);
        let is_wanted = |key: &Key| Some(key.check_value()) == wanted;
        if let Some(key) = held.filter(is_wanted) {
            return Ok(key);
        }
        // A store that fails is no fault of the policy's, and nothing is recorded as one.
        let kept = self.writer.key().map_err(Error::from);
        let kept = kept.inspect_err(|error| self.spoilt = Some(error.clone()))?;
        let kept = kept.and_then(|bytes| Key::of(&bytes).ok());
        let derived = self.process.secret.store_key();
        if let Some(key) = kept.into_iter().chain(derived).find(is_wanted) {
            return Ok(key);
        }
        if let Some(need) = wanted.and_then(|_| self.state().need_of_key(self.now())) {
            return Err(Error::CannotFollow(format!(
                "the ledger's key is missing or is another's. Put back FILE.key (in PostgreSQL, the row \
                 `NAME key` of vsl.snapshots), since without it {need}"
            )));
        }
        self.check_read()?;
        if let Some(key) = kept {
            return Ok(key);
        }
        let bytes = random();
        let new = Key::of(bytes.as_bytes()).map_err(Error::Internal)?;
        let is_kept = self.writer.keep_key(bytes.as_bytes());
        Ok(derived.or(held).filter(|_| !is_kept).unwrap_or(new))
    }
}
