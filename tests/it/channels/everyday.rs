//! Status, screenshots, files and alerts, as they appear in a chat.

use std::fs;

use super::bot::{Bot, OWNER, Service, WAIT_FOR_GO};
use crate::fake::chat::Fault;
use crate::support::{assert_contains, wait_until};

on_both_channels!(
    status_answers_while_the_session_is_busy,
    the_screen_is_a_picture_or_text,
    get_sends_a_file_or_says_why_not,
    an_upload_lands_in_the_folder_and_loses_nothing,
    a_broken_upload_leaves_nothing,
    a_photo_is_saved_only_when_confirmed,
    big_files_are_streamed_both_ways,
    a_watch_alerts_once_and_once_more_on_recovery,
);

fn files_in(bot: &Bot, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(bot.home.join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn status_answers_while_the_session_is_busy(service: Service) {
    let bot = Bot::start(service, &[]);
    bot.say(&format!("!{WAIT_FOR_GO}"));
    assert_contains(&bot.ask("/status", "%").text.to_lowercase(), bot.service.name());
}

fn the_screen_is_a_picture_or_text(service: Service) {
    let bot = Bot::start(service, &[]);
    bot.ask("!echo 你好-$((6*7))", "你好-42");
    assert!(bot.ask("/screen text", "你好-42").file.is_none());
    if cfg!(feature = "screenshot") {
        bot.say("/screen");
        let picture = bot.expect_file().file.unwrap();
        assert!(picture.name.is_none() && picture.bytes.starts_with(b"\x89PNG"));
        let method = bot.service.choose("sendPhoto", "send_private_msg");
        bot.service.fail(method, &[Fault::Reject(400, "no pictures here")]);
    }
    assert!(bot.ask("/screen", "你好-42").file.is_none());
}

fn get_sends_a_file_or_says_why_not(service: Service) {
    let bot = Bot::start(service, &[]);
    let bytes: Vec<u8> = (0..=255).cycle().take(96 * 1024).collect();
    for (name, sent_as) in
        [("日志 1.bin", "日志 1.bin"), ("a\"b", bot.service.choose("a_b", "a\"b"))]
    {
        bot.write(name, &bytes);
        bot.say(&format!("/get ~/{name}"));
        let file = bot.expect_file().file.unwrap();
        assert!(file.name.as_deref() == Some(sent_as) && *file.bytes == bytes, "{file:?}");
    }
    bot.write("nothing", "");
    bot.ask("/get nothing", "empty");
    fs::File::create(bot.home.join("huge")).unwrap().set_len(60 << 20).unwrap();
    bot.ask("/get huge", bot.service.choose("50.0 MB", "30.0 MB"));
}

fn an_upload_lands_in_the_folder_and_loses_nothing(service: Service) {
    let bot = Bot::start(service, &[]);
    bot.write("inbox/配置.txt", "old");
    bot.ask("!cd inbox; echo $((6*7))", "42");
    for name in ["配置.txt", "../escaped"] {
        bot.service.send_file(OWNER, Some(name), b"new");
        assert_contains(&bot.expect("/inbox/").text, "3 B");
    }
    let mut contents: Vec<_> =
        files_in(&bot, "inbox").iter().map(|it| bot.read(&format!("inbox/{it}"))).collect();
    contents.sort();
    assert_eq!(contents, ["new", "new", "old"]);
    assert!(!bot.home.join("escaped").exists());
}

fn a_broken_upload_leaves_nothing(service: Service) {
    let bot = Bot::start(service, &[]);
    bot.ask("!mkdir inbox; cd inbox; echo $((6*7))", "42");
    bot.service.fail("download", &[Fault::HangUp]);
    bot.service.send_file(OWNER, Some("broken"), &[7; 300_000]);
    bot.expect("The download failed");
    if let Service::Telegram(telegram) = &bot.service {
        telegram.send_file(OWNER, Some("huge"), &vec![0; 21 << 20]);
        bot.expect("20.0 MB");
        assert_eq!(bot.take_rejections().len(), 1);
    }
    assert_eq!(files_in(&bot, "inbox"), [""; 0]);
}

fn a_photo_is_saved_only_when_confirmed(service: Service) {
    let bot = Bot::start(service, &[]);
    for (answer, downloads) in [("n", 0), ("y", 1)] {
        bot.service.send_file(OWNER, None, b"full size");
        assert_eq!(bot.expect("photo").buttons.len(), bot.service.choose(2, 0));
        bot.say(answer);
        bot.expect("");
        assert_eq!(bot.calls("download").len(), downloads);
    }
    assert_eq!(bot.read("photo.jpg"), "full size");
}

fn big_files_are_streamed_both_ways(service: Service) {
    let bot = Bot::start(service, &[]);
    let bytes: Vec<u8> = (0..251).cycle().take(20_000_000).collect();
    bot.catch_up();
    let before = bot.peak_memory();
    bot.service.send_file(OWNER, Some("big.bin"), &bytes);
    bot.expect("big.bin");
    bot.say("/get big.bin");
    assert!(*bot.expect_file().file.unwrap().bytes == bytes);
    let growth = bot.peak_memory() - before;
    assert!(growth < 4096, "the daemon grew by {growth} KiB");
}

fn a_watch_alerts_once_and_once_more_on_recovery(service: Service) {
    let mut bot = Bot::start(service, &[]);
    let healthy = bot.write("healthy", "");
    bot.ask("/watch 2s echo >> runs; test -e healthy || { echo down-$((6*7)); false; }", "healthy");
    bot.restart();
    fs::remove_file(healthy).unwrap();
    assert_eq!(bot.expect("down-42").chat, OWNER);
    let runs = bot.read("runs").len();
    wait_until("further failing runs", || bot.read("runs").len() >= runs + 2);
    bot.write("healthy", "");
    bot.expect("");
    assert_eq!(bot.shown().iter().filter(|shown| shown.text.contains("down-42")).count(), 1);
}
