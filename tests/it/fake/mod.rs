//! Fake services that speak real HTTP and WebSocket, and reject what the real ones reject.

pub mod http;
pub mod model;
