//! What belongs in a private chat stays there, and what must be heard is not lost.

use serde_json::json;

use super::bot::{Bot, OWNER, Service, TELEGRAM_GROUP};
use crate::fake::chat::Fault;
use crate::fake::telegram::{BOT_NAME, chat};
use crate::support::{assert_lacks, wait_until};
use crate::terminal::restarts::reboot;

fn say_in_group(bot: &Bot, text: &str) {
    bot.telegram()
        .post(OWNER, json!({"text": format!("@{BOT_NAME} {text}"), "chat": chat(TELEGRAM_GROUP)}));
}

#[test]
fn a_group_neither_takes_passwords_nor_reaches_a_private_program() {
    let bot = Bot::start(Service::telegram(), &[]);
    say_in_group(&bot, "!read -s word; read line; echo \"${#word} $line\"");
    assert_eq!(bot.expect("privately").chat, TELEGRAM_GROUP);
    assert_eq!(bot.ask("hunter2", "waits for input").chat, OWNER);
    say_in_group(&bot, "anyone here?");
    bot.expect("nothing was typed");
    assert_eq!(bot.ask("private", "7 private").chat, OWNER);
}

#[test]
fn a_private_command_is_neither_named_nor_answered_in_a_group() {
    let mut bot = Bot::start(Service::telegram(), &[]);
    let start = |bot: &Bot, mark: &str| {
        bot.say(&format!("!echo secret | tee {mark}; sleep 600"));
        wait_until("the command", || !bot.read(mark).is_empty());
    };
    start(&bot, "first");
    bot.say("!echo queued secret");
    say_in_group(&bot, "!pwd");
    assert_eq!(bot.expect("sent from another chat").chat, TELEGRAM_GROUP);
    say_in_group(&bot, "/stop");
    assert_eq!(bot.expect("Dropped from the queue").chat, OWNER);
    assert_eq!(bot.ask("!echo $((6 * 7))00", "4200").chat, OWNER);

    start(&bot, "second");
    say_in_group(&bot, "/id");
    bot.expect(&format!("telegram:{OWNER}"));
    reboot(&mut bot.daemon);
    assert_eq!(bot.expect("back online").chat, OWNER);
    for shown in bot.shown().iter().filter(|shown| shown.chat == TELEGRAM_GROUP) {
        assert_lacks(&shown.text, "secret");
    }
}

#[test]
fn every_photo_of_an_album_is_asked_about() {
    let bot = Bot::start(Service::telegram(), &[]);
    bot.service.send_file(OWNER, None, b"same");
    bot.expect("photo");
    bot.service.send_file(OWNER, None, b"same");
    bot.expect("needs approval too");
    bot.ask("y", "Save this file");
    bot.say("y");
    wait_until("both photos", || bot.read("photo.jpg") + &bot.read("photo-1.jpg") == "samesame");
}

#[test]
fn an_alert_that_could_not_leave_is_repeated_after_a_restart() {
    let mut bot = Bot::start(Service::telegram(), &[]);
    bot.ask("/watch 1s echo >> runs; test ! -e broken", "Watch #1");
    bot.service.fail("sendMessage", &[Fault::Throttle(600)]);
    bot.say("/id");
    wait_until("the throttled reply", || bot.calls("sendMessage").len() == 2);
    bot.write("broken", "");
    let runs = bot.read("runs").len();
    wait_until("a failed check", || bot.read("runs").len() > runs + 1);
    bot.restart();
    bot.expect("Watch #1 is failing");
}
