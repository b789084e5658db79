//! `make demo`: the manual's examples as mock messages, against a scripted model.

#[path = "../it/fake/mod.rs"]
pub mod fake;
#[path = "../it/support/mod.rs"]
pub mod support;

use fake::model::{FakeModel, Seen, Step, run, say};
use support::Daemon;

/// Each message, with the mode that its reply must have.
const SCENES: &[(&str, &[(&str, &str)])] = &[
    ("自然语言 Plain language", &[("查看当前目录", "nl"), ("看下磁盘空间", "nl")]),
    ("原始命令 Raw commands", &[("!ls -la", "raw"), ("!df -h .", "raw")]),
    (
        "会话 Sessions",
        &[
            ("/new", "command"),
            ("/rename dev", "command"),
            ("/list", "command"),
            ("/enter 1", "command"),
            ("/del 2", "command"),
            ("/clear", "command"),
        ],
    ),
    (
        "交互模式 Interactive programs",
        &[("!read -p '你的名字？' name; echo \"你好，$name\"", "interactive"), ("小明", "raw")],
    ),
    ("危险命令 Approval", &[("删掉旧备份", "pending_approval"), ("确认", "nl"), ("!ls", "raw")]),
];

fn main() {
    println!("演示中的模型是预先写好的脚本，不是真正的 LLM；守护进程、tmux 和命令都是真的。");
    println!("The model here is scripted, not a real LLM. The daemon, tmux and the commands are");
    println!("real, and work in a temporary folder.");
    let model = FakeModel::anthropic();
    model.improvise(script);
    let daemon = model.daemon(&[("BUTLER_LANG", "zh")]);
    for name in ["notes.txt", "site/index.html", "backups/2024.sql", "backups/2025.sql"] {
        daemon.write(name, "demo\n");
    }
    for (title, messages) in SCENES {
        println!("\n=== {title} ===");
        messages.iter().for_each(|(message, mode)| play(&daemon, message, mode));
    }
    assert!(!daemon.home.join("backups").exists(), "the approved command ran");
}

fn play(daemon: &Daemon, message: &str, mode: &str) {
    println!("\n用户: {message}");
    let reply = daemon.say(message);
    println!("回复: {}", reply.reply.trim_end().replace('\n', "\n      "));
    assert_eq!(reply.mode, mode);
}

/// Picks a command by keyword, and words its real output.
fn script(seen: &Seen) -> Step {
    let lines: Vec<_> = seen.newest().lines().collect();
    if !seen.follows_a_call() {
        return run(match lines[lines.len() - 1] {
            "查看当前目录" => "ls -p",
            "看下磁盘空间" => "df -h --output=pcent,avail .",
            _ => "rm -rf backups",
        });
    }
    let output = &lines[1..];
    say(&match output.join(" ").split_whitespace().collect::<Vec<_>>()[..] {
        ["Use%", "Avail", used, free] => format!("磁盘使用率 {used}，还剩 {free} 可用空间。"),
        ["(no", "output)"] => "旧备份已删除。".into(),
        ref names => {
            let folders = names.iter().filter(|name| name.ends_with('/')).count();
            format!("当前目录下共有 {} 个文件和 {folders} 个子目录。", names.len() - folders)
        }
    })
}
