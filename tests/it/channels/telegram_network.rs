//! Telegram's rate limits, conflicts, silence and proxies.

use std::time::Duration;

use serde_json::json;

use super::bot::{Bot, COLLEAGUE, OWNER, Service, WAIT_FOR_GO};
use crate::fake::chat::Fault;
use crate::fake::proxy::Proxy;
use crate::fake::telegram::{TOKEN, Telegram};
use crate::fake::tls::Authority;
use crate::support::{Sandbox, assert_contains, assert_lacks, wait_until};

fn start() -> Bot {
    Bot::start(Service::telegram(), &[])
}

#[test]
fn retry_after_is_obeyed() {
    let bot = start();
    bot.service.fail("sendMessage", &[Fault::Throttle(2)]);
    bot.ask("/id", "telegram:");
    let calls = bot.calls("sendMessage");
    assert!(calls.len() == 2 && calls[1].at - calls[0].at >= Duration::from_secs(2));
}

#[test]
fn a_throttled_or_blocked_chat_holds_up_no_other() {
    for fault in [
        Fault::Throttle(3600),
        Fault::Reject(403, "Forbidden: bot was blocked by the user"),
        Fault::Silence,
    ] {
        let bot = start();
        bot.service.record(|record| {
            record.weather = Some(Box::new(move |call| {
                (call.parameters["chat_id"] == COLLEAGUE).then_some(fault)
            }));
        });
        bot.service.say(COLLEAGUE, "/id");
        wait_until("the first attempt", || !bot.calls("sendMessage").is_empty());
        assert_eq!(bot.ask("/id", "telegram:").chat, OWNER);
    }
}

#[test]
fn a_result_goes_ahead_of_the_edit_that_was_throttled() {
    let bot = start();
    bot.service.fail("editMessageText", &[Fault::Throttle(8)]);
    bot.say("!until [ -e go ]; do echo $((i+=1)); sleep 0.2; done; echo $((6*7))nd");
    wait_until("the edit", || !bot.calls("editMessageText").is_empty());
    bot.write("go", "");
    bot.expect("42nd");
    let (edits, sends) = (bot.calls("editMessageText"), bot.calls("sendMessage"));
    assert!(edits.len() == 1 && sends[1].at - edits[0].at >= Duration::from_secs(8));
}

#[test]
fn replies_wait_through_an_outage() {
    let bot = start();
    bot.service.record(|record| {
        record.weather = Some(Box::new(|_| Some(Fault::Reject(502, "Bad Gateway"))))
    });
    let commands = ["!echo reply-$((1))", "!echo reply-$((2))"];
    let messages = commands.map(|text| bot.telegram().compose(OWNER, json!({"text": text})));
    bot.telegram().push("message", &messages);
    bot.await_problem("Bad Gateway");
    wait_until("several attempts", || bot.calls("getUpdates").len() >= 6);
    bot.service.record(|record| record.weather = None);
    bot.expect("reply-1");
    bot.expect("reply-2");
    assert_eq!(bot.log().matches("Bad Gateway").count(), 1);
}

#[test]
fn polling_backs_off_and_survives_any_answer() {
    let service = Service::telegram();
    service.fail("getMe", &[Fault::Garbage]);
    service.fail("getUpdates", &[Fault::HangUp, Fault::ServerError, Fault::Throttle(1)]);
    let bot = Bot::start(service, &[]);
    bot.catch_up();
    let polls = bot.calls("getUpdates");
    assert!(polls[2].at - polls[1].at >= Duration::from_secs(1));
}

#[test]
fn a_silent_poll_and_a_silent_send_are_tried_again() {
    let service = Service::telegram();
    service.fail("getUpdates", &[Fault::Silence]);
    service.fail("sendMessage", &[Fault::Silence]);
    let bot = Bot::start(service, &[]);
    assert_contains(&bot.log(), "timeout");
    bot.ask("/id", "telegram:");
}

#[test]
fn a_webhook_is_reported_and_left_alone() {
    let telegram = Telegram::start(None);
    telegram.state().has_webhook = true;
    let bot = Bot::launch(Service::Telegram(telegram), &[]);
    bot.await_problem("has a webhook");
    assert_contains(&bot.run(&["doctor"], "").stdout, "has a webhook");
    wait_until("further polls", || bot.calls("getUpdates").len() >= 3);
    bot.telegram().state().has_webhook = false;
    bot.await_ready();
    assert_eq!(bot.log().matches("has a webhook").count(), 1);
}

#[test]
fn a_second_poller_is_reported_once() {
    let bot = start();
    for polls in [2, 4, 6] {
        wait_until("a long poll", || bot.calls("getUpdates").len() >= polls);
        bot.telegram().poll_as_rival();
    }
    bot.catch_up();
    bot.await_problem("another program is polling");
    assert_eq!(bot.log().matches("another program is polling").count(), 1);
}

