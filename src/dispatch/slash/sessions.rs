//! Each user's sessions, and the commands that manage them.

use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::channel::{Address, Controls, Origin, Reply};
use crate::dispatch::Dispatcher;
use crate::dispatch::intake::routing::Sent;
use crate::dispatch::turn::{Phase, Turn};
use crate::session::{Account, Session, SessionKey};
use crate::shell::Shell;
use crate::text::excerpt;
use crate::user::UserId;
use crate::{clock, config};

pub struct User {
    pub account: Account,
    /// They have heard that their backlog of old messages does not run.
    pub told_stale: bool,
    /// The buttons under their last `/list`.
    pub list_token: Option<u64>,
    /// Until when a message may be the late answer to a program, and whether that was a password.
    pub late_input: Option<(Instant, bool)>,
}

impl From<Account> for User {
    fn from(account: Account) -> Self {
        Self { account, told_stale: false, list_token: None, late_input: None }
    }
}

impl Dispatcher {
    /// The user's current session, which their first message creates. Past the limit they are told so.
    pub fn current_session(&mut self, user: &UserId, origin: &Origin) -> Option<SessionKey> {
        if !self.users.contains_key(user) {
            if let Some(refusal) = self.session_limit(user) {
                self.send(origin.clone(), Reply::text(refusal));
                return None;
            }
            let mut account = Account::new(user.clone());
            account.adopt(&self.shells.names());
            let first = account.sessions.is_empty().then(|| account.add(None));
            self.users.insert(user.clone(), account.into());
            self.store_account(user);
            first.iter().for_each(|key| self.start_shell(key));
        }
        let account = &mut self.users.get_mut(user)?.account;
        let key = account.key(account.current);
        if let Address::Chat(chat) = origin.address {
            let seen = Some((chat, clock::unix_days()));
            if std::mem::replace(&mut account.last_chat, seen) != seen {
                self.store_account(user);
            }
        }
        Some(key)
    }

    pub fn session(&self, key: &SessionKey) -> Option<&Session> {
        self.users.get(&key.user)?.account.get(key.number)
    }

    pub fn is_current(&self, key: &SessionKey) -> bool {
        self.users.get(&key.user).is_some_and(|user| user.account.current == key.number)
    }

    pub fn shell(&self, key: &SessionKey) -> Shell {
        self.shells.shell(&key.name())
    }

    pub fn last_folder(&self, key: &SessionKey) -> PathBuf {
        self.session(key).map_or_else(config::home, Session::working_folder)
    }

    pub fn set_folder(&mut self, key: &SessionKey, folder: &Path) {
        let folder = folder.to_string_lossy();
        if self.session(key).is_some_and(|session| session.folder != folder) {
            self.change_session(key, |session| session.folder = folder.into_owned());
        }
    }

    pub fn change_session(&mut self, key: &SessionKey, change: impl FnOnce(&mut Session)) {
        self.change_account(&key.user, |account| {
            account.sessions.iter_mut().find(|session| session.number == key.number).map(change)
        });
    }

    fn change_account<T>(
        &mut self,
        user: &UserId,
        change: impl FnOnce(&mut Account) -> T,
    ) -> Option<T> {
        let result = change(&mut self.users.get_mut(user)?.account);
        self.store_account(user);
        Some(result)
    }

    fn store_account(&self, user: &UserId) {
        if let Some(User { account, .. }) = self.users.get(user) {
            self.scribe.save(self.state.user(user), account.clone());
        }
    }

    /// On the scribe's thread, so that the shell exists before any reply or command that follows.
    fn start_shell(&self, key: &SessionKey) {
        let shell = self.shell(key);
        self.scribe.then(move |_| {
            if let Err(error) = shell.start(&config::home()) {
                log::error!("{}: cannot start the shell: {error}", shell.name());
            }
        });
    }

    pub fn destroy_shell(&self, key: &SessionKey) {
        let shell = self.shell(key);
        self.scribe.then(move |_| shell.destroy());
    }

    fn session_limit(&self, user: &UserId) -> Option<String> {
        let count = |user: &User| user.account.sessions.len();
        let (own_limit, total_limit) =
            (self.settings.max_sessions_per_user, self.settings.max_sessions);
        if self.users.get(user).map_or(0, count) >= own_limit {
            Some(self.lang.session_limit(own_limit, "BUTLER_MAX_SESSIONS_PER_USER"))
        } else {
            (self.users.values().map(count).sum::<usize>() >= total_limit)
                .then(|| self.lang.session_limit(total_limit, "BUTLER_MAX_SESSIONS"))
        }
    }

    fn account(&self, sent: &Sent) -> &Account {
        &self.users[&sent.key.user].account
    }

