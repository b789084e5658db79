//! Things that wait for a yes or a no. An approval covers one exact text at one prompt, once.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Dispatcher;
use super::input::{Content, Input};
use super::outlets::Audience;
use super::routing::Sent;
use super::turn::{Phase, Turn};
use crate::agent::Abort;
use crate::audit::{Decision, Entry, Event};
use crate::channel::{Address, Controls, Facts, Mode, Origin, Part, Reply, Upload};
use crate::config::Secret;
use crate::guard::{Author, Held, Prompt};
use crate::session::SessionKey;
use crate::shell::{Aim, Manner};
use crate::stakes::Stakes;
use crate::text::excerpt::visible;
use crate::user::{Channel, UserId};
use crate::{host, transfer};

const MAX_WAITING: usize = 32;

pub struct Approval {
    id: String,
    pub key: SessionKey,
    /// The turn that it belongs to.
    turn: Option<u64>,
    audience: Audience,
    subject: Subject,
    author: Author,
    folder: PathBuf,
    stakes: Option<Stakes>,
    /// `None` while it waits behind another of the same user's.
    pub expires: Option<Instant>,
    /// A program in the session has shown a prompt since, which a bare yes or no may be meant for.
    has_rival: bool,
}

pub enum Subject {
    Command(Held),
    Input(Held, Manner, Box<Aim>),
    Watch(Held, Duration),
    Photo(Upload),
}

impl Approval {
    /// Whether its turn can do nothing until it is answered.
    pub fn blocks_turn(&self) -> bool {
        self.turn.is_some() && !matches!(self.subject, Subject::Input(..))
    }

    pub fn channel(&self) -> Channel {
        self.audience.address.channel()
    }

    fn held(&self) -> Option<&Held> {
        match &self.subject {
            Subject::Command(held) | Subject::Input(held, ..) | Subject::Watch(held, _) => {
                Some(held)
            }
            Subject::Photo(_) => None,
        }
    }
}

impl Dispatcher {
    pub(super) fn hold_turn(
        &mut self,
        mut turn: Turn,
        subject: Subject,
        folder: PathBuf,
        stakes: Option<Stakes>,
    ) {
        let author = if turn.model.is_some() { Author::Model } else { Author::User };
        let audience = Audience { address: turn.audience.address.clone(), calls: Vec::new() };
        let approval = new_approval(turn.key.clone(), audience, subject, folder, stakes);
        self.approvals.push(Approval { turn: Some(turn.token), author, ..approval });
        turn.phase = Phase::AwaitingApproval;
        let user = turn.key.user.clone();
        self.park(turn);
        self.show_next_approval(&user);
    }

    /// Holds something that no turn waits for. It lapses with `turn`, if one is given.
    pub(super) fn hold(
        &mut self,
        sent: Sent,
        turn: Option<u64>,
        subject: Subject,
        folder: PathBuf,
        stakes: Option<Stakes>,
    ) {
        let user = sent.key.user.clone();
        if self.approvals.iter().filter(|approval| approval.key.user == user).count() >= MAX_WAITING
        {
            return self.tell(&sent, self.lang.too_many_approvals(MAX_WAITING));
        }
        let Sent { key, mut origin, .. } = sent;
        if self.shown_approval(&user).is_some() {
            self.send_in(&key, origin.clone(), Reply::text(self.lang.approval_waits()));
            origin.call = None;
        }
        self.approvals
            .push(Approval { turn, ..new_approval(key, origin.into(), subject, folder, stakes) });
        self.show_next_approval(&user);
    }

    pub(super) fn shown_approval(&self, user: &UserId) -> Option<&Approval> {
        self.approvals
            .iter()
            .find(|approval| approval.key.user == *user && approval.expires.is_some())
    }

    pub(super) fn take_shown_approval(&mut self, user: &UserId) -> Option<Approval> {
        self.approvals
            .extract_if(.., |approval| approval.key.user == *user && approval.expires.is_some())
            .next()
    }

    pub(super) fn bare_answer_is_for_approval(&self, key: &SessionKey) -> bool {
        self.shown_approval(&key.user).is_some_and(|approval| self.takes_bare_answer(approval))
    }

    fn takes_bare_answer(&self, approval: &Approval) -> bool {
        let program_asks = match approval.subject {
            Subject::Input(..) => approval.has_rival,
            _ => self.takes_input(&approval.key),
        };
        self.is_current(&approval.key) && !program_asks
    }

