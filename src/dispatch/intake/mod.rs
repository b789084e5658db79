//! From an incoming message to what it asks for: who sent it, what it means, and where it goes.

pub mod access;
pub mod keyboard;
pub mod message;
pub mod routing;
mod strangers;
mod strays;
