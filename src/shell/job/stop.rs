//! Ends a command, with more force for as long as it resists.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::shell::Shell;
use crate::shell::process::Process;

const GRACE: Duration = Duration::from_secs(2);
/// To a program that reads keys, Ctrl-C is just a key: there is little point in waiting.
const GRACE_WHEN_READING: Duration = Duration::from_millis(700);
const LAST_RESORT_AFTER: Duration = Duration::from_secs(3);

pub struct Stop {
    since: Instant,
    grace: Duration,
    terminated: bool,
}

/// Presses Ctrl-C. With `abandon_list`, the commands after this one in the message do not run
/// even if the program handles the interrupt.
pub fn interrupt(shell: &Shell, process: &Process, abandon_list: bool) {
    // A builtin gets the Ctrl-C in the shell itself, which abandons the list anyway.
    if abandon_list && process.foreground_group != process.pid {
        process.signal(Signal::URG);
    }
    if let Err(error) = shell.type_bytes(b"\x03") {
        log::warn!("{}: cannot press Ctrl-C: {error}", shell.name());
    }
}

impl Stop {
    pub fn new(is_reading: bool) -> Self {
        Self {
            since: Instant::now(),
            grace: if is_reading { GRACE_WHEN_READING } else { GRACE },
            terminated: false,
        }
    }

    /// Sends whichever signal is due. False once only ending the shell is left.
    pub fn escalate(&mut self, shell: &Process) -> bool {
        let elapsed = self.since.elapsed();
        if elapsed > self.grace && !self.terminated {
            self.terminated = true;
            shell.signal(Signal::URG);
            shell.signal_foreground(Signal::TERM);
        } else if elapsed > self.grace * 2 {
            // Repeated, because a nested shell comes to the front when its job dies.
            shell.signal_foreground(Signal::KILL);
        }
        elapsed < self.grace * 2 + LAST_RESORT_AFTER
    }
}
