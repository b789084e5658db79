//! Butler's own commands. None of them waits for the session's turn.

pub mod errands;
mod files;
pub mod sessions;
mod watches;