    pub fn new_session(&mut self, sent: &Sent, label: &str) {
        let label = (!label.is_empty()).then(|| label.to_owned());
        let flaw =
            label.as_ref().and_then(|label| self.account(sent).check_label(label, None).err());
        if let Some(refusal) =
            self.session_limit(&sent.key.user).or(flaw.map(|flaw| self.lang.label_flaw(&flaw)))
        {
            return self.tell(sent, refusal);
        }
        let suffix = label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
        let Some(key) = self.change_account(&sent.key.user, |account| account.add(label)) else {
            return;
        };
        self.start_shell(&key);
        self.send_in(
            &key,
            sent.origin.clone(),
            Reply::text(self.lang.session_created(&key.short_name(), key.number) + &suffix),
        );
    }

    pub fn list_sessions(&mut self, sent: &Sent) {
        let account = self.account(sent);
        let mut lines = vec![self.lang.session_list()];
        for Session { number, label, .. } in &account.sessions {
            let key = account.key(*number);
            let label = label.as_ref().map(|label| format!(" ({label})")).unwrap_or_default();
            let star = if *number == account.current { " *" } else { "" };
            let activity = self
                .turns
                .get(&key)
                .map(|turn| format!(" {}", self.activity(turn)))
                .unwrap_or_default();
            lines.push(format!("#{number} {}{label}{star}{activity}", key.short_name()));
        }
        let mut reply = Reply::text(lines.join("\n"));
        if account.sessions.len() > 1 {
            let choices = account.sessions.iter().map(|session| {
                (session.number, format!("#{} {}", session.number, account.title(session.number)))
            });
            let token = clock::unique_id();
            reply.controls = Controls::Sessions { token, choices: choices.collect() };
            self.users
                .entry(sent.key.user.clone())
                .and_modify(|user| user.list_token = Some(token));
        }
        self.send_in(&sent.key, sent.origin.clone(), reply);
    }

    pub fn activity(&self, turn: &Turn) -> String {
        let subject = excerpt::headline(&turn.subject);
        match &turn.phase {
            Phase::AwaitingApproval => self.lang.awaits_approval(&subject),
            Phase::Running(running) if running.standing.awaits_user => {
                self.lang.awaits_input(&subject)
            }
            _ => self.lang.busy(&subject),
        }
    }

    /// Says why, if there is no such session.
    fn find_session(&self, sent: &Sent, wanted: &str, command: &str) -> Option<SessionKey> {
        let found = self.account(sent).find(wanted);
        match found {
            None if wanted.is_empty() => self.tell(sent, self.lang.usage(command)),
            None => self.tell(sent, self.lang.no_such_session(&excerpt::headline(wanted))),
            Some(_) => {}
        }
        found
    }

    pub fn enter_session(&mut self, sent: &Sent, wanted: &str) {
        let Some(key) = self.find_session(sent, wanted, "enter") else { return };
        self.change_account(&key.user, |account| account.current = key.number);
        let mut text = self.lang.session_entered(&self.account(sent).title(key.number));
        text.extend(self.turns.get(&key).map(|turn| format!("\n{}", self.activity(turn))));
        self.send_in(&key, sent.origin.clone(), Reply::text(text));
    }

    pub fn rename_session(&mut self, sent: &Sent, label: &str) {
        let text = match self.account(sent).check_label(label, Some(sent.key.number)) {
            Err(_) if label.is_empty() => self.lang.usage("rename"),
            Err(flaw) => self.lang.label_flaw(&flaw),
            Ok(()) => {
                self.change_session(&sent.key, |session| session.label = Some(label.to_owned()));
                self.lang.session_renamed(label)
            }
        };
        self.tell(sent, text);
    }

    pub fn delete_session(&mut self, sent: &Sent, wanted: &str) {
        let Some(key) = self.find_session(sent, wanted, "del") else { return };
        if self.account(sent).sessions.len() == 1 {
            return self.tell(sent, self.lang.only_session());
        }
        let mut text = self.lang.session_deleted(&self.account(sent).title(key.number));
        if let Some(turn) = self.turns.remove(&key) {
            let reason = self.lang.ended_with_session(&excerpt::headline(&turn.subject));
            self.abandon(turn, reason);
        }
        self.forget_approvals(|approval| approval.key == key);
        self.change_account(&key.user, |account| account.remove(key.number));
        self.scribe.remove(self.state.history(&key));
        self.destroy_shell(&key);
        let account = self.account(sent);
        if key == sent.key {
            text =
                format!("{text}\n{}", self.lang.session_entered(&account.title(account.current)));
        }
        self.send_in(&account.key(account.current), sent.origin.clone(), Reply::text(text));
    }
}