    pub(super) fn note_question(&mut self, key: &SessionKey) {
        self.approvals
            .iter_mut()
            .filter(|approval| approval.key == *key)
            .for_each(|approval| approval.has_rival = true);
    }

    pub(super) fn on_answer(&mut self, sent: Sent, id: Option<&str>, approved: bool) {
        let user = sent.key.user.clone();
        let is_pending = self
            .shown_approval(&user)
            .is_some_and(|approval| id.is_none_or(|id| id == approval.id));
        let Some(approval) = is_pending.then(|| self.take_shown_approval(&user)).flatten() else {
            let mut reply = Reply::text(self.lang.nothing_pending());
            reply.facts.nothing_pending = sent.is_press;
            return self.send_in(&sent.key, sent.origin, reply);
        };
        if !approved {
            return self.refuse_approval(approval, Decision::Denied, Some(sent.origin));
        }
        self.remove_buttons(&approval);
        let mut turn = approval
            .turn
            .filter(|_| approval.blocks_turn())
            .and_then(|token| self.take_turn(&approval.key, token));
        if let Some(turn) = &mut turn {
            turn.audience.join(sent.origin.clone());
        }
        let Approval { key, subject, folder, .. } = approval;
        let sent = Sent { key, message_id: None, ..sent };
        match (subject, turn) {
            (Subject::Command(held), Some(turn)) => self.launch(turn, held.approve(), folder, true),
            (Subject::Watch(held, interval), Some(turn)) => {
                self.create_proposed_watch(turn, held.approve(), interval, folder)
            }
            (Subject::Watch(held, interval), None) => {
                self.create_own_watch(&sent, held.approve(), interval, folder, true)
            }
            (Subject::Input(held, manner, aim), _) => self.queue_input(Input {
                sent,
                content: Content::Approved(held.approve(), manner, aim),
            }),
            (Subject::Photo(upload), _) => self.save_upload(sent, upload, folder),
            (Subject::Command(_), None) => self.tell(&sent, self.lang.nothing_pending()),
        }
        self.show_next_approval(&user);
    }

    /// Any message that is not an answer takes the question back.
    pub(super) fn withdraw_approval(&mut self, sent: &Sent) {
        if let Some(approval) = self.take_shown_approval(&sent.key.user) {
            self.refuse_approval(approval, Decision::Withdrawn, Some(sent.origin.ahead_of_reply()));
        }
    }

    pub(super) fn expire_approvals(&mut self, now: Instant) {
        let is_expired =
            |approval: &mut Approval| approval.expires.is_some_and(|expires| expires <= now);
        for approval in self.approvals.extract_if(.., is_expired).collect::<Vec<_>>() {
            self.refuse_approval(approval, Decision::Expired, None);
        }
    }

    /// Drops what a turn, or the program that it ran, can no longer use.
    pub(super) fn forget_approvals_of(&mut self, token: u64) {
        self.forget_approvals(|approval| approval.turn == Some(token));
    }

    pub(super) fn forget_approvals(&mut self, is_moot: impl Fn(&Approval) -> bool) {
        for approval in
            self.approvals.extract_if(.., |approval| is_moot(approval)).collect::<Vec<_>>()
        {
            self.remove_buttons(&approval);
            self.audit_refusal(&approval, Decision::Withdrawn);
            self.show_next_approval(&approval.key.user);
        }
    }

    /// `answerer` hears of it too.
    pub(super) fn refuse_approval(
        &mut self,
        mut approval: Approval,
        decision: Decision,
        answerer: Option<Origin>,
    ) {
        self.remove_buttons(&approval);
        self.audit_refusal(&approval, decision);
        let text = self.refusal_text(&approval, decision);
        match approval
            .turn
            .filter(|_| approval.blocks_turn())
            .and_then(|token| self.take_turn(&approval.key, token))
        {
            Some(mut turn) => {
                answerer.into_iter().for_each(|origin| turn.audience.join(origin));
                let why = match decision {
                    Decision::Denied => Abort::Denied,
                    Decision::Expired => Abort::Expired,
                    _ => Abort::Withdrawn,
                };
                self.abort_model(&mut turn, why);
                self.end_early(turn, text);
            }
            None => {
                answerer.into_iter().for_each(|origin| approval.audience.join(origin));
                self.send_in(&approval.key, approval.audience, Reply::text(text));
            }
        }
        self.show_next_approval(&approval.key.user);
    }

