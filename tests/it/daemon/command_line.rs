use serde_json::Value;

use crate::support::{Daemon, Sandbox, Terminal, assert_contains};
use crate::terminal::UNTIL_GO;

#[test]
fn every_subcommand_has_help_and_mistakes_exit_with_2() {
    let sandbox = Sandbox::new(&[]);
    let overview = sandbox.run(&["--help"], "").stdout;
    for name in ["serve", "chat", "send", "check", "pair", "unpair", "attach"] {
        assert_contains(&overview, &format!("\n  {name} "));
        assert_contains(
            &sandbox.run(&[name, "--help"], "").stdout,
            &format!("Usage: butler {name}"),
        );
    }
    for arguments in [&["nope"][..], &["serve", "--nope"], &["serve", "extra"], &["send", "--user"]]
    {
        assert_eq!(sandbox.run(arguments, "").code, Some(2));
    }
    assert_contains(&sandbox.run(&["send", "!ls"], "").stderr, "no daemon is running");
    assert_contains(&sandbox.run(&["attach"], "").stderr, "no session yet");
}

#[test]
fn send_prints_the_reply_as_text_or_json() {
    let daemon = Daemon::start(&[("BUTLER_ALLOWED_USERS", "li")]);
    assert_eq!(daemon.run(&["send", "!echo '$a \"b\"'"], "").stdout, "$a \"b\"\n");
    let reply: Value =
        serde_json::from_str(&daemon.run(&["send", "--user", "li", "--json", "!false"], "").stdout)
            .unwrap();
    assert_eq!((&reply["exit_code"], &reply["session_id"]), (&1.into(), &"butler_li_1".into()));
}

#[test]
fn chat_runs_its_own_daemon_and_waits_for_late_results() {
    let sandbox = Sandbox::new(&[]);
    let chat =
        sandbox.run(&["chat"], "!kept=yes\nhello\n!echo a \\\nb\n!sleep 4; echo late-$((6*7))\n");
    assert_eq!(chat.code, Some(0), "{chat:?}");
    for expected in ["ANTHROPIC_API_KEY", "a b\n", "Still running", "late-42"] {
        assert_contains(&chat.stdout, expected);
    }
    let daemon = Daemon::start_in(sandbox);
    assert_eq!(daemon.run(&["chat"], "!echo $kept\r\n").stdout, "yes\n");
}

#[test]
fn chat_on_a_terminal_hears_a_result_from_the_next_daemon() {
    let mut daemon = Daemon::start(&[]);
    let command = format!("!{UNTIL_GO}; echo late-$((6*7))");
    let terminal = Terminal::open(&daemon, "chat");
    terminal.answer(">", &[&command, "Enter"]);
    terminal.shows("Still running");
    daemon.restart();
    daemon.write("go", "");
    Terminal::of(&daemon).shows("late-42");
}

#[test]
fn pairings_are_made_once_stored_and_revoked_at_once() {
    let mut daemon = Daemon::start(&[("BUTLER_ALLOWED_USERS", "owner")]);
    let [replaced, line] = [(); 2].map(|()| daemon.run(&["pair"], "").stdout);
    assert_eq!(daemon.say(&replaced).mode, "unauthorized");
    assert_contains(&daemon.say(&line.to_lowercase()).reply, "Paired");
    assert_eq!(daemon.say_as("second", &line).mode, "unauthorized");
    daemon.restart();
    assert_eq!(daemon.run(&["unpair"], "").stdout, "user\n");

    daemon.begin(&format!("!{}; touch first", crate::terminal::UNTIL_GO));
    daemon.begin("!touch queued");
    assert_eq!(daemon.run(&["unpair", "user"], "").stdout, "Unpaired user.\n");
    assert_eq!(daemon.say("!true").mode, "unauthorized");
    daemon.write("go", "");
    daemon.say(&daemon.run(&["pair"], "").stdout);
    assert_eq!(daemon.say("!ls -1").output(), "first\ngo\n");
    assert_contains(&daemon.run(&["unpair", "nobody"], "").stderr, "not paired");
}
