//! The only code that runs tmux: lasting bash shells, their exact output, and their terminals.
//!
//! A [`Preparation`] brings a shell to its prompt; a [`Job`] then follows one command to its end.
//! Both move in short blocking steps and say when they want the next, so waiting holds no thread.

mod clean;
mod job;
mod keys;
mod marks;
mod outcome;
mod preparation;
mod process;
mod program;
mod reading;
mod request;
pub mod sink;
mod spool;
mod status;
pub mod syntax;
mod tmux;
mod transcript;
mod tty;
mod versions;
mod watcher;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use self::clean::clean;
pub use self::job::{Aim, Event, Job, Manner, Refusal, Standing, View};
pub use self::keys::Key;
pub use self::outcome::{Note, Outcome};
pub use self::preparation::{Preparation, Readiness};
use self::process::Process;
pub use self::reading::Reading;
use self::spool::Spool;
use self::status::Status;
pub use self::tmux::Screen;
use self::tmux::Tmux;
pub use self::transcript::Transcript;
pub use self::versions::{check_bash, check_tmux};
pub use self::watcher::{WatchId, Watcher};
use crate::config::Secret;
use crate::store;
use crate::text::Lang;

const RC_FILE: &str = "rc";

/// What all shells share.
pub struct Shells {
    tmux: Tmux,
    root: PathBuf,
    /// This binary, which is also the sink.
    executable: PathBuf,
    lang: Lang,
}

/// A handle on one session's shell, whether or not that is running.
#[derive(Clone)]
pub struct Shell {
    host: Arc<Shells>,
    name: Arc<str>,
    folder: Arc<Path>,
}

enum Condition {
    /// There is no shell; `true` if there was one.
    Absent(bool),
    Starting,
    Alive(Process, Status),
    /// The process is gone, but its last output may still be on its way.
    Dying,
}

impl Shells {
    pub fn new(state_dir: &Path, lang: Lang) -> Result<Arc<Self>, String> {
        let executable =
            std::env::current_exe().map_err(|error| format!("cannot find this binary: {error}"))?;
        let tmux = Tmux::new(state_dir, versions::tmux_version()?);
        Ok(Arc::new(Self { tmux, root: state_dir.join("shells"), executable, lang }))
    }

    /// `name` has only letters, digits, `_` and `-`.
    pub fn shell(self: &Arc<Self>, name: &str) -> Shell {
        Shell { host: self.clone(), name: name.into(), folder: self.root.join(name).into() }
    }

    /// The names of all shells that have been started and not destroyed.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn tmux_works(&self) -> bool {
        self.tmux.works()
    }
}

impl Shell {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Starts a new shell in `working_folder`, in place of any old one. Does not wait for its prompt.
    pub fn start(&self, working_folder: &Path) -> io::Result<()> {
        self.start_with(working_folder, true)
    }

    pub fn destroy(&self) {
        self.host.tmux.kill_session(&self.name);
        self.await_sink(false);
        let _ = fs::remove_dir_all(&self.folder);
    }

    pub fn screen(&self, with_colours: bool) -> io::Result<Screen> {
        self.host.tmux.screen(&self.name, with_colours)
    }

    /// Attaches this process's terminal until the person detaches. False if tmux refused.
    pub fn attach(&self) -> io::Result<bool> {
        self.host.tmux.attach(&self.name)
    }

    /// Where the program in front is working, once the shell has reached its first prompt.
    pub fn working_folder(&self) -> Option<PathBuf> {
        let Condition::Alive(process, status @ Status { prompts: 1.., .. }) = self.condition()
        else {
            return None;
        };
        let in_front = Some(process.foreground()).filter(|_| status.is_running());
        let nested = in_front.filter(|program| {
            program::Program::of(program.clone()).family == program::Family::Shell
        });
        nested.and_then(|shell| shell.working_folder()).or_else(|| process.working_folder())
    }

    /// Asks for a wake-up whenever a mark arrives.
    pub fn watch(&self, watcher: &Watcher) -> Option<WatchId> {
        watcher.watch(&self.folder.join(status::FILE))
    }

    fn start_with(&self, working_folder: &Path, with_bashrc: bool) -> io::Result<()> {
        if self.folder.exists() {
            self.host.tmux.kill_session(&self.name);
            self.await_sink(false);
        }
        fs::create_dir_all(&self.folder)?;
        let nonce = Secret::random(8).expose().to_owned();
        overwrite(
            &self.folder.join(RC_FILE),
            self.rc_text(&nonce, working_folder, with_bashrc).as_bytes(),
        )?;
        request::reserve(&self.folder)?;
        // On a full disk the shell must start all the same.
        let _ = Spool::open(&self.folder)?.wipe();
        Status::new(nonce).write(&self.folder)?;
        self.host.tmux.new_session(&self.name, &self.folder.join(RC_FILE), &self.sink_command())
    }

    fn rc_text(&self, nonce: &str, working_folder: &Path, with_bashrc: bool) -> String {
        let bashrc = if with_bashrc { "[[ -r ~/.bashrc ]] && . ~/.bashrc" } else { ":" };
        let (folder, home, hooks) =
            (quoted(&self.folder), crate::config::home(), include_str!("hooks.bash"));
        // The home folder is only a default, which a `cd` in .bashrc may override.
        let restore = if working_folder == home {
            String::new()
        } else {
            format!("builtin cd {}", quoted(working_folder))
        };
        // Sourced with an id, it gives the hooks to the bash that this command has exec'd.
        // The `return` hides whatever a longer text left in the file.
        format!(
            "__bs_dir={folder} __bs_key={nonce}\n{hooks}\n\
             if [[ ${{1-}} ]]; then __bs_id=$1 __bs_open=1; __bs_install; return; fi\n\
             builtin cd\n{bashrc}\n{restore}\n__bs_install\nreturn\n"
        )
    }

    fn sink_command(&self) -> [&Path; 3] {
        [&self.host.executable, Path::new("sink"), &self.folder]
    }

    /// Also replaces a sink that has died under a living shell.
    fn condition(&self) -> Condition {
        let has_sink = self.has_sink();
        let Some(status) = Status::read(&self.folder) else {
            return Condition::Absent(self.folder.exists());
        };
        if status.closed {
            return Condition::Absent(true);
        }
        if status.shell_pid == 0 {
            return Condition::Starting;
        }
        if !has_sink && !self.has_sink() {
            // After a reboot the pid may be another process's, so tmux has to confirm it.
            let tmux = &self.host.tmux;
            if tmux.pane_pid(&self.name) != Some(status.shell_pid) {
                return Condition::Absent(true);
            }
            log::warn!("{}: the output sink died; starting another", self.name);
            let _ = tmux.restart_sink(&self.name, &self.sink_command());
            self.await_sink(true);
        }
        Process::find(status.shell_pid)
            .map_or(Condition::Dying, |process| Condition::Alive(process, status))
    }

    fn has_sink(&self) -> bool {
        Spool::open(&self.folder).is_ok_and(|spool| spool.has_sink())
    }

    fn await_sink(&self, present: bool) {
        for _ in (0..500).take_while(|_| self.has_sink() != present) {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    fn type_bytes(&self, bytes: &[u8]) -> io::Result<()> {
        self.host.tmux.type_bytes(&self.name, bytes)
    }
}

/// Writes over the start of a file without freeing its blocks, which works on a full disk.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    store::private_file().open(path)?.write_all(bytes)
}

/// A path as one shell word.
pub fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

/// The same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(133),
        cases: 1000,
        failure_persistence: None,
        ..Config::default()
    }
}
