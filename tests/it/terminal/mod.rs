//! The shell, as exact as SSH.

mod exact;
mod long_jobs;
mod mishaps;
mod programs;
pub mod restarts;

/// Blocks a command until the test writes the file `go`.
pub const UNTIL_GO: &str = "until [ -e ~/go ]; do sleep 0.05; done";
