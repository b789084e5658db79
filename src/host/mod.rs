//! Facts about this machine, from the kernel and `/etc`. Nothing here starts a process.

mod disks;
mod processes;
mod status;

use std::fs;
use std::path::Path;

pub use self::status::status;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Such as `Debian GNU/Linux 12 (bookworm), x86_64`.
pub fn os() -> String {
    let release = read("/etc/os-release");
    let pretty = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let system = pretty.map_or("Linux", |name| name.trim_matches(['"', '\'']));
    format!("{system}, {}", rustix::system::uname().machine().to_string_lossy())
}

/// The account that Butler runs as: its name, or its number if `/etc/passwd` has none.
pub fn user() -> String {
    let uid = rustix::process::geteuid().as_raw().to_string();
    let accounts = read("/etc/passwd");
    let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid));
    account.and_then(|line| line.split(':').next()).unwrap_or(&uid).to_owned()
}

/// Changes when the machine reboots, and only then.
pub fn boot_id() -> String {
    read("/proc/sys/kernel/random/boot_id").trim().to_owned()
}

/// Empty if the file cannot be read: containers hide parts of `/proc`, and processes end.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Rounded up, as `df` does.
fn percent(part: u64, whole: u64) -> u64 {
    (u128::from(part) * 100).div_ceil(whole.max(1).into()) as u64
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    pub fn output_of(script: &str) -> String {
        let output = Command::new("sh").args(["-c", script]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    #[test]
    fn the_facts_agree_with_the_usual_tools() {
        assert_eq!(name(), output_of("uname -n"));
        assert_eq!(user(), output_of("id -un"));
        assert_eq!(os(), output_of(". /etc/os-release; echo \"$PRETTY_NAME, $(uname -m)\""));
        assert_eq!(boot_id().len(), 36);
    }
}
