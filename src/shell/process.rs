//! What `/proc` says about the processes on a pane's terminal.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: i32,
    parent: i32,
    /// The number of its terminal under `/dev/pts`.
    pub terminal: u32,
    /// The process group that owns the terminal.
    pub foreground_group: i32,
    /// On a processor or waiting for the disk, so not waiting for a person.
    pub is_working: bool,
    /// It catches SIGURG. The hooks set that trap and `exec` clears it.
    pub has_hooks: bool,
}

impl Process {
    /// `None` once the process has exited.
    pub fn find(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').take(32).collect();
        let [state, parent, _, _, terminal, foreground_group, .., caught_signals] = fields[..]
        else {
            return None;
        };
        (!matches!(state, "Z" | "X")).then_some(Self {
            pid,
            parent: parent.parse().ok()?,
            terminal: rustix::fs::minor(terminal.parse().ok()?),
            foreground_group: foreground_group.parse().ok()?,
            is_working: matches!(state, "R" | "D"),
            has_hooks: caught_signals.parse::<u64>().ok()? & 1 << (Signal::URG.as_raw() - 1) != 0,
        })
    }

    /// The program in front of this shell; the shell itself while it runs a builtin.
    pub fn foreground(&self) -> Self {
        // The first command of a pipeline leads the group, and may be gone: `cat log | less`.
        Self::find(self.foreground_group)
            .or_else(|| self.youngest_child())
            .unwrap_or_else(|| self.clone())
    }

    pub fn parent(&self) -> Option<Self> {
        Self::find(self.parent)
    }

    pub fn youngest_child(&self) -> Option<Self> {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.pid)).ok()?;
        children.split_whitespace().rev().find_map(|pid| Self::find(pid.parse().ok()?))
    }

    pub fn arguments(&self) -> Vec<String> {
        let line = fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
    }

    /// Asleep in `select`, `poll` or `epoll`, as far as the kernel says.
    pub fn is_polling(&self) -> bool {
        let place = fs::read_to_string(format!("/proc/{}/wchan", self.pid)).unwrap_or_default();
        place.contains("poll") || place.contains("select")
    }

    pub fn working_folder(&self) -> Option<PathBuf> {
        let link = format!("/proc/{}/cwd", self.pid);
        let folder = fs::read_link(&link).ok()?;
        let unmarked = folder.to_str().and_then(|text| text.strip_suffix(" (deleted)"));
        let is_deleted = |_: &&str| fs::metadata(&link).is_ok_and(|folder| folder.nlink() == 0);
        unmarked.filter(is_deleted).map(PathBuf::from).or(Some(folder))
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.pid) {
            let _ = kill_process(pid, signal);
        }
    }

    /// Signals the job in front of this shell, if there is one.
    pub fn signal_foreground(&self, signal: Signal) {
        if self.foreground_group > 1
            && self.foreground_group != self.pid
            && let Some(group) = Pid::from_raw(self.foreground_group)
        {
            let _ = kill_process_group(group, signal);
        }
    }
}
