//! Input for a running program.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::conversation::{Conversation, Echo};
use crate::guard::{Cleared, Prompt};
use crate::shell::program::{self, Family};
use crate::shell::reading::{Look, Reading};
use crate::shell::tty::Tty;
use crate::shell::{Condition, Job, Key, request};

/// The kernel silently cuts a longer line for a program that reads whole lines.
const MAX_LINE_BYTES: usize = 4095;

#[derive(Clone, Debug, PartialEq)]
pub enum Manner {
    /// A plain message: text and Enter.
    Line,
    /// `/type`
    WithoutEnter,
    /// `/secret`
    Password,
    /// `/key`. The text that was judged is what these keys would print.
    Keys(Vec<Key>),
}

/// Where input would go at this moment.
pub struct Aim {
    pub prompt: Prompt,
    pub folder: PathBuf,
    pub is_password: bool,
    /// A shell, database or language prompt, where what a phone keyboard did should be undone.
    pub takes_code: bool,
    pub program: String,
    pub unsent_line: String,
    look: Look,
    application_keys: bool,
}

pub enum Refusal {
    /// The program has exited, or has stopped reading.
    Gone,
    LineTooLong(usize),
    /// The rest could fall through to a nested shell.
    OneLineAtATime,
    /// A password would run as a command.
    NotAPassword,
    Failed(io::Error),
}

impl Job {
    /// Whether the user was last shown a password prompt.
    pub fn asks_for_password(&self) -> bool {
        self.conversation.unanswered() == Some(Reading::Password)
    }

    /// Input that `is_reply` is only for the program that the user was last shown.
    pub fn aim(&mut self, manner: &Manner, is_reply: bool) -> Result<Aim, Refusal> {
        let Condition::Alive(process, status) = self.shell.condition() else {
            return Err(Refusal::Gone);
        };
        let is_running = status.is_running() && status.command.id == self.id;
        let look =
            is_running.then(|| self.conversation.look(process)).flatten().ok_or(Refusal::Gone)?;
        let screen = self.shell.screen(false).map_err(Refusal::Failed)?;
        let reading = look.reading(Some(&screen)).map(|(reading, _)| reading);
        let is_password = reading == Some(Reading::Password);
        let addressee_left = self
            .conversation
            .addressee
            .is_some_and(|pid| crate::shell::Process::find(pid).is_none());
        let reader_left = reading.is_none() && !self.conversation.takes_input();
        if is_reply && (addressee_left || reader_left || (self.asks_for_password() && !is_password))
        {
            self.conversation.addressee = None;
            self.conversation.expect_view(None);
            return Err(Refusal::Gone);
        }
        if *manner == Manner::Password && !is_password && look.is_at_command_prompt() {
            return Err(Refusal::NotAPassword);
        }
        let Conversation { unsent_line, statement, .. } = &mut self.conversation;
        if unsent_line.is_empty() && program::asks_to_continue(&look.last_line) {
            unsent_line.clone_from(statement);
        }
        let is_password = is_password || *manner == Manner::Password;
        let prompt = if is_password { Prompt::Unchecked } else { look.prompt(&screen) };
        Ok(Aim {
            prompt,
            takes_code: prompt != Prompt::Unchecked
                || (look.program.family == Family::Repl && !is_password),
            folder: look.program.process.working_folder().unwrap_or_else(|| self.folder.clone()),
            is_password,
            program: look.program.name.clone(),
            unsent_line: self.conversation.unsent_line.clone(),
            application_keys: screen.application_keys,
            look,
        })
    }

    pub fn type_in(&mut self, aim: &Aim, text: &Cleared, manner: &Manner) -> Result<(), Refusal> {
        let (text, modes) = (text.text(), aim.look.modes);
        if modes.by_line && text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
            return Err(Refusal::LineTooLong(MAX_LINE_BYTES));
        }
        let is_text = !matches!(manner, Manner::Keys(_));
        let is_busy = modes.by_line && !modes.has_reader;
        if is_text && (is_busy || text.contains('\n')) && aim.look.spills_into_shell() {
            return Err(Refusal::OneLineAtATime);
        }
        let (keys, enter) = match manner {
            Manner::Keys(keys) => {
                (keys.iter().map(|key| key.bytes(aim.application_keys)).collect(), "")
            }
            Manner::WithoutEnter => (text.replace('\n', "\r"), ""),
            Manner::Line | Manner::Password => (text.replace('\n', "\r"), "\r"),
        };
        if aim.is_password && is_text {
            self.transcript.hide(text);
        }
        let offset = self.transcript.length();
        let type_in = || {
            if aim.is_password && is_text && modes.echo {
                self.type_without_echo(aim, &keys)?;
                return self.shell.type_bytes(enter.as_bytes());
            }
            self.shell.type_bytes(format!("{keys}{enter}").as_bytes())
        };
        if !request::unless_done(&self.shell.folder, type_in).map_err(Refusal::Failed)? {
            return Err(Refusal::Gone);
        }
        match manner {
            Manner::Keys(pressed) => {
                let pressed = pressed.iter().map(|key| key.bytes(false));
                self.track_line(
                    aim,
                    &pressed.filter(|key| !key.starts_with('\x1b')).collect::<String>(),
                );
            }
            _ => self.track_line(aim, &format!("{keys}{enter}")),
        }
        let is_edited = aim.look.program.family != Family::Other && !aim.look.is_own_shell();
        let is_echoed = is_text && (modes.echo || is_edited);
        let echo = is_echoed.then(|| Echo {
            offset,
            text: text.to_owned(),
            show_once: enter.is_empty(),
            is_edited,
        });
        self.conversation.typed_password = aim.is_password && !enter.is_empty();
        self.conversation.expect_view(echo);
        Ok(())
    }

    /// Follows the statement that is being typed, so that the guard sees it whole.
    fn track_line(&mut self, aim: &Aim, keys: &str) {
        let Conversation { unsent_line: line, statement, .. } = &mut self.conversation;
        for key in keys.chars() {
            match key {
                '\r' => line.push('\n'),
                '\x7f' | '\x08' => drop(line.pop()),
                '\x03' | '\x15' => line.clear(),
                key if key.is_control() && key != '\t' => {}
                key => line.push(key),
            }
        }
        if aim.prompt == Prompt::Unchecked || line.len() > MAX_LINE_BYTES {
            line.clear();
        }
        *statement = if line.ends_with('\n') { std::mem::take(line) } else { String::new() };
    }

    fn type_without_echo(&self, aim: &Aim, keys: &str) -> io::Result<()> {
        let tty = Tty::of(&aim.look.shell).ok_or(io::ErrorKind::NotFound)?;
        tty.set_echo(false)?;
        let typed = self.shell.type_bytes(keys.as_bytes());
        // Nothing tells when the kernel has taken the text in. An echo that slips through is masked.
        std::thread::sleep(Duration::from_millis(60));
        tty.set_echo(true).and(typed)
    }
}

impl Aim {
    /// Whether input would still go where it would have gone at `earlier`.
    pub fn is_same_as(&self, earlier: &Aim) -> bool {
        let identity = |aim: &Aim| (aim.look.program.process.pid, aim.prompt, aim.folder.clone());
        identity(self) == identity(earlier)
    }
}
