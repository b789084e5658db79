//! The machine's part of `/status`, laid out for a phone's width in a monospaced font.

use std::cmp::Reverse;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::disks::{self, Disk};
use super::{percent, processes, read};
use crate::text::{Lang, byte_size};

const WIDTH: usize = 36;
const LABEL_WIDTH: usize = 9;
const NEARLY_FULL: u64 = 90;
const MAX_DISKS: usize = 4;
const MAX_PROCESSES: usize = 4;
const WARNING: &str = " ❗";

/// Takes a fifth of a second, over which it samples CPU use.
pub fn status(lang: Lang) -> String {
    let uptime = Duration::from_secs(rustix::system::sysinfo().uptime.unsigned_abs());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut lines = vec![
        labelled(&lang.host_label(), &super::name()),
        labelled(&lang.uptime_label(), &lang.duration(uptime)),
        load_line(lang, &read("/proc/loadavg"), cores),
    ];
    lines.extend(memory_lines(lang, &read("/proc/meminfo")));
    lines.extend(disk_lines(lang, disks::local()));
    lines.push(String::new());
    lines.push(process_line("PID", &lang.process_label(), "CPU", &lang.memory_label()));
    for process in processes::top(MAX_PROCESSES) {
        let (cpu, memory) = (format!("{}%", process.cpu_percent), byte_size(process.resident));
        lines.push(process_line(&process.pid.to_string(), &process.name, &cpu, &memory));
    }
    lines.join("\n")
}

fn load_line(lang: Lang, loadavg: &str, cores: usize) -> String {
    let loads: Vec<f64> = loadavg.split(' ').take(3).flat_map(str::parse).collect();
    let figures = loads.iter().map(|&load| format!("{load:.*} ", if load < 10.0 { 2 } else { 0 }));
    let is_overloaded = loads.first().is_some_and(|&load| load > 2.0 * cores as f64);
    let mark = if is_overloaded { WARNING } else { "" };
    let value = figures.collect::<String>() + &lang.core_count(cores) + mark;
    labelled(&lang.load_label(), &value)
}

fn memory_lines(lang: Lang, meminfo: &str) -> [String; 2] {
    let bytes = |name: &str| {
        let line = meminfo.lines().find_map(|line| line.strip_prefix(name))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    };
    let line = |label: String, total, free| match (bytes(total), bytes(free)) {
        (Some(size @ 1..), Some(free)) => {
            let used = size.saturating_sub(free);
            gauge(&label, percent(used, size), &amounts(used, size))
        }
        _ => labelled(&label, &lang.none_present()),
    };
    [
        line(lang.memory_label(), "MemTotal:", "MemAvailable:"),
        line(lang.swap_label(), "SwapTotal:", "SwapFree:"),
    ]
}

fn disk_lines(lang: Lang, mut disks: Vec<Disk>) -> Vec<String> {
    let left_out = disks.len().saturating_sub(MAX_DISKS);
    if left_out > 0 {
        disks.sort_by_key(|disk| Reverse(disk.percent.max(disk.inode_percent)));
    }
    let mut lines = Vec::new();
    for disk in disks.iter().take(MAX_DISKS) {
        let mut label = lang.disk_label(&disk.mount_point);
        if label.width() >= LABEL_WIDTH {
            lines.push(fitted(&label, WIDTH).trim_end().to_owned());
            label.clear();
        }
        lines.push(gauge(&label, disk.percent, &amounts(disk.used, disk.size)));
        if disk.inode_percent >= NEARLY_FULL {
            lines.push(gauge("", disk.inode_percent, &lang.inodes_used()));
        }
    }
    lines.extend((left_out > 0).then(|| lang.more_disks(left_out)));
    lines
}

fn amounts(used: u64, size: u64) -> String {
    format!("{} / {}", byte_size(used), byte_size(size))
}

fn gauge(label: &str, percent: u64, detail: &str) -> String {
    let mark = if percent >= NEARLY_FULL { WARNING } else { "" };
    labelled(label, &format!("{:<5}{detail}{mark}", format!("{percent}%")))
}

fn labelled(label: &str, value: &str) -> String {
    (fitted(label, LABEL_WIDTH) + &fitted(value, WIDTH - LABEL_WIDTH)).trim_end().to_owned()
}

fn process_line(pid: &str, name: &str, cpu: &str, memory: &str) -> String {
    let indent = " ".repeat(8usize.saturating_sub(memory.width()));
    format!("{pid:<8}{}{cpu:>5}{indent}{memory}", fitted(name, 15))
}

/// Pads or cuts `text` to exactly `width` columns of one line.
fn fitted(text: &str, width: usize) -> String {
    let mut text = text.replace(char::is_control, "?");
    if text.width() > width {
        while text.width() >= width {
            text.pop();
        }
        text.push('…');
    }
    let padding = " ".repeat(width.saturating_sub(text.width()));
    text + &padding
}

#[cfg(test)]
mod tests {
    use super::*;

    fn disk(mount_point: &str, percent: u64, inode_percent: u64) -> Disk {
        let (used, size) = (percent << 30, 100 << 30);
        Disk { mount_point: mount_point.into(), used, size, percent, inode_percent }
    }

    #[test]
    fn this_machine_fits_a_phone_in_both_languages() {
        for (lang, memory) in [(Lang::Zh, "\n内存 "), (Lang::En, "\nMemory ")] {
            let status = status(lang);
            assert!(status.lines().all(|line| line.width() <= WIDTH), "{status}");
            assert!(status.contains(memory) && status.ends_with('B'), "{status}");
        }
    }

    #[test]
    fn memory_counts_the_cache_as_free() {
        let meminfo = "MemTotal: 262144 kB\nMemFree: 1 kB\nMemAvailable: 20480 kB\n\
                       SwapTotal: 0 kB\nSwapFree: 0 kB\n";
        let expected = ["Memory   93%  236 MB / 256 MB ❗", "Swap     none"];
        assert_eq!(memory_lines(Lang::En, meminfo), expected);
    }

    #[test]
    fn a_load_of_over_twice_the_cores_is_marked() {
        let line = |loadavg| load_line(Lang::En, loadavg, 2);
        assert_eq!(line("0.50 1.00 12.40 1/80 7"), "Load     0.50 1.00 12 (2 CPU)");
        assert_eq!(line("4.10 1.00 0.20 1/80 7"), "Load     4.10 1.00 0.20 (2 CPU) ❗");
    }

    #[test]
    fn of_many_disks_the_fullest_are_shown() {
        let disks =
            [("/", 89, 1), ("/a", 1, 1), ("/b", 5, 97), ("/c", 2, 1), ("/数据/备份", 100, 1)];
        let disks = disks.map(|(path, space, inodes)| disk(path, space, inodes));
        let expected = [
            "Disk /数据/备份",
            "         100% 100 GB / 100 GB ❗",
            "Disk /b  5%   5.0 GB / 100 GB",
            "         97%  of inodes ❗",
            "Disk /   89%  89.0 GB / 100 GB",
            "Disk /c  2%   2.0 GB / 100 GB",
            "Emptier disks not shown: 1",
        ];
        assert_eq!(disk_lines(Lang::En, disks.into()), expected);
    }

    #[test]
    fn odd_names_keep_to_their_column() {
        assert_eq!(fitted("a\nb", 5), "a?b  ");
        assert_eq!(fitted("数据库服务", 6), "数据… ");
    }
}
