//! A daemon connected to one fake service, and its owner's phone.

use std::cell::Cell;
use std::ops::Deref;

use crate::fake::chat::{Call, Fault, Record, Shown};
use crate::fake::napcat::NapCat;
use crate::fake::telegram::Telegram;
use crate::support::{Daemon, wait_for, wait_until};

pub const OWNER: i64 = 20002;
/// Allowed too.
pub const COLLEAGUE: i64 = 20003;
pub const STRANGER: i64 = 66666;
/// Listed, and past 32 bits on Telegram.
pub const TELEGRAM_GROUP: i64 = -1_001_234_567_890;
pub const QQ_GROUP: i64 = 30003;

pub enum Service {
    Telegram(Telegram),
    Qq(NapCat),
}

pub struct Bot {
    pub daemon: Daemon,
    pub service: Service,
    /// How many of the bot's messages the test has got past.
    read: Cell<usize>,
}

impl Service {
    pub fn telegram() -> Self {
        Self::Telegram(Telegram::start(None))
    }

    pub fn qq() -> Self {
        Self::Qq(NapCat::start(None))
    }

    pub fn name(&self) -> &'static str {
        self.choose("telegram", "qq")
    }

    pub fn choose<T>(&self, on_telegram: T, on_qq: T) -> T {
        if matches!(self, Self::Telegram(_)) { on_telegram } else { on_qq }
    }

    /// The method that sends text to a private chat.
    pub fn send_method(&self) -> &'static str {
        self.choose("sendMessage", "send_private_msg")
    }

    pub fn settings(&self) -> [(&str, &str); 2] {
        match self {
            Self::Telegram(telegram) => telegram.settings(),
            Self::Qq(napcat) => napcat.settings(),
        }
    }

    pub fn say(&self, user: i64, text: &str) {
        match self {
            Self::Telegram(telegram) => _ = telegram.say(user, text),
            Self::Qq(napcat) => napcat.say(user, text),
        }
    }

    pub fn send_file(&self, user: i64, name: Option<&str>, bytes: &[u8]) {
        match self {
            Self::Telegram(telegram) => telegram.send_file(user, name, bytes),
            Self::Qq(napcat) => napcat.send_file(user, name, bytes),
        }
    }

    pub fn record<T>(&self, visit: impl FnOnce(&mut Record) -> T) -> T {
        match self {
            Self::Telegram(telegram) => visit(&mut telegram.state().record),
            Self::Qq(napcat) => visit(&mut napcat.state().record),
        }
    }

    pub fn fail(&self, method: &'static str, faults: &[Fault]) {
        self.record(|record| record.planned_faults.extend(faults.iter().map(|&it| (method, it))));
    }
}

impl Bot {
    /// Returns once the channel is connected.
    pub fn start(service: Service, settings: &[(&str, &str)]) -> Self {
        let bot = Self::launch(service, settings);
        bot.await_ready();
        bot
    }

    pub fn launch(service: Service, settings: &[(&str, &str)]) -> Self {
        let (users, group) =
            (format!("{OWNER},{COLLEAGUE}"), service.choose(TELEGRAM_GROUP, QQ_GROUP).to_string());
        let access = [
            ("BUTLER_ENABLED_CHANNELS", service.name()),
            ("BUTLER_ALLOWED_USERS", &users),
            ("BUTLER_ALLOWED_GROUPS", &group),
        ];
        let daemon = Daemon::start(&[&service.settings()[..], &access, settings].concat());
        Self { daemon, service, read: Cell::new(0) }
    }

    #[track_caller]
    pub fn telegram(&self) -> &Telegram {
        let Service::Telegram(telegram) = &self.service else { panic!("not on Telegram") };
        telegram
    }

    #[track_caller]
    pub fn napcat(&self) -> &NapCat {
        let Service::Qq(napcat) = &self.service else { panic!("not on QQ") };
        napcat
    }

    #[track_caller]
    pub fn await_ready(&self) {
        wait_until("the channel to connect", || self.get("/ready").0 == 200);
    }

    /// Waits until `/ready` fails with `cause`.
    #[track_caller]
    pub fn await_problem(&self, cause: &str) {
        wait_until(&format!("/ready to report {cause:?}"), || {
            let (status, ready) = self.get("/ready");
            status == 503 && ready["channels"][self.service.name()].to_string().contains(cause)
        });
    }

    pub fn restart(&mut self) {
        self.daemon.restart();
        self.await_ready();
    }

    /// Sends a message as the owner.
    pub fn say(&self, text: &str) {
        self.service.say(OWNER, text);
    }

    /// Sends a message as the owner, and waits for a reply that holds `expected`.
    #[track_caller]
    pub fn ask(&self, text: &str, expected: &str) -> Shown {
        self.say(text);
        self.expect(expected)
    }

    /// Waits for a further message, other than Telegram's live one, that holds `text`.
    #[track_caller]
    pub fn expect(&self, text: &str) -> Shown {
        self.expect_that(text, |shown| !shown.is_silent && shown.text.contains(text))
    }

    #[track_caller]
    pub fn expect_file(&self) -> Shown {
        self.expect_that("a file", |shown| shown.file.is_some())
    }

    #[track_caller]
    pub fn expect_button(&self, caption: &str) -> Shown {
        self.expect_that(caption, |shown| shown.buttons.iter().any(|it| it.0.contains(caption)))
    }

    #[track_caller]
    pub fn expect_that(&self, what: &str, matches: impl Fn(&Shown) -> bool) -> Shown {
        let mut further =
            || self.shown().into_iter().enumerate().skip(self.read.get()).find(|it| matches(&it.1));
        let (index, shown) = wait_for(&format!("a message with {what:?}"), &mut further);
        self.read.set(index + 1);
        shown
    }

    /// Waits until a message that was sent earlier has changed so that it `matches`.
    #[track_caller]
    pub fn await_change(&self, message: &Shown, matches: impl Fn(&Shown) -> bool) -> Shown {
        let changed = || self.shown().into_iter().find(|now| now.id == message.id && matches(now));
        wait_for("a message to change", changed)
    }

    /// Waits until all that the owner has sent is dealt with. Returns the messages that came of
    /// it and have not been got past.
    #[track_caller]
    pub fn catch_up(&self) -> Vec<Shown> {
        let start = self.read.get();
        self.ask("!echo caught-$((1+1))-up", "caught-2-up");
        let mut messages = self.shown()[start..self.read.get() - 1].to_vec();
        messages.retain(|shown| !shown.is_silent && !shown.text.contains("caught-"));
        messages
    }

    pub fn shown(&self) -> Vec<Shown> {
        self.service.record(|record| record.shown.clone())
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        self.service.record(|record| {
            record.calls.iter().filter(|it| it.method == method).cloned().collect()
        })
    }

    /// Takes the calls that the fake rejected. Any that are left at the end fail the test.
    pub fn take_rejections(&self) -> Vec<String> {
        self.service.record(|record| std::mem::take(&mut record.rejections))
    }

    /// The most memory that the daemon has used, in KiB.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}

/// A command that waits until the test writes the file `go`.
pub const WAIT_FOR_GO: &str = "until [ -e ~/go ]; do sleep 0.1; done";

impl Deref for Bot {
    type Target = Daemon;

    fn deref(&self) -> &Daemon {
        &self.daemon
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for shown in self.shown() {
                eprintln!("{:.600}", format!("{shown:?}"));
            }
            return;
        }
        let mut rejections = self.take_rejections();
        rejections.retain(|rejection| !rejection.contains("message is not modified"));
        assert_eq!(rejections, [""; 0], "the service rejected calls");
    }
}
