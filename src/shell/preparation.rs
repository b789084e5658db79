//! Brings a shell to its prompt, starting one if need be.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::process::Process;
use super::tty::Tty;
use super::{Condition, Note, Shell, request};

/// How long `.bashrc` may take before a shell is started without it.
const START_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_STARTS: u32 = 3;
const POKE_AFTER: Duration = Duration::from_secs(2);

pub struct Preparation {
    shell: Shell,
    last_folder: PathBuf,
    since: Instant,
    starts: u32,
    replaced_old_shell: bool,
    poked: bool,
}

pub enum Readiness {
    /// At the prompt, in this folder.
    Ready(PathBuf, Vec<Note>),
    Starting,
    /// Running something that the daemon did not start.
    Occupied,
    Failed(String),
}

impl Preparation {
    pub fn new(shell: Shell, last_folder: PathBuf) -> Self {
        Self {
            shell,
            last_folder,
            since: Instant::now(),
            starts: 0,
            replaced_old_shell: false,
            poked: false,
        }
    }

    pub fn advance(&mut self) -> Readiness {
        let is_late = self.since.elapsed() > START_TIMEOUT;
        match self.shell.condition() {
            Condition::Alive(process, status) if status.at_prompt => self.ready(&process),
            Condition::Alive(process, status) if status.prompts > 0 => {
                self.poke(&process);
                Readiness::Occupied
            }
            Condition::Alive(process, _)
                if is_late || (self.since.elapsed() > POKE_AFTER && is_replaced(&process)) =>
            {
                // `.bashrc` hangs, or has exec'd another shell.
                self.starts = self.starts.max(1);
                self.start()
            }
            Condition::Alive(..) => Readiness::Starting,
            Condition::Starting if !is_late => Readiness::Starting,
            Condition::Absent(false) => self.start(),
            Condition::Starting | Condition::Absent(true) | Condition::Dying => {
                self.replaced_old_shell |= self.starts == 0;
                self.start()
            }
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.since.elapsed()
    }

    /// Whether a new shell had to start in `folder` because the old one's is gone.
    pub fn lost_folder(&self, folder: &Path) -> bool {
        self.replaced_old_shell
            && folder != self.last_folder
            && self.last_folder != crate::config::home()
    }

    fn ready(&self, process: &Process) -> Readiness {
        let folder = process.working_folder().unwrap_or_else(|| self.last_folder.clone());
        let mut notes = Vec::new();
        notes.extend(self.replaced_old_shell.then(|| Note::NewShell(folder.clone())));
        notes.extend((self.starts > 1).then_some(Note::BashrcSkipped));
        Readiness::Ready(folder, notes)
    }

    fn start(&mut self) -> Readiness {
        if self.starts == MAX_STARTS {
            return Readiness::Failed("bash does not reach its prompt".into());
        }
        let start = || self.shell.start_with(&self.last_folder, self.starts == 0);
        // The first try can meet a server that is just being killed.
        let started = start().or_else(|_| start());
        self.starts += 1;
        self.since = Instant::now();
        started.map_or_else(|error| Readiness::Failed(error.to_string()), |()| Readiness::Starting)
    }

    /// A shell that sits in its line editor may only have lost a mark, as when the sink died.
    fn poke(&mut self, process: &Process) {
        let is_editing =
            || Tty::of(process).and_then(|tty| tty.modes()).is_some_and(|modes| !modes.by_line);
        let is_due = !self.poked && self.since.elapsed() > POKE_AFTER;
        if is_due && process.foreground_group == process.pid && process.has_hooks && is_editing() {
            self.poked = true;
            let _ = self.shell.type_bytes(request::KEY);
        }
    }
}

fn is_replaced(shell: &Process) -> bool {
    !shell.arguments().iter().any(|argument| argument == "--rcfile")
}
