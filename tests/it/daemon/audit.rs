use serde_json::json;

use crate::support::{Daemon, assert_contains, assert_lacks};

#[test]
fn the_trail_says_who_ran_what_and_how_it_ended() {
    let daemon = Daemon::start(&[("ANTHROPIC_API_KEY", "key-90b7e1c55d")]);
    daemon.write("doomed/file", "");
    for message in ["!echo key-90b7e1c55d\n(exit 3)", "!rm -rf doomed", "n", "!rm -rf doomed", "y"]
    {
        daemon.say(message);
    }
    let trail = daemon.audit();
    let summary: Vec<_> = trail
        .iter()
        .map(|entry| json!([entry["event"], entry["decision"], entry["exit_code"]]))
        .collect();
    let expected = json!([
        ["started", "allowed", null],
        ["finished", "allowed", 3],
        ["refused", "denied", null],
        ["started", "approved", null],
        ["finished", "approved", 0],
    ]);
    assert_eq!(json!(summary), expected);
    let last = &trail[4];
    let fields = ["user", "channel", "session", "command", "author", "verdict"]
        .map(|field| last[field].as_str().unwrap());
    assert_eq!(fields, ["user", "api", "butler_user_1", "rm -rf doomed", "user", "danger"]);
    assert!(last["duration_ms"].is_u64() && last["time"].is_u64());
    assert_lacks(&json!(trail).to_string(), "90b7e1c55d");
}

#[test]
fn history_shows_only_ones_own_entries() {
    let daemon = Daemon::start(&[]);
    daemon.say_as("other", "!echo theirs");
    for message in ["!echo mine", "!false", "!rm -rf nothing-here", "n"] {
        daemon.say(message);
    }
    let history = daemon.say("/history").reply;
    for expected in ["✓ echo mine", "✗ false · exit 1", "⊘ rm -rf nothing-here · denied"] {
        assert_contains(&history, expected);
    }
    assert_lacks(&history, "theirs");
}
