//! Judges a command before it runs.
