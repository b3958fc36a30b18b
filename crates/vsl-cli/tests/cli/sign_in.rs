//! Signing in, and bearer JWTs.
