//! Fakes of all three services, and a daemon that is connected to them.

use std::time::Duration;

use crate::fake::chat::Record;
use crate::fake::model::FakeModel;
use crate::fake::napcat::NapCat;
use crate::fake::telegram::Telegram;
use crate::fake::tls::Authority;
use crate::support::{Daemon, Sandbox, wait_until};

/// Long enough for the daemon's spare threads to end.
pub const REST: Duration = Duration::from_secs(35);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chat {
    Telegram,
    Qq,
}

pub struct Services {
    pub telegram: Telegram,
    pub napcat: NapCat,
    pub model: FakeModel,
    authority: Option<Authority>,
}

impl Services {
    /// With an authority, the two chat channels use TLS.
    pub fn start(authority: Option<Authority>) -> Self {
        let (telegram, napcat) =
            (Telegram::start(authority.as_ref()), NapCat::start(authority.as_ref()));
        Self { telegram, napcat, model: FakeModel::anthropic(), authority }
    }

    pub fn sandbox(&self, others: &[(&str, &str)]) -> Sandbox {
        let open = [("BUTLER_ENABLED_CHANNELS", "telegram,qq"), ("BUTLER_ALLOWED_USERS", "*")];
        let (telegram, napcat) = (self.telegram.settings(), self.napcat.settings());
        let mut sandbox =
            Sandbox::new(&[&open, &telegram, &napcat, &self.model.settings()[..], others].concat());
        if let Some(authority) = &self.authority {
            let roots = sandbox.write("roots.pem", &authority.pem);
            sandbox.env.insert("SSL_CERT_FILE".into(), roots.to_str().unwrap().into());
        }
        sandbox
    }

    pub fn daemon(&self, others: &[(&str, &str)]) -> Daemon {
        let daemon = Daemon::start_in(self.sandbox(others));
        await_ready(&daemon);
        daemon
    }

    pub fn say(&self, chat: Chat, user: i64, text: &str) {
        match chat {
            Chat::Telegram => _ = self.telegram.say(user, text),
            Chat::Qq => self.napcat.say(user, text),
        }
    }

    pub fn with_record<T>(&self, chat: Chat, look: impl FnOnce(&mut Record) -> T) -> T {
        match chat {
            Chat::Telegram => look(&mut self.telegram.state().record),
            Chat::Qq => look(&mut self.napcat.state().record),
        }
    }

    /// Whether one of the bot's latest messages to `user` holds `text`.
    pub fn has_shown(&self, chat: Chat, user: i64, text: &str) -> bool {
        self.with_record(chat, |record| {
            let latest = record.shown.iter().rev().filter(|shown| shown.chat == user);
            latest.take(10).any(|shown| shown.text.contains(text))
        })
    }
}

pub fn await_ready(daemon: &Daemon) {
    wait_until("both channels to connect", || {
        let is_ready = daemon.get("/ready").0 == 200;
        // Each call runs tmux.
        std::thread::sleep(Duration::from_millis(if is_ready { 0 } else { 100 }));
        is_ready
    });
}
