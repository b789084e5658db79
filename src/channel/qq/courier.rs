//! Pieces as OneBot actions.

use serde_json::{Value, json};

use super::link::{Error, Link, STREAMED_FILE};
use crate::channel::Chat;
use crate::channel::outgoing::{Contents, Courier, Piece, Undelivered};
use crate::text::Lang;

pub struct QqCourier {
    pub link: Link,
    pub lang: Lang,
}

impl Courier for QqCourier {
    fn deliver(&self, chat: Chat, piece: &Piece) -> Result<(), Undelivered> {
        let text = |text: &str| json!({"type": "text", "data": {"text": text}});
        let outcome = match piece {
            Piece::Text(message) | Piece::Progress(_, message) => {
                self.send(chat, vec![text(&message.body.text)], None)
            }
            Piece::Picture { png, message, .. } => {
                let mut segments = vec![json!({"type": "image", "data": {"file": STREAMED_FILE}})];
                if !message.body.text.is_empty() {
                    segments.push(text(&message.body.text));
                }
                self.send(chat, segments, Some(Contents::Memory(png.clone())))
            }
            Piece::File { name, contents } => {
                let action =
                    if chat.is_group { "upload_group_file" } else { "upload_private_file" };
                let mut parameters = destination(chat);
                parameters["name"] = name.as_str().into();
                // A path would be looked up on NapCat's machine, which is often another one.
                parameters["file"] = STREAMED_FILE.into();
                self.link.perform(action, parameters, Some(contents.clone()))
            }
            // QQ has no edits and no buttons.
            _ => return Ok(()),
        };
        match outcome {
            Ok(_) => Ok(()),
            // The send goes on after a timeout, so another would arrive twice.
            Err(Error::Unconfirmed) if matches!(piece, Piece::File { .. }) => {
                Err(Undelivered::Refused(self.lang.file_not_sent_unconfirmed()))
            }
            Err(Error::Unconfirmed) => {
                log::warn!("qq: a message to {} was not confirmed, and may not arrive", chat.id);
                Ok(())
            }
            Err(Error::Unanswered) => {
                Err(Undelivered::Unanswered(self.lang.file_not_sent_cut_off()))
            }
            Err(Error::Offline) => Err(Undelivered::Offline),
            Err(Error::Failed(1200, cause)) => Err(Undelivered::Failed(cause)),
            Err(Error::Failed(_, cause)) => Err(Undelivered::Refused(cause)),
        }
    }
}

impl QqCourier {
    /// Always as segments: a string would be searched for CQ codes.
    fn send(
        &self,
        chat: Chat,
        segments: Vec<Value>,
        file: Option<Contents>,
    ) -> Result<Value, Error> {
        let mut parameters = destination(chat);
        parameters["message"] = segments.into();
        if let Some(group) = chat.thread {
            parameters["group_id"] = group.into();
        }
        let action = if chat.is_group { "send_group_msg" } else { "send_private_msg" };
        self.link.perform(action, parameters, file)
    }
}

fn destination(chat: Chat) -> Value {
    if chat.is_group { json!({"group_id": chat.id}) } else { json!({"user_id": chat.id}) }
}
