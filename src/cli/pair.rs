//! `butler pair` and `butler unpair`

use std::process::ExitCode;

use serde_json::json;

use super::client::Client;
use super::{Arguments, Outcome, Subcommand, print_line};

pub const PAIR: Subcommand = Subcommand {
    name: "pair",
    usage: "",
    help: "Print a fresh /pair line to send to the bot\nIt works once, for an hour, and replaces any earlier code.",
    options: &[],
    max_words: 0,
    run: pair,
};

pub const UNPAIR: Subcommand = Subcommand {
    name: "unpair",
    usage: "[USER]",
    help: "Revoke a pairing at once, or list the pairings\nUSER is written as in the list, such as telegram:123.",
    options: &[],
    max_words: 1,
    run: unpair,
};

fn pair(arguments: &Arguments) -> Outcome {
    print_line(&format!("/pair {}", Client::connect(&arguments.settings()?)?.pairing_code()?))?;
    Ok(ExitCode::SUCCESS)
}

fn unpair(arguments: &Arguments) -> Outcome {
    let client = Client::connect(&arguments.settings()?)?;
    let text = match arguments.words.first() {
        Some(user)
            if client.post("/api/unpair", &json!({"user_id": user}))?["still_allowed"] == true =>
        {
            format!("Unpaired {user}, but BUTLER_ALLOWED_USERS still admits them.")
        }
        Some(user) => format!("Unpaired {user}."),
        None => {
            let users: Vec<String> =
                serde_json::from_value(client.get("/api/pairings")?["users"].take())?;
            if users.is_empty() { "Nobody is paired.".into() } else { users.join("\n") }
        }
    };
    print_line(&text)?;
    Ok(ExitCode::SUCCESS)
}
