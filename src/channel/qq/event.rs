//! An event as an [`Incoming`]: who sent it, where, and whether it is meant for this bot.

use std::io::Write;
use std::time::Instant;

use serde_json::{Value, json};
use ureq::Agent;

use super::link::Link;
use super::segments::{self, Segment, number};
use crate::channel::download::Download;
use crate::channel::{
    Address, Body, Chat, Deliver, Fidelity, Incoming, MAX_MESSAGE_BYTES, Unusable, Upload,
};
use crate::text::Lang;
use crate::user::{Channel, UserId};

const MAX_DOWNLOAD_BYTES: u64 = 100 * 1024 * 1024;

#[derive(Clone)]
pub struct Reader {
    pub link: Link,
    pub agent: Agent,
    pub lang: Lang,
    pub deliver: Deliver,
}

impl Reader {
    pub fn take(&self, event: &Value) {
        if let Some(message) = self.message(event) {
            (self.deliver)(message);
        }
    }

    fn message(&self, event: &Value) -> Option<Incoming> {
        let (sender, me) = (number(&event["user_id"])?, number(&event["self_id"])?);
        let is_nobody = matches!(event["sub_type"].as_str(), Some("anonymous" | "notice"))
            || event["anonymous"].is_object();
        if event["post_type"] != "message" || sender == me || is_nobody {
            return None;
        }
        let (channel, group) = (Channel::Qq, number(&event["group_id"]));
        let chat = match event["message_type"].as_str()? {
            "group" => Chat { channel, id: group?, is_group: true, thread: None },
            // A temporary chat names a group too, but is private.
            "private" => Chat { channel, id: sender, is_group: false, thread: group },
            _ => return None,
        };
        let mut content = segments::parse(&event["message"]);
        content.retain(|segment| !matches!(segment, Segment::Other(kind, _) if kind == "reply"));
        if !strip_mentions(&mut content, me) && chat.is_group {
            return None;
        }
        Some(Incoming {
            user: UserId::in_chat(channel, sender),
            origin: Address::Chat(chat).into(),
            message_id: number(&event["message_id"]),
            sent_at: Some(number(&event["time"])?.try_into().ok()?),
            arrived: Instant::now(),
            body: self.body(content, chat),
        })
    }

    fn body(&self, content: Vec<Segment>, chat: Chat) -> Body {
        let mut text = String::new();
        let mut others = Vec::new();
        for segment in content {
            match segment {
                Segment::Text(part) => text += &part,
                Segment::Other(kind, data) => others.push((kind, data)),
            }
        }
        match others.as_slice() {
            [] if text.len() > MAX_MESSAGE_BYTES => Body::Unusable(Unusable::TooLong),
            [] if text.is_empty() && chat.is_group => Body::Text("/help".into(), Fidelity::Literal),
            [] if text.is_empty() => Body::Unusable(Unusable::NotText),
            [] => Body::Text(text.replace("\r\n", "\n").replace('\r', "\n"), Fidelity::Typed),
            // A client turns `/` and a few letters into an emoticon, even at the end of a path.
            _ if !text.trim().is_empty() => Body::Unusable(Unusable::Mixed),
            [(kind, _)] if kind == "forward" => Body::Unusable(Unusable::Forwarded),
            [(kind, data)] if kind == "file" || kind == "image" => {
                let name = data["file"].as_str().unwrap_or(kind).to_owned();
                let (reader, data, is_photo) = (self.clone(), data.clone(), kind == "image");
                let fetch =
                    Box::new(move |sink: &mut dyn Write| reader.fetch(&data, is_photo, chat, sink));
                Body::Upload(Upload { name, needs_confirmation: is_photo, fetch })
            }
            _ => Body::Unusable(Unusable::NotText),
        }
    }

    /// Only ever from a web address: a path would be NapCat's, and here names some other file.
    fn fetch(
        &self,
        data: &Value,
        is_photo: bool,
        chat: Chat,
        sink: &mut dyn Write,
    ) -> Result<(), String> {
        let url = web_address(data).or_else(|| {
            let id = data.get("file_id")?;
            let (action, parameters) = match chat.is_group {
                true => ("get_group_file_url", json!({"file_id": id, "group_id": chat.id})),
                false => ("get_private_file_url", json!({"file_id": id})),
            };
            web_address(&self.link.perform(action, parameters, None).ok()?)
        });
        let url = url.ok_or_else(|| self.lang.download_has_no_link())?;
        // QQ may serve a picture in another encoding than the one whose size it gave.
        let size =
            number(&data["file_size"]).filter(|_| !is_photo).and_then(|size| size.try_into().ok());
        Download { url, size, max_bytes: MAX_DOWNLOAD_BYTES }.copy_to(sink, &self.agent, self.lang)
    }
}

fn web_address(data: &Value) -> Option<String> {
    let is_web = |url: &&str| url.starts_with("https://") || url.starts_with("http://");
    data["url"].as_str().filter(is_web).map(str::to_owned)
}

/// Takes mentions of the account `me` off both ends, and returns whether there was one anywhere.
fn strip_mentions(content: &mut Vec<Segment>, me: i64) -> bool {
    let is_mention = |segment: &Segment| matches!(segment, Segment::Other(kind, data) if kind == "at" && number(&data["qq"]) == Some(me));
    if !content.iter().any(is_mention) {
        return false;
    }
    let is_padding = |segment: &Segment| {
        is_mention(segment) || matches!(segment, Segment::Text(text) if text.trim().is_empty())
    };
    while content.pop_if(|last| is_padding(last)).is_some() {}
    content.drain(..content.iter().take_while(|segment| is_padding(segment)).count());
    if let Some(Segment::Text(first)) = content.first_mut() {
        *first = first.trim_start().to_owned();
    }
    true
}
