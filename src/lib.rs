//! Butler-Shell runs a small server from Telegram, QQ or HTTP.
//!
//! The product is the `butler` binary; `docs/architecture.md` shows how these modules fit.

mod agent;
mod channel;
mod cli;
mod clock;
mod config;
mod guard;
mod host;
mod mask;
mod net;
#[cfg(feature = "screenshot")]
mod screenshot;
mod stakes;
mod store;
mod text;
mod threads;
mod user;

pub use cli::run;
