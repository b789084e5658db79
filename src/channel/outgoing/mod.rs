//! The way out that Telegram and QQ share: a reply is laid out as pieces, which wait in a bounded
//! queue until the channel's courier has delivered them.

mod layout;
mod markdown;
mod outbox;
mod piece;
mod queue;
mod styled;

use std::time::Duration;

pub use self::outbox::{Courier, Outbox};
pub use self::piece::{Contents, Message, Piece};
pub use self::styled::{Style, Styled, utf16_length};

/// How much a service takes, and how fast.
pub struct Limits {
    /// UTF-16 units in a message, short of the service's limit by room for one notice.
    pub page: usize,
    /// Between the messages of one reply, and between those that an outage held up.
    pub gap: Duration,
    /// Before the next progress report of some work, given how many it has had.
    pub progress_pause: fn(shown: u32) -> Duration,
    /// Between any two progress reports in one private chat; a group gets twice as long.
    pub progress_gap: Duration,
    /// Failures after which a message is given up, counted while the service otherwise works.
    pub attempts: u32,
    /// Whether requests can still be sent during an outage, to a proxy that never answers.
    pub swallows_requests: bool,
}

/// Why a piece was not delivered.
#[derive(Debug, PartialEq)]
pub enum Undelivered {
    /// The service cannot be reached: the piece waits for as long as that lasts.
    Offline,
    /// The service asked for this pause.
    Throttled(Duration),
    /// It was sent and may have arrived, so another attempt may show it twice.
    Unanswered(String),
    /// Another attempt may work.
    Failed(String),
    /// No attempt will.
    Refused(String),
}
