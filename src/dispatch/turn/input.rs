//! Messages that are input for a running program. Their text is never stored or logged, unless the
//! guard holds it.

use super::Turn;
use super::command::{self, Candidate};
use crate::audit::{self, Decision, Entry};
use crate::channel::{Fidelity, Mode, Part, Reply};
use crate::dispatch::Dispatcher;
use crate::dispatch::approval::Subject;
use crate::dispatch::intake::message::Message;
use crate::dispatch::intake::routing::Sent;
use crate::guard::{Cleared, Guard, Held, Prompt, Ruling};
use crate::session::SessionKey;
use crate::shell::{Aim, Job, Key, Manner, Refusal};
use crate::stakes::Stakes;
use crate::text::excerpt;

const MAX_WAITING_INPUTS: usize = 32;

pub struct Typed {
    text: String,
    manner: Manner,
    /// Meant for the program that the user was last shown, and for no other.
    is_reply: bool,
    from_keypad: bool,
}

pub struct Input {
    pub sent: Sent,
    pub content: Content,
}

pub enum Content {
    Typed(Typed),
    /// With the place that it was approved for.
    Approved(Cleared, Manner, Box<Aim>),
}

/// What became of an input.
pub struct Typing {
    sent: Sent,
    from_keypad: bool,
    result: Result<Delivery, Refusal>,
    was_password: bool,
}

enum Delivery {
    Typed { repaired: Option<String> },
    Approved(Cleared),
    Held(Held, Manner, Box<Aim>, Option<Stakes>),
}

impl Typed {
    pub fn text(text: &str, manner: Manner) -> Self {
        Self { text: text.replace("\r\n", "\n"), manner, is_reply: false, from_keypad: false }
    }

    pub fn keys(keys: Vec<Key>) -> Self {
        Self::text(
            &keys.iter().filter_map(|key| key.character()).collect::<String>(),
            Manner::Keys(keys),
        )
    }

    pub fn into_reply(self) -> Self {
        Self { is_reply: true, ..self }
    }

    pub fn on_keypad(self) -> Self {
        Self { from_keypad: true, ..self.into_reply() }
    }

    fn deliver(
        self,
        job: &mut Job,
        aim: Aim,
        fidelity: Fidelity,
        guard: &Guard,
    ) -> Result<Delivery, Refusal> {
        let is_shell = matches!(aim.prompt, Prompt::LocalShell | Prompt::RemoteShell);
        let text = match Message::parse(&self.text) {
            // Typed as it is, a habitual `!ls` would repeat some older command, unseen by the guard.
            Message::Raw(command) if is_shell && self.manner == Manner::Line => command,
            _ => &self.text,
        };
        let (Candidate { text, doubt, .. }, was_repaired) =
            Candidate::from_user(text, if aim.takes_code { fidelity } else { Fidelity::Literal });
        let repaired = was_repaired.then(|| text.clone());
        // A key that adds nothing to the line gives the guard nothing new to judge.
        let typed_before = if text.is_empty() { "" } else { &aim.unsent_line };
        match command::weigh(guard.screen_input(text, typed_before, aim.prompt, &aim.folder), doubt)
        {
            (Ruling::Held(held), stakes) => {
                Ok(Delivery::Held(held, self.manner, Box::new(aim), stakes))
            }
            (Ruling::Cleared(cleared), _) => {
                job.type_in(&aim, &cleared, &self.manner).map(|()| Delivery::Typed { repaired })
            }
        }
    }
}

impl Input {
    /// Runs on a worker: the guard needs to know what reads the terminal at this very moment.
    pub fn deliver(self, job: &mut Job, guard: &Guard) -> Typing {
        let Input { sent, content } = self;
        let (mut was_password, mut from_keypad) = (job.asks_for_password(), false);
        let result = match content {
            Content::Typed(typed) => job.aim(&typed.manner, typed.is_reply).and_then(|aim| {
                (was_password, from_keypad) = (aim.is_password, typed.from_keypad);
                typed.deliver(job, aim, sent.fidelity, guard)
            }),
            Content::Approved(cleared, manner, approved_aim) => (job.aim(&manner, false))
                .and_then(|aim| {
                    if aim.is_same_as(&approved_aim) {
                        job.type_in(&aim, &cleared, &manner)
                    } else {
                        Err(Refusal::Gone)
                    }
                })
                .map(|()| Delivery::Approved(cleared)),
        };
        Typing { sent, from_keypad, result, was_password: was_password && !from_keypad }
    }
}

