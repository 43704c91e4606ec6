//! Running it in production.
