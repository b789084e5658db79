//! A subcommand on a real terminal, as a person would run it.

use super::{Sandbox, wait_for};

pub struct Terminal<'a>(&'a Sandbox);

impl<'a> Terminal<'a> {
    /// `stty` follows, to show how the subcommand left the terminal.
    pub fn open(sandbox: &'a Sandbox, subcommand: &str) -> Self {
        // The sandbox ends the server whose socket is in this folder.
        std::fs::create_dir_all(&sandbox.state).unwrap();
        let script = "\"$0\" \"$1\"; stty -a; read _";
        let program = ["sh", "-c", script, env!("CARGO_BIN_EXE_butler"), subcommand];
        let started =
            sandbox.tmux(&[&["new", "-d", "-x200", "-y80", "-sperson"], &program[..]].concat());
        assert_eq!(started.code, Some(0), "{started:?}");
        Self(sandbox)
    }

    /// The one that is already open.
    pub fn of(sandbox: &'a Sandbox) -> Self {
        Self(sandbox)
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> String {
        let screen = || self.0.tmux(&["capture-pane", "-p", "-t=person:"]).stdout;
        wait_for(text, || Some(screen()).filter(|screen| screen.contains(text)))
    }

    #[track_caller]
    pub fn answer(&self, question: &str, keys: &[&str]) {
        self.shows(question);
        self.0.tmux(&[&["send-keys", "-t=person:"], keys].concat());
    }
}