impl Dispatcher {
    /// Whether plain messages in this session are a program's input.
    pub fn takes_input(&self, key: &SessionKey) -> bool {
        self.turns
            .get(key)
            .and_then(Turn::running)
            .is_some_and(|running| running.standing.takes_input && !running.is_stopping)
    }

    /// Whether Ctrl-C is a key like any other to the program, rather than a wish to stop it.
    pub fn reads_keys(&self, key: &SessionKey) -> bool {
        self.takes_input(key)
            && self
                .turns
                .get(key)
                .and_then(Turn::running)
                .is_some_and(|running| running.standing.reads_keys)
    }

    pub fn on_input(&mut self, sent: Sent, typed: Typed) {
        let address = &sent.origin.address;
        let is_elsewhere = |turn: &Turn| turn.audience.address != *address;
        if typed.is_reply
            && !typed.from_keypad
            && address.is_group()
            && self.turns.get(&sent.key).is_some_and(is_elsewhere)
        {
            return self.tell(&sent, self.lang.program_is_private());
        }
        self.queue_input(Input { sent, content: Content::Typed(typed) });
    }

    pub fn queue_input(&mut self, input: Input) {
        let key = input.sent.key.clone();
        match self.turns.get_mut(&key).and_then(Turn::running_mut) {
            None => return self.tell(&input.sent, self.lang.nothing_to_type_into()),
            Some(running) if running.inputs.len() < MAX_WAITING_INPUTS => {
                running.inputs.push_back(input)
            }
            Some(_) => return self.tell(&input.sent, self.lang.too_much_input(MAX_WAITING_INPUTS)),
        }
        if let Some(user) = self.users.get_mut(&key.user) {
            user.late_input = None;
        }
        self.turns.remove(&key).into_iter().for_each(|turn| self.look(turn));
    }

    pub fn on_typing(
        &mut self,
        turn: &mut Turn,
        Typing { sent, from_keypad, result, was_password }: Typing,
    ) {
        let lang = self.lang;
        if was_password {
            self.erase(&sent.origin.address, sent.message_id);
        }
        let mut entry =
            Entry::in_session(audit::Event::Input, &turn.key, sent.origin.address.channel());
        match result {
            Ok(Delivery::Typed { repaired: None }) => {}
            Ok(Delivery::Typed { repaired: Some(text) }) => {
                turn.notices
                    .extend([Part::Text(lang.repaired()), Part::Code(excerpt::visible(&text))]);
            }
            Ok(Delivery::Approved(cleared)) => {
                (entry.command, entry.verdict) =
                    (Some(cleared.text().to_owned()), Some(cleared.verdict()));
                entry.decision = Decision::Approved;
            }
            Ok(Delivery::Held(held, manner, aim, stakes)) => {
                let folder = aim.folder.clone();
                return self.hold(
                    sent,
                    Some(turn.token),
                    Subject::Input(held, manner, aim),
                    folder,
                    stakes,
                );
            }
            Err(refusal) => {
                let mut reply = Reply::text(lang.input_refusal(&refusal));
                if !matches!(refusal, Refusal::Gone) {
                    (reply.facts.mode, reply.facts.running) = (Mode::Interactive, true);
                }
                return self.send_in(&sent.key, sent.origin, reply);
            }
        }
        self.scribe.audit(entry);
        if let Some(running) = turn.running_mut() {
            running.replacing = sent.message_id.filter(|_| from_keypad);
        }
        turn.audience.join(sent.origin);
        turn.pacing.resume();
    }
}
