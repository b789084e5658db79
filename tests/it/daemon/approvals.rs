//! The only dangerous command that is ever approved deletes a folder that the test made.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Daemon, Reply, assert_contains, assert_lacks, wait_until};
use crate::terminal::UNTIL_GO;

#[track_caller]
fn hold(daemon: &Daemon) -> (Reply, PathBuf) {
    let file = daemon.write("doomed/file", "x");
    let held = daemon.say("!rm -rf doomed");
    assert_eq!(held.mode, "pending_approval");
    assert!(file.exists());
    (held, file)
}

#[test]
fn the_question_shows_what_is_at_stake() {
    let daemon = Daemon::start(&[]);
    (0..1204).for_each(|number| drop(daemon.write(&format!("site/old/{number}"), [0; 1024])));
    daemon.say("/rename web");
    daemon.say("!cd site");
    let held = daemon.say("!rm -rf old # \u{202e}\u{1b}x");
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for expected in [
        "rm -rf old # <U+202E><U+001B>x",
        &format!("Host: {host}"),
        "Session: web",
        "/home/site\n",
        "Why: ",
        "1,204 files, 1.2 MB",
    ] {
        assert_contains(&held.reply, expected);
    }
    assert!(held.approval_id.is_some() && !held.running);
}

#[test]
fn the_stakes_are_never_understated() {
    let daemon = Daemon::start(&[]);
    for name in ["data/a", "data/b", "kept/c", "deep/data/d"] {
        daemon.write(name, "x");
    }
    daemon.say("!mkdir -p deep/down far/down; ln -s deep/down link; ln -s far/down astray");
    for (command, stakes) in [
        ("!rm -rf kept; rm -rf data", Some("3 files, 3 B")),
        ("!mv data old && rm -rf old", None),
        ("!mv data kept && rm -rf kept", Some("at least 1 file, 1 B")),
        ("!rm -rf link/../data", Some("1 file, 1 B")),
        ("!cd link && rm -rf ../data", Some("1 file, 1 B")),
        ("!cd astray", None),
        ("!cd .. && rm -rf data", None),
    ] {
        let reply = daemon.say(command).reply;
        let shown = reply.lines().find_map(|line| line.strip_prefix("At stake: "));
        assert_eq!(shown, stakes, "{command}");
        daemon.say("/deny");
    }
}

#[test]
fn a_folder_is_shown_by_its_own_name_even_once_deleted() {
    let daemon = Daemon::start(&[]);
    for (step, folder) in [("cd gone; rmdir ../gone", "gone"), ("cd ~/*'(deleted)'", "b (deleted)")]
    {
        daemon.say(&format!("!mkdir -p ~/'{folder}'; {step}"));
        assert_contains(&daemon.say("!rm -rf x").reply, &format!("/home/{folder}\n"));
        daemon.say("/deny");
    }
}

#[test]
fn every_way_to_answer_works_once() {
    let daemon = Daemon::start(&[]);
    for (answer, runs) in [
        ("y", true),
        ("YES", true),
        ("确认", true),
        ("同意", true),
        ("同意。", true),
        ("Ｙ", true),
        ("No.", false),
        ("/approve", true),
        ("N", false),
        ("no", false),
        ("取消", false),
        ("/deny", false),
        ("/stop", false),
    ] {
        let (_, file) = hold(&daemon);
        assert_eq!(daemon.say(answer).exit_code, runs.then_some(0), "{answer}");
        assert_eq!(file.exists(), !runs, "{answer}");
        assert_contains(&daemon.say("/approve").reply, "Nothing is waiting");
    }
}

#[test]
fn the_api_answers_only_the_approval_that_it_names() {
    let daemon = Daemon::start(&[]);
    let (old, _) = hold(&daemon);
    assert_eq!(daemon.post("/api/approval?user_id=user&approved=false", &json!({})).0, 200);
    let (held, file) = hold(&daemon);
    let answer = |user: &str, id: &Option<String>| {
        daemon.post("/api/approval", &json!({"user_id": user, "approved": true, "approval_id": id}))
    };
    assert_eq!(answer("user", &old.approval_id).0, 404);
    assert_eq!(answer("other", &held.approval_id).0, 404);
    assert_eq!(daemon.post("/api/approval", &json!({"user_id": "user"})).0, 400);
    assert!(file.exists());
    assert_eq!(answer("user", &held.approval_id).1["exit_code"], 0);
    assert!(!file.exists());
}

#[test]
fn looking_leaves_it_pending_and_anything_else_withdraws_it() {
    let daemon = Daemon::start(&[]);
    let (_, file) = hold(&daemon);
    for look in ["/status", "/screen", "/list", "/help", "/output", "/history"] {
        assert_lacks(&daemon.say(look).reply, "withdrawn");
    }
    let other = daemon.say("!echo instead");
    assert_eq!(other.reply, "Approval withdrawn, not run: rm -rf doomed\ninstead\n");
    assert_eq!(daemon.say("y").mode, "llm_error");
    assert!(file.exists());
}

#[test]
fn an_approval_expires() {
    let daemon = Daemon::start(&[("BUTLER_APPROVAL_TIMEOUT", "1")]);
    let (_, file) = hold(&daemon);
    daemon.later_reply("expired");
    assert_contains(&daemon.say("/approve").reply, "Nothing is waiting");
    assert!(file.exists());
}

#[test]
fn an_approval_does_not_outlive_the_daemon() {
    let mut daemon = Daemon::start(&[]);
    let (_, file) = hold(&daemon);
    daemon.restart();
    assert_contains(&daemon.say("/approve").reply, "Nothing is waiting");
    assert!(file.exists());
}

#[test]
fn a_denial_drops_the_queue_and_a_second_hold_waits_its_turn() {
    let daemon = Daemon::start(&[]);
    let files = [daemon.write("one/file", ""), daemon.write("two/file", "")];
    for message in [
        &format!("!{UNTIL_GO}"),
        "!rm -rf one",
        "!touch after",
        "/new",
        "!until [ -e go2 ]; do sleep 0.05; done",
        "!rm -rf two",
    ] {
        daemon.begin(message);
    }
    daemon.write("go", "");
    assert_contains(&daemon.later_reply("Run this command?").reply, "Send /approve");
    daemon.write("go2", "");
    wait_until("both to be held", || {
        daemon.say("/list").reply.matches("waiting for approval").count() == 2
    });
    assert_contains(&daemon.say("y").reply, "another session");
    assert_contains(&daemon.say("/deny").reply, "• !touch after");
    assert_contains(&daemon.later_reply("Run this command?").reply, "rm -rf two");
    daemon.say("y");
    assert_eq!(files.map(|file| file.exists()), [true, false]);
    assert!(!daemon.home.join("after").exists());
}

#[test]
fn an_approval_covers_only_the_prompt_that_it_was_asked_at() {
    let daemon = Daemon::start(&[]);
    let elsewhere = daemon.write("other/doomed/file", "");
    hold(&daemon);
    daemon.tmux(&["send-keys", "-t", "=butler_user_1:", "cd other; touch moved", "Enter"]);
    wait_until("the person's cd", || daemon.home.join("other/moved").exists());
    assert_contains(&daemon.say("y").reply, "was not run");
    assert!(elsewhere.exists());
}

#[test]
fn the_guard_can_be_turned_off() {
    let daemon = Daemon::start(&[("BUTLER_GUARDRAIL_ENABLED", "false")]);
    let file = daemon.write("doomed/file", "");
    assert_eq!(daemon.say("!rm -rf doomed").mode, "raw");
    assert!(!file.exists());
}
