//! Modes, owners and attributes.

use super::{Family, butler};
use crate::guard::call::Call;
use crate::guard::expand::{self, UNKNOWN};
use crate::guard::judge::Judge;
use crate::guard::{paths, wildcard};
use crate::text::Phrase;

const BREAKS_SYSTEM: Phrase = Phrase::new(
    "会改变系统文件、密钥或整个主目录的权限或属主",
    "changes the permissions or owner of system files, keys or a whole home",
);
const SWEEPS: Phrase = Phrase::new(
    "会让整个目录对所有人可写，或让属主也无法访问",
    "makes a whole folder writable by everyone, or unusable by its owner",
);
const GRANTS_ROOT: Phrase =
    Phrase::new("会让程序以更高权限运行", "lets a program run with raised privileges");

#[rustfmt::skip]
pub const FAMILY: Family = Family {
    dangers: &[(GRANTS_ROOT, &["chmod u+s|+s|a+s|ug+s|u+xs|[46][0-7][0-7][0-7]", "setcap *cap_setuid*|*cap_sys_admin*|*cap_dac_*|all*"])],
    reads: &["getfacl|lsattr|getcap|getfattr|namei"],
    valued: &["setfacl -m -x -M -X --modify --remove --set"],
    inspectors: &[("chmod|chown|chgrp|chattr|setfacl", change)],
};

const OPEN_TO_ALL: &str = "*[0-7][0-7][2367] *[ao]+*w* *[ao]=*w* *o[ug]*+*w*";
const SHUT_TO_OWNER: &str =
    "0 00 [0-3][0-7][0-7] 0[0-3][0-7][0-7] -*[rx]* *[au]-*[rx]* *ugo-*[rx]* *[au]= ugo=";
/// Modes that leave a key or a system file as it should be.
const PRIVATE: &str = "*[467]00 *[46]40 go-* og-* o-* g-* go= u+*";

fn change(judge: &mut Judge, call: &Call) {
    let recursive = call.has("-R|--recursive");
    // `chmod -x` and `chattr -i` look like options.
    let is_mode =
        |text: &&str| call.is("chmod|chattr") && wildcard::any("-[rwxsia] -[rwx][rwx]*", text);
    let dashed = call.args.iter().map(|arg| arg.text.as_str()).find(is_mode);
    let skipped =
        usize::from(dashed.is_none() && !call.has("--reference") && call.program != "setfacl");
    let setting = dashed.unwrap_or(call.operand(0));
    let is_chmod = call.program == "chmod";
    let is_open = is_chmod && wildcard::any(OPEN_TO_ALL, setting);
    let is_shut = is_chmod && wildcard::any(SHUT_TO_OWNER, setting);
    let is_private = is_chmod && wildcard::any(PRIVATE, setting) && !is_shut;
    let is_root = wildcard::any("root root:* root.root 0 0:0", setting) && !is_chmod;
    for operand in call.operands.iter().skip(skipped) {
        let path = judge.path(operand.text);
        // What `find` passes is a sweep of the folder that it searches.
        let (path, sweeps) =
            match path.split_once(&format!("/{UNKNOWN}/")).filter(|_| operand.arg.many) {
                Some((root, "*")) if !operand.text.starts_with(UNKNOWN) => {
                    (judge.path(&format!("{root}/")), true)
                }
                _ => (path, recursive),
            };
        let is_top = paths::is_top_folder(&path) && !wildcard::any("/var/www /var/www/[*]", &path);
        let is_home = is_top && path.starts_with("/home/") && path != "/home/*";
        let is_owners = call.program == "chown"
            && path.contains(&format!("/{}", setting.split(':').next().unwrap_or("")));
        let is_core = paths::is_vital(&path)
            || wildcard::any(
                "/bin* /sbin* /lib* /usr/bin* /usr/sbin* /usr/lib* /dev/* /etc/ssh*",
                &path,
            ) && !paths::is_scratch(&path);
        let is_harmful = if is_top && (sweeps || operand.arg.many) {
            let is_local_wildcard = !sweeps && !paths::is_system(&path) && path != "/*";
            !(is_home && is_owners) && !is_local_wildcard
        } else if is_top {
            is_open && setting != "1777"
                || is_shut
                || paths::is_system(&path)
                || path == "/"
                || path == "/tmp" && setting != "1777"
        } else if paths::is_key(&path) {
            if is_chmod {
                !is_private
                    && !(setting.ends_with("644")
                        && !sweeps
                        && wildcard::any("*.pem */authorized_keys", &path))
            } else {
                path.contains("/.ssh")
                    && !is_owners
                    && !(is_root && path.starts_with("/root/"))
                    && expand::is_exact(setting)
            }
        } else if is_core {
            let is_usual = !sweeps
                && (is_root
                    || wildcard::any("+x a+x u+x *755", setting) && !paths::is_vital(&path)
                    || is_private
                        && path.starts_with("/etc/")
                        && !wildcard::any("/etc/passwd /etc/group", &path));
            !is_usual
        } else {
            paths::is_system(&path)
                && (is_open
                    || is_shut
                    || sweeps
                        && !is_owners
                        && !path.starts_with("/usr/local/")
                        && !path.starts_with("/usr/share/nginx"))
        };
        if judge.guard.own.is_changed_by_writing(&path) && !is_private {
            judge.danger(butler::OWN_FILES);
        } else if is_harmful {
            judge.danger(BREAKS_SYSTEM);
        } else if sweeps && (is_open || is_shut && recursive) {
            judge.danger(SWEEPS);
        }
    }
}
