//! A team that is notified, signs in and approves by passkey.
