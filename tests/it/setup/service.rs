//! No test installs a system unit, or reaches the real `systemctl`.

use std::fs;

use super::{HOME_FILE, fake_program};
use crate::support::{Daemon, Finished, Sandbox, assert_contains, assert_lacks};

const UNIT_FILE: &str = ".config/systemd/user/butler.service";
const INSTALL: [&str; 3] = ["service", "install", "--user"];

/// Runs the unit's own command, and on a restart ends only that process.
const SYSTEMCTL: &str = r#"echo "systemctl $*" >> calls
stop() { [ ! -e pid ] || { kill "$(cat pid)"; flock running true; rm pid; }; }
case $2 in
is-active) test -e pid ;;
stop) stop ;;
restart)
    stop
    command=$(sed -n 's/^ExecStart=//p' .config/systemd/user/butler.service)
    exec > log 2>&1
    eval "flock -o running sh -c 'echo \$\$ > pid; exec \"\$@\"' - $command" & ;;
esac"#;

struct FakeSystemd(Sandbox);

impl FakeSystemd {
    fn new(loginctl: &str) -> Self {
        let mut sandbox = Sandbox::new(&[]);
        fake_program(&mut sandbox, "systemctl", SYSTEMCTL);
        fake_program(
            &mut sandbox,
            "loginctl",
            &format!("echo \"loginctl $1\" >> calls; {loginctl}"),
        );
        Self(sandbox)
    }
}

impl Drop for FakeSystemd {
    fn drop(&mut self) {
        let mut systemctl = self.0.program(self.0.home.join("bin/systemctl"));
        systemctl.args(["--user", "stop"]).status().unwrap();
    }
}

#[test]
fn both_printed_units_satisfy_systemd() {
    let sandbox = Sandbox::new(&[]);
    let settings = sandbox.write("100% 我的 设置/butler.env", "ANTHROPIC_API_KEY=sk-hidden");
    for scope in ["--user", "--system"] {
        let arguments = ["service", "install", scope, "--print", "--env-file"];
        let unit =
            sandbox.run(&[&arguments[..], &[settings.to_str().unwrap()]].concat(), "").stdout;
        for line in ["\nKillMode=process\n", "/100%% 我的 设置/butler.env\"\n"] {
            assert_contains(&unit, line);
        }
        assert_eq!(unit.contains("\nUser="), scope == "--system");
        assert_lacks(&unit, "sk-hidden");
        let mut verify = sandbox.program("systemd-analyze");
        verify.env("XDG_RUNTIME_DIR", sandbox.root()).args([scope, "verify"]);
        let verdict =
            Finished::from(verify.arg(sandbox.write("butler.service", unit)).output().unwrap());
        assert_eq!(verdict.code, Some(0), "{verdict:?}");
        assert_lacks(&verdict.stderr, "butler.service");
    }
    assert!(!sandbox.home.join(UNIT_FILE).exists());
}

#[test]
fn a_user_unit_lingers_and_installing_again_keeps_the_shell_and_the_owners_edit() {
    let FakeSystemd(sandbox) = &FakeSystemd::new("");
    sandbox.write(HOME_FILE, "");
    let finished = sandbox.run(&INSTALL, "");
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_contains(&finished.stderr, "BUTLER_STATE_DIR");
    let calls = "systemctl --user daemon-reload\nsystemctl --user enable butler.service\n\
                 systemctl --user restart butler.service\nloginctl enable-linger\n";
    assert_eq!(sandbox.read("calls"), calls);
    sandbox.run(&["send", "!sleep 600 & kept=$((6 * 111))"], "");

    let (unit, first_pid) = (sandbox.read(UNIT_FILE), sandbox.read("pid"));
    sandbox.write(UNIT_FILE, format!("{unit}# mine\n"));
    assert_eq!(sandbox.run(&INSTALL, "").code, Some(0));
    assert_ne!(sandbox.read("pid"), first_pid);
    assert_eq!(sandbox.read(UNIT_FILE), unit);
    assert_contains(&sandbox.read(&format!("{UNIT_FILE}.old")), "# mine");
    assert_contains(&sandbox.run(&["send", "!kill %1 && echo $kept"], "").stdout, "666");
}

#[test]
fn a_refused_linger_fails_with_the_command_to_run() {
    let FakeSystemd(sandbox) = &FakeSystemd::new("echo Access denied >&2; false");
    sandbox.write(HOME_FILE, "");
    let finished = sandbox.run(&INSTALL, "");
    assert_eq!(finished.code, Some(1));
    assert_contains(&finished.stderr, "Access denied");
    assert_contains(&finished.stderr, "sudo loginctl enable-linger");
}

#[test]
fn nothing_is_installed_without_settings_with_an_odd_path_or_beside_a_running_daemon() {
    let mut sandbox = Sandbox::new(&[]);
    fake_program(&mut sandbox, "systemctl", "false");
    assert_contains(&sandbox.run(&INSTALL, "").stderr, "butler init");
    sandbox.write("a$b.env", "");
    let with_odd_path = [&INSTALL[..], &["--env-file", "a$b.env"]].concat();
    assert_contains(&sandbox.run(&with_odd_path, "").stderr, "a unit cannot name");
    sandbox.write(HOME_FILE, "");
    let daemon = Daemon::start_in(sandbox);
    assert_contains(&daemon.run(&INSTALL, "").stderr, "already running");
    assert!(!fs::exists(daemon.home.join(UNIT_FILE)).unwrap());
}
