//! Bad networks, TLS and secrets, on both channels.

use std::fs;

use super::bot::{Bot, OWNER, Service};
use crate::fake::chat::Fault;
use crate::fake::napcat::{self, NapCat};
use crate::fake::telegram::{TOKEN as BOT_TOKEN, Telegram};
use crate::fake::tls::Authority;
use crate::support::{Daemon, assert_contains, assert_lacks, wait_until};

on_both_channels!(
    replies_outlast_faults_and_keep_their_order,
    an_unanswered_send_is_repeated_only_twice,
    a_wrong_token_is_logged_once,
    a_failed_attachment_is_reported,
    no_token_is_logged_at_any_level,
);

fn replies_outlast_faults_and_keep_their_order(service: Service) {
    let bot = Bot::start(service, &[]);
    let faults = [Fault::ServerError, Fault::HangUp, Fault::Garbage, Fault::Throttle(1)];
    bot.service.fail(bot.service.send_method(), &faults);
    for number in 1..=3 {
        bot.say(&format!("!echo reply-$(({number}))"));
    }
    for number in 1..=3 {
        bot.expect(&format!("reply-{number}"));
    }
    assert!(bot.catch_up().is_empty());
    assert!(bot.service.record(|record| record.planned_faults.is_empty()));
}

fn an_unanswered_send_is_repeated_only_twice(service: Service) {
    let bot = Bot::start(service, &[]);
    bot.service.fail(bot.service.send_method(), &[Fault::HangUp; 3]);
    bot.ask("/id", "could not be delivered: 1");
    assert_eq!(bot.calls(bot.service.send_method()).len(), 4);
}

fn a_wrong_token_is_logged_once(service: Service) {
    let name = service.choose("TELEGRAM_BOT_TOKEN", "NAPCAT_ACCESS_TOKEN");
    let bot = Bot::launch(service, &[(name, "1:mistaken"), ("BUTLER_LOG", "trace")]);
    bot.await_problem(name);
    wait_until("further attempts", || bot.service.record(|record| record.wrong_tokens) >= 4);
    assert_eq!(bot.log().matches("rejects the token").count(), 1);
    assert_lacks(&bot.log(), ": connected");
    assert_lacks(&bot.log(), "mistaken");
    let doctor = bot.run(&["doctor"], "");
    assert_contains(&doctor.stdout, "rejects the token");
}

fn a_failed_attachment_is_reported(service: Service) {
    let bot = Bot::start(service, &[]);
    let method = bot.service.choose("sendDocument", "upload_private_file");
    bot.write("report.txt", "whole");
    bot.service.fail(method, &[Fault::ServerError]);
    bot.say("/get report.txt");
    assert_eq!(&*bot.expect_file().file.unwrap().bytes, b"whole");
    bot.service.fail(method, &[Fault::ServerError; 3]);
    bot.ask("/get report.txt", "Could not send report.txt");
}

fn no_token_is_logged_at_any_level(service: Service) {
    let bot = Bot::start(service, &[("BUTLER_LOG", "trace"), ("RUST_LOG", "trace")]);
    bot.service.fail(bot.service.send_method(), &[Fault::Garbage, Fault::ServerError]);
    bot.ask("!env | grep -c -e TELEGRAM_BOT -e NAPCAT_ACCESS | sed 's/^/found /'", "found 0");
    for token in [BOT_TOKEN, napcat::TOKEN] {
        assert_eq!(bot.files_holding(token), "");
    }
}

#[test]
fn tls_needs_the_private_authority_and_then_carries_files() {
    let authority = Authority::generate();
    let telegram = Service::Telegram(Telegram::start(Some(&authority)));
    for service in [telegram, Service::Qq(NapCat::start(Some(&authority)))] {
        let mut bot = Bot::launch(service, &[]);
        bot.await_problem("set SSL_CERT_FILE");
        let roots = bot.write("roots.pem", &authority.pem);
        bot.daemon.sandbox.env.insert("SSL_CERT_FILE".into(), roots.to_str().unwrap().into());
        bot.restart();
        bot.ask("!seq 900000 > big; echo $((6*7))", "42");
        bot.say("/get big");
        assert!(*bot.expect_file().file.unwrap().bytes == fs::read(bot.home.join("big")).unwrap());
    }
}

#[test]
fn one_silent_channel_does_not_hold_up_the_other() {
    for is_telegram_silent in [true, false] {
        let (mut working, mut silent) = (Service::telegram(), Service::qq());
        if is_telegram_silent {
            std::mem::swap(&mut working, &mut silent);
        }
        silent.record(|record| record.weather = Some(Box::new(|_| Some(Fault::Silence))));
        let access = [("BUTLER_ENABLED_CHANNELS", "telegram,qq"), ("BUTLER_ALLOWED_USERS", "*")];
        let daemon = Daemon::start(&[working.settings(), silent.settings(), access].concat());
        let is_connected =
            |it: &Service| daemon.get("/ready").1["channels"][it.name()]["connected"] == true;
        wait_until("the working channel", || is_connected(&working));
        working.say(OWNER, "!echo $((6*7))");
        wait_until("its reply", || {
            working.record(|it| it.shown.iter().any(|it| it.text.contains("42")))
        });
        assert!(!is_connected(&silent) && daemon.get("/ready").0 == 503);
    }
}

#[test]
fn doctor_names_the_account_without_disturbing_the_daemon() {
    for (service, account) in
        [(Service::telegram(), "@butler_test_bot"), (Service::qq(), "QQ 10001")]
    {
        let bot = Bot::start(service, &[]);
        assert_contains(&bot.run(&["doctor"], "").stdout, account);
        bot.catch_up();
        assert_lacks(&bot.log(), "ERROR");
    }
}