    /// On the scribe's thread, so that it cannot overtake the question.
    fn remove_buttons(&self, approval: &Approval) {
        if let Address::Chat(chat) = approval.audience.address
            && let Some(channel) = self.outlets.chat(chat.channel).cloned()
        {
            let id = approval.id.clone();
            self.scribe.then(move |_| channel.close_approval(chat, &id));
        }
    }

    fn refusal_text(&self, approval: &Approval, decision: Decision) -> String {
        let what = approval.held().map_or_else(
            || self.lang.the_photo(),
            |held| crate::text::excerpt::headline(held.text()),
        );
        match decision {
            Decision::Denied => self.lang.denied(&what),
            Decision::Expired => self.lang.expired(&what),
            _ => self.lang.withdrawn(&what),
        }
    }

    fn audit_refusal(&self, approval: &Approval, decision: Decision) {
        let Some(held) = approval.held() else { return };
        let entry = Entry::in_session(Event::Refused, &approval.key, approval.channel());
        let (command, verdict) = (Some(held.text().to_owned()), Some(held.verdict()));
        self.scribe.audit(Entry { command, verdict, decision, author: approval.author, ..entry });
    }

    fn show_next_approval(&mut self, user: &UserId) {
        let first = self.approvals.iter().position(|approval| approval.key.user == *user);
        let Some(index) = first.filter(|&index| self.approvals[index].expires.is_none()) else {
            return;
        };
        let question = self.question(&self.approvals[index]);
        let approval = &mut self.approvals[index];
        approval.expires = Some(Instant::now() + self.settings.approval_timeout);
        let (key, audience) = (approval.key.clone(), approval.audience.take());
        match approval
            .turn
            .filter(|_| approval.blocks_turn())
            .and_then(|token| self.take_turn(&key, token))
        {
            Some(mut turn) => {
                self.announce(&mut turn, question);
                self.park(turn);
            }
            None => self.send_in(&key, audience, question),
        }
    }

    fn question(&self, approval: &Approval) -> Reply {
        let lang = self.lang;
        let title = match &approval.subject {
            Subject::Command(_) if approval.author == Author::Model => lang.approve_model_command(),
            Subject::Command(_) => lang.approve_command(),
            Subject::Input(_, _, aim) => lang.approve_input(&visible(&aim.program)),
            Subject::Watch(_, interval) => lang.approve_watch(&lang.duration(*interval)),
            Subject::Photo(upload) => lang.approve_photo(&transfer::safe_name(&upload.name)),
        };
        let (typed_before, folder) = match &approval.subject {
            Subject::Input(_, _, aim) if aim.prompt != Prompt::LocalShell => {
                (aim.unsent_line.as_str(), Path::new("?"))
            }
            Subject::Input(_, _, aim) => (aim.unsent_line.as_str(), &*approval.folder),
            _ => ("", &*approval.folder),
        };
        let session =
            self.users.get(&approval.key.user).map(|user| user.account.title(approval.key.number));
        let mut details = vec![lang.approval_place(
            &host::name(),
            &session.unwrap_or_default(),
            &visible(&folder.to_string_lossy()),
        )];
        details
            .extend(approval.held().map(|held| lang.approval_reason(&visible(&held.reason(lang)))));
        details.extend(approval.stakes.as_ref().map(|stakes| lang.stakes(stakes)));
        let timeout = lang.duration(self.settings.approval_timeout);
        details.push(if self.takes_bare_answer(approval) {
            lang.answer_y_or_n(&timeout)
        } else {
            lang.answer_by_command(&timeout)
        });

        let command = approval.held().map(|held| held.text().to_owned());
        let mut reply = Reply::text(title);
        reply.parts.extend(
            command
                .as_ref()
                .map(|command| Part::Code(visible(&format!("{typed_before}{command}")))),
        );
        reply.controls = Controls::Approval { id: approval.id.clone() };
        reply.facts = Facts {
            mode: Mode::PendingApproval,
            command,
            approval_id: Some(approval.id.clone()),
            running: matches!(approval.subject, Subject::Input(..)),
            ..Facts::default()
        };
        reply.with(Part::Text(details.join("\n")))
    }
}

fn new_approval(
    key: SessionKey,
    audience: Audience,
    subject: Subject,
    folder: PathBuf,
    stakes: Option<Stakes>,
) -> Approval {
    let id = Secret::random(6).expose().to_owned();
    Approval {
        id,
        key,
        turn: None,
        audience,
        subject,
        author: Author::User,
        folder,
        stakes,
        expires: None,
        has_rival: false,
    }
}
