//! Only the owner: the allow-list, strangers, pairing and old messages.

use serde_json::json;

use super::bot::{Bot, OWNER, STRANGER, Service};
use crate::fake::chat::unix_seconds;
use crate::fake::model::FakeModel;
use crate::fake::napcat::{self, NapCat};
use crate::fake::telegram::Telegram;
use crate::support::{Daemon, assert_contains, assert_lacks, wait_until};

on_both_channels!(
    a_stranger_gets_one_refusal_and_costs_nothing,
    anyone_can_ask_for_their_id,
    a_pairing_code_works_once_and_the_pairing_lasts_until_revoked,
    the_code_printed_at_start_up_pairs,
    a_stale_message_does_not_run,
);

fn pairing_line(text: &str) -> String {
    let is_code =
        |rest: &&str| rest.starts_with(char::is_alphanumeric) && !rest.starts_with("CODE");
    let rest = text.split("/pair ").skip(1).filter(is_code).last().expect("a /pair line");
    format!("/pair {}", rest.split_whitespace().next().unwrap())
}

fn a_stranger_gets_one_refusal_and_costs_nothing(service: Service) {
    let model = FakeModel::anthropic();
    let bot = Bot::start(service, &model.settings());
    for _ in 0..10 {
        bot.service.say(STRANGER, "!touch intruded");
        bot.service.say(STRANGER, "how full is the disk?");
    }
    bot.service.send_file(STRANGER, Some("intruded"), b"x");
    assert_eq!(bot.expect(&STRANGER.to_string()).chat, STRANGER);
    bot.say("!true");
    wait_until("the owner's reply", || bot.shown().iter().any(|shown| shown.chat == OWNER));
    assert_eq!(bot.shown().iter().filter(|shown| shown.chat == STRANGER).count(), 1);
    assert_eq!((model.count(), bot.calls("download").len()), (0, 0));
    assert!(!bot.home.join("intruded").exists());
    assert_lacks(&bot.tmux(&["list-sessions"]).stdout, &STRANGER.to_string());
}

fn anyone_can_ask_for_their_id(service: Service) {
    let bot = Bot::start(service, &[]);
    for user in [OWNER, STRANGER] {
        bot.service.say(user, "/id");
        assert_eq!(bot.expect(&format!("{}:{user}", bot.service.name())).chat, user);
    }
}

fn a_pairing_code_works_once_and_the_pairing_lasts_until_revoked(service: Service) {
    let mut bot = Bot::start(service, &[("BUTLER_ALLOWED_USERS", "")]);
    let id = format!("{}:{OWNER}", bot.service.name());
    bot.ask("!touch unpaired", "butler pair");
    let line = pairing_line(&bot.run(&["pair"], "").stdout);
    bot.say(&line);
    bot.catch_up();

    bot.service.say(STRANGER, &line);
    bot.service.say(STRANGER, "!touch unpaired");
    bot.expect_that("a refusal", |shown| shown.chat == STRANGER);
    bot.restart();
    bot.catch_up();
    let paired = bot.run(&["unpair"], "").stdout;
    assert_contains(&paired, &id);
    assert_lacks(&paired, &STRANGER.to_string());

    assert_eq!(bot.run(&["unpair", &id], "").code, Some(0));
    bot.ask("!touch unpaired", &id);
    assert!(!bot.home.join("unpaired").exists());
}

fn the_code_printed_at_start_up_pairs(service: Service) {
    let bot = Bot::start(service, &[("BUTLER_ALLOWED_USERS", "")]);
    wait_until("the code", || bot.log().contains("/pair "));
    bot.say(&pairing_line(&bot.log()));
    bot.ask("!echo $((6*7))", "42");
}

fn a_stale_message_does_not_run(service: Service) {
    let bot = Bot::start(service, &[]);
    let (long_ago, command) = (unix_seconds() - 3600, "!touch stale");
    for _ in 0..3 {
        match &bot.service {
            Service::Telegram(it) => _ = it.post(OWNER, json!({"date": long_ago, "text": command})),
            Service::Qq(it) => {
                it.post(OWNER, json!({"time": long_ago, "message": [napcat::text(command)]}))
            }
        }
    }
    assert_eq!(bot.catch_up().len(), 1, "the sender is told once");
    assert!(!bot.home.join("stale").exists());
}

#[test]
fn the_same_number_on_the_other_channel_is_a_stranger() {
    let (telegram, napcat, owner) =
        (Telegram::start(None), NapCat::start(None), format!("telegram:{OWNER}"));
    let access = [("BUTLER_ENABLED_CHANNELS", "telegram,qq"), ("BUTLER_ALLOWED_USERS", &owner)];
    let daemon = Daemon::start(&[telegram.settings(), napcat.settings(), access].concat());
    wait_until("both channels", || daemon.get("/ready").0 == 200);
    napcat.say(OWNER, "!echo qq >> ran");
    wait_until("the refusal", || !napcat.state().record.shown.is_empty());
    telegram.say(OWNER, "!echo telegram >> ran");
    wait_until("the owner's command", || daemon.read("ran") == "telegram\n");
    assert_contains(&napcat.state().record.shown[0].text, &format!("qq:{OWNER}"));
}
