//! The labels of `/status`.

sentences! {
    host_label() { "主机", "Host" }
    uptime_label() { "已运行", "Uptime" }
    load_label() { "负载", "Load" }
    core_count(cores: usize) { "({cores} 核)", "({cores} CPU)" }
    memory_label() { "内存", "Memory" }
    swap_label() { "交换区", "Swap" }
    none_present() { "无", "none" }
    disk_label(mount_point: &str) { "磁盘 {mount_point}", "Disk {mount_point}" }
    inodes_used() { "inode 已用", "of inodes" }
    more_disks(count: usize) { "另有 {count} 个较空的磁盘未列出", "Emptier disks not shown: {count}" }
    process_label() { "进程", "Process" }
}
