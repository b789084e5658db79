//! NapCat's logouts, silence and timeouts.

use std::time::Duration;

use serde_json::json;

use super::bot::{Bot, Service, WAIT_FOR_GO};
use crate::fake::chat::Fault;
use crate::fake::http::{Listener, Response};
use crate::fake::napcat::{self, NapCat, SELF_ID, TOKEN};
use crate::support::{assert_contains, assert_lacks, wait_until};

fn start_with_heartbeat(interval: Option<Duration>) -> Bot {
    let napcat = NapCat::start(None);
    napcat.state().heartbeat = interval;
    Bot::start(Service::Qq(napcat), &[])
}

#[test]
fn a_logout_is_reported_once_and_replies_wait_for_the_login() {
    let bot = start_with_heartbeat(Some(Duration::from_millis(100)));
    bot.say(&format!("!{WAIT_FOR_GO}; echo $((6*7))nd; touch done"));
    bot.napcat().state().is_logged_out = true;
    bot.await_problem("QQ is logged out");
    bot.write("go", "");
    wait_until("the command", || bot.home.join("done").exists());
    assert_contains(&bot.run(&["doctor"], "").stdout, "QQ is logged out");
    bot.napcat().state().is_logged_out = false;
    bot.expect("42nd");
    assert_eq!(bot.log().matches("QQ is logged out").count(), 1);
}

#[test]
fn without_heartbeats_a_logout_is_learnt_from_the_notice_or_by_asking() {
    let mut bot = start_with_heartbeat(None);
    bot.napcat().state().is_logged_out = true;
    bot.napcat()
        .push(napcat::event("notice", json!({"notice_type": "bot_offline", "user_id": SELF_ID})));
    bot.await_problem("QQ is logged out");
    bot.daemon.restart();
    bot.await_problem("QQ is logged out");
    bot.napcat().state().is_logged_out = false;
    bot.catch_up();
    assert_eq!(bot.calls("get_status").len(), 2);
}

#[test]
fn a_silent_socket_is_replaced_and_its_reply_sent_again() {
    let bot = start_with_heartbeat(Some(Duration::from_millis(100)));
    // Silence is measured in heartbeats once one has come.
    bot.ask("!sleep 0.5; echo $((6*7))", "42");
    bot.service.fail("send_private_msg", &[Fault::Silence]);
    bot.ask("/id", "qq:");
    assert_contains(&bot.log(), "went silent");
    assert_eq!(bot.napcat().state().connections, 2);
}

#[test]
fn a_send_that_timed_out_is_not_repeated() {
    let bot = start_with_heartbeat(None);
    bot.service
        .fail("send_private_msg", &[Fault::Reject(1200, "Timeout: NTEvent serviceAndMethod")]);
    bot.say("/id");
    assert!(bot.catch_up().is_empty());
    assert_contains(&bot.log(), "not confirmed");
    bot.service.fail("upload_private_file", &[Fault::Reject(1200, "Timeout: NTEvent")]);
    bot.ask("!seq 9000", "may still arrive");
    assert_eq!(bot.calls("upload_private_file").len(), 1);
}

#[test]
fn a_message_that_qq_keeps_refusing_is_owned_up_to() {
    let bot = start_with_heartbeat(None);
    bot.service.fail("send_private_msg", &[Fault::ServerError; 3]);
    bot.ask("/id", "could not be delivered: 1");
}

#[test]
fn the_daemon_waits_for_napcat_to_come_up() {
    let napcat = NapCat::start(None);
    napcat.state().is_down = true;
    let bot = Bot::launch(Service::Qq(napcat), &[]);
    bot.await_problem("no connection to NapCat");
    bot.napcat().state().is_down = false;
    bot.await_ready();
    bot.catch_up();
}

#[test]
fn an_oversized_event_costs_only_the_connection() {
    let bot = start_with_heartbeat(None);
    bot.say(&"x".repeat(3_000_000));
    wait_until("a new connection", || bot.calls("get_status").len() == 2);
    bot.catch_up();
}

#[test]
fn a_token_in_the_url_moves_to_a_header() {
    let napcat = NapCat::start(None);
    let url = format!("{}/?access_token={TOKEN}", napcat.url);
    let settings =
        [("NAPCAT_WS_URL", url.as_str()), ("NAPCAT_ACCESS_TOKEN", ""), ("BUTLER_LOG", "trace")];
    let bot = Bot::start(Service::Qq(napcat), &settings);
    bot.catch_up();
    assert_lacks(&bot.log(), TOKEN);
}

#[test]
fn a_wrong_address_names_its_fault() {
    let refusing = Listener::http(|_| Response::new(401, &[], b""));
    let silent =
        Listener::start(|mut stream| drop(std::io::copy(&mut stream, &mut std::io::sink())));
    for (url, problem) in [
        (format!("ws://{}", refusing.address), "rejects the token"),
        (format!("ws://{}/api", refusing.address), "no messages on /api"),
        (format!("ws://{}", silent.address), "no answer to the handshake"),
    ] {
        Bot::launch(Service::qq(), &[("NAPCAT_WS_URL", &url)]).await_problem(problem);
    }
}
