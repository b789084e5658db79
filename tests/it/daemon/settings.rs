use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Daemon, Sandbox, assert_contains, assert_lacks};

#[track_caller]
fn start_up_error(sandbox: &Sandbox) -> String {
    let failed = sandbox.run(&["serve"], "");
    assert_eq!(failed.code, Some(1));
    failed.stderr
}

#[test]
fn a_file_is_read_as_people_save_it_and_the_environment_wins() {
    let mut sandbox = Sandbox::new(&[("BUTLER_MAX_SESSIONS_PER_USER", "1")]);
    sandbox.env.remove("BUTLER_LANG");
    let lines = [
        "\u{feff}export BUTLER_LANG = en  # 英文",
        "BUTLER_API_TOKEN=\"to$ken#1\"",
        "BUTLER_ALLOWED_USERS=li，王",
        "BUTLER_MAX_SESSIONS_PER_USER=5",
        "BUTLER_LAGN=en",
        "NAPCAT_WS_URL=ws://127.0.0.1:1",
    ];
    sandbox.write(".config/butler/butler.env", lines.join("\r\n"));
    let mut daemon = Daemon::start_in(sandbox);
    daemon.token = "to$ken#1".into();
    assert_contains(&daemon.say_as("王", "/new").reply, "limit of 1 sessions");
    assert_eq!(daemon.say("/id").mode, "unauthorized");
    for warning in ["BUTLER_LAGN", "line 5", "does not list qq", "TELEGRAM_BOT_TOKEN is not set"] {
        assert_contains(&daemon.log(), warning);
    }
}

#[test]
fn the_first_settings_file_is_the_one_that_counts() {
    let sandbox = Sandbox::new(&[]);
    for file in [".config/butler/butler.env", "butler.env", ".env"] {
        sandbox.write(file, "BUTLER_MAX_STEPS=many");
        assert_contains(&start_up_error(&sandbox), &format!("home/{file}, line 1"));
    }
    assert_contains(&sandbox.run(&["serve", "--env-file", "absent.env"], "").stderr, "cannot read");
}

#[test]
fn a_bad_value_stops_start_up_with_its_name_line_and_remedy() {
    let mut sandbox = Sandbox::new(&[]);
    sandbox.env.remove("BUTLER_API_ADDR");
    let both = "BUTLER_ENABLED_CHANNELS=telegram,napcat\nTELEGRAM_BOT_TOKEN=1:hush\nNAPCAT_WS_URL=ws://127.0.0.1:1\n";
    for (text, expected) in [
        ("\nBUTLER_GUARDRAIL_ENABLED=maybe", ".env, line 2): expected true or false"),
        ("BUTLER_ENABLED_CHANNELS=[\"telegram\"]", "TELEGRAM_BOT_TOKEN to be set"),
        ("BUTLER_ENABLED_CHANNELS=wechat", "telegram and qq"),
        (&format!("{both}BUTLER_ALLOWED_USERS=123"), "telegram:123 or qq:123"),
        ("BUTLER_ALLOWED_USERS=telegram:@li", "a number after telegram:"),
        ("BUTLER_API_TOKEN=none\nBUTLER_API_ADDR=0.0.0.0:0", "not a loopback address"),
        ("ANTHROPIC_BASE_URL=api.example.com", "https://"),
        ("ANTHROPIC_API_KEY=hush hush", "without spaces"),
        ("ANTHROPIC_API_KEY='hush", "closing quote"),
        ("hush", "line 1: expected NAME=value"),
    ] {
        sandbox.write(".env", text);
        let error = start_up_error(&sandbox);
        assert_contains(&error, expected);
        assert_lacks(&error, "hush");
    }
}

#[test]
fn a_missing_or_old_tmux_or_bash_says_what_to_install() {
    let sandbox = Sandbox::new(&[]);
    let fake = |name: &str, version: &str| {
        let path = sandbox.write(&format!("bin/{name}"), "");
        fs::remove_file(&path).unwrap();
        // Linked, not written: a file that a parallel test's child still holds open cannot be run.
        symlink(format!("{}/tests/fixtures/print-version.sh", env!("CARGO_MANIFEST_DIR")), &path)
            .unwrap();
        sandbox.write(&format!("bin/{name}.version"), version);
    };
    let path = sandbox.home.join("bin").to_str().unwrap().to_owned();
    let error = |sandbox: &Sandbox| {
        String::from_utf8(sandbox.butler(&["serve"]).env("PATH", &path).output().unwrap().stderr)
            .unwrap()
    };
    assert_contains(&error(&sandbox), "Install tmux 3.2 or later");
    fake("tmux", "tmux 2.9a");
    assert_contains(&error(&sandbox), "tmux 2.9 is too old");
    sandbox.write("bin/tmux.version", "tmux next-3.6");
    fake("bash", "GNU bash, version 4.4.20(1)-release");
    assert_contains(&error(&sandbox), "bash 4.4 is too old. Install bash 5.1");
}

#[test]
fn one_private_state_folder_has_one_daemon() {
    let daemon = Daemon::start(&[]);
    assert_contains(&start_up_error(&daemon), "already running");
    let mode =
        |name: &str| daemon.state.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("api-token")), (0o700, 0o600));
    assert_eq!(daemon.say("!echo undisturbed").output(), "undisturbed\n");
    assert_contains(
        &start_up_error(&Sandbox::new(&[("BUTLER_API_ADDR", &daemon.address)])),
        "BUTLER_API_ADDR",
    );
}

#[test]
fn the_example_file_is_current_and_starts_a_daemon() {
    let sandbox = Sandbox::new(&[]);
    let example = sandbox.run(&["init", "--example"], "").stdout;
    assert_eq!(example, include_str!("../../../butler.env.example"));
    let uncommented = example.lines().filter_map(|line| line.strip_prefix('#'));
    let defaults: Vec<_> = uncommented
        .filter(|line| line.starts_with(char::is_uppercase) && !line.contains("CHANNELS"))
        .collect();
    sandbox.write(".env", defaults.join("\n"));
    let daemon = Daemon::start_in(sandbox);
    assert_eq!(daemon.say("!echo ok").output(), "ok\n");
    assert_lacks(&daemon.log(), "is not a setting");
}
