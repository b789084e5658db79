//! Butler-Shell runs a small server from Telegram, QQ or HTTP.
//!
//! The product is the `butler` binary; `docs/architecture.md` shows how these modules fit.

mod agent;
mod allocator;
mod audit;
mod channel;
mod child;
mod cli;
mod clock;
mod config;
mod dispatch;
mod guard;
mod host;
mod logging;
mod mask;
mod net;
#[cfg(feature = "screenshot")]
mod screenshot;
mod session;
mod shell;
mod stakes;
mod state_dir;
mod store;
mod text;
mod threads;
mod transfer;
mod user;

pub use cli::run;
