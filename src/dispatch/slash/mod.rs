//! Butler's own commands. None of them waits for the session's turn.

mod errands;
mod files;
mod sessions;
mod watches;