#[test]
fn an_error_that_quotes_the_token_is_redacted() {
    let service = Service::telegram();
    service.fail("getMe", &[Fault::Reject(502, format!("no route to /bot{TOKEN}/getMe").leak())]);
    let bot = Bot::start(service, &[]);
    assert_contains(&bot.log(), "no route to /bot[token]/getMe");
    assert_lacks(&bot.log(), TOKEN);
}

#[test]
fn http_and_socks_proxies_carry_tls() {
    let (authority, folder) = (Authority::generate(), Sandbox::new(&[]));
    let roots = folder.write("roots.pem", &authority.pem);
    for (scheme, tunnel) in [
        ("http", "CONNECT localhost"),
        ("socks5h", "socks5 localhost"),
        ("socks5", "socks5 an address"),
    ] {
        let telegram = Telegram::start(Some(&authority));
        let proxy = Proxy::start(telegram.listener.address);
        let bot = Bot::start(
            Service::Telegram(telegram),
            &[
                // Only the proxy knows the way: the port in this address is its own.
                (
                    "TELEGRAM_API_URL",
                    &format!("https://localhost:{}", proxy.listener.address.port()),
                ),
                ("TELEGRAM_PROXY", &format!("{scheme}://{}", proxy.listener.address)),
                ("SSL_CERT_FILE", roots.to_str().unwrap()),
            ],
        );
        bot.service.send_file(OWNER, Some("note"), b"proxied");
        bot.expect("note");
        assert_eq!(
            (bot.read("note").as_str(), proxy.tunnels.lock().unwrap()[0].as_str()),
            ("proxied", tunnel)
        );
    }
}

#[test]
fn a_yes_does_not_count_for_a_question_that_is_still_unsent() {
    let bot = start();
    let doomed = bot.write("doomed/file", "");
    for (early, answer, outcome) in [("y", "n", "Denied"), ("/approve", "y", "gone-42")] {
        let sends = bot.calls("sendMessage").len();
        bot.service.fail("sendMessage", &[Fault::Throttle(5)]);
        bot.say("!rm -rf ~/doomed; echo gone-$((6*7))");
        wait_until("the throttled question", || bot.calls("sendMessage").len() > sends);
        // In flight it counts as sent, and nothing shows when the refusal has been read.
        std::thread::sleep(Duration::from_secs(1));
        bot.say(early);
        bot.expect_button("Approve");
        bot.expect("did not count");
        assert!(doomed.exists());
        bot.ask(answer, outcome);
    }
    assert!(!doomed.exists());
}

#[test]
fn a_no_counts_even_for_a_question_that_is_still_unsent() {
    let bot = start();
    bot.service.fail("sendMessage", &[Fault::Throttle(3)]);
    bot.say("!rm -rf ~/doomed");
    wait_until("the throttled question", || !bot.calls("sendMessage").is_empty());
    bot.ask("n", "Denied");
}

#[test]
fn text_overtakes_a_slow_file() {
    let bot = start();
    // Large enough that the stalled upload outlasts the test.
    bot.write("big", vec![0; 4 << 20]);
    bot.service.fail("sendDocument", &[Fault::Silence]);
    bot.say("/get big");
    wait_until("the upload", || !bot.calls("sendDocument").is_empty());
    bot.say("!echo first-$((1))");
    bot.say("!echo second-$((2))");
    bot.expect("first-1");
    bot.expect("second-2");
    assert_eq!(bot.calls("sendDocument").len(), 1);
}

#[test]
fn server_errors_get_more_attempts_than_lost_answers() {
    let bot = start();
    bot.service.fail("sendMessage", &[Fault::ServerError; 4]);
    bot.ask("/id", "telegram:");
}

#[test]
fn a_handshake_that_is_cut_costs_a_reply_no_attempt() {
    let (authority, folder) = (Authority::generate(), Sandbox::new(&[]));
    let roots = folder.write("roots.pem", &authority.pem);
    let bot = Bot::start(
        Service::Telegram(Telegram::start(Some(&authority))),
        &[("SSL_CERT_FILE", roots.to_str().unwrap())],
    );
    bot.say(&format!("!{WAIT_FOR_GO}; echo $((6*7))nd"));
    bot.expect_button("Stop");
    // The long poll keeps its connection, so the channel still counts as working.
    bot.telegram().state().connections_to_cut = 4;
    bot.service.fail("sendMessage", &[Fault::HangUp; 2]);
    bot.write("go", "");
    bot.expect("42nd");
    assert_eq!(bot.telegram().state().connections_to_cut, 0);
}
