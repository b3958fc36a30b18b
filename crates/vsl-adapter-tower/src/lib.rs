//! A tower layer that puts a VSL gate or governor before a service.
