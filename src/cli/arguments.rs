//! Parses the command line against the table of subcommands, and words its help.

use std::path::Path;

use lexopt::prelude::*;

use super::Subcommand;
use crate::config::{self, Settings};

pub enum Request {
    Run(&'static Subcommand, Arguments),
    Print(String),
}

#[derive(Default)]
pub struct Arguments {
    pub words: Vec<String>,
    options: Vec<(String, String)>,
}

impl Arguments {
    pub fn value(&self, option: &str) -> Option<&str> {
        self.options.iter().rfind(|(name, _)| name == option).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, option: &str) -> bool {
        self.value(option).is_some()
    }

    pub fn env_file(&self) -> Option<&Path> {
        self.value("env-file").map(Path::new)
    }

    pub fn settings(&self) -> Result<Settings, config::Error> {
        Settings::load(self.env_file())
    }
}

pub fn parse(subcommands: &'static [Subcommand]) -> Result<Request, lexopt::Error> {
    let mut parser = lexopt::Parser::from_env();
    let name = match parser.next()? {
        Some(Value(name)) if name != "help" => name.string()?,
        None | Some(Value(_) | Short('h') | Long("help")) => {
            return Ok(Request::Print(overview(subcommands)));
        }
        Some(Short('V') | Long("version")) => {
            return Ok(Request::Print(concat!("butler ", env!("CARGO_PKG_VERSION")).into()));
        }
        Some(other) => return Err(other.unexpected()),
    };
    let subcommand = subcommands.iter().find(|subcommand| subcommand.name == name);
    let subcommand = subcommand.ok_or_else(|| format!("unknown command {name:?}"))?;
    let mut arguments = Arguments::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('h') | Long("help") => return Ok(Request::Print(help(subcommand))),
            Long(flag) if subcommand.options.contains(&flag) => {
                arguments.options.push((flag.to_owned(), String::new()))
            }
            Long(option)
                if option == "env-file"
                    || subcommand.options.contains(&format!("{option}=").as_str()) =>
            {
                let option = option.to_owned();
                arguments.options.push((option, parser.value()?.string()?));
            }
            Value(word) if arguments.words.len() < subcommand.max_words => {
                arguments.words.push(word.string()?)
            }
            other => return Err(other.unexpected()),
        }
    }
    Ok(Request::Run(subcommand, arguments))
}

fn overview(subcommands: &[Subcommand]) -> String {
    let mut text =
        format!("{}\n\nUsage: butler COMMAND [--env-file PATH]\n\n", env!("CARGO_PKG_DESCRIPTION"));
    for subcommand in subcommands {
        if let Some(summary) = subcommand.help.lines().next() {
            text += &format!("  {:<9}{summary}\n", subcommand.name);
        }
    }
    text + "\nEvery command has --help."
}

fn help(Subcommand { name, usage, help, .. }: &Subcommand) -> String {
    let usage = format!("butler {name} {usage}");
    format!(
        "Usage: {} [--env-file PATH]\n\n{help}\n\nSettings come from the environment, then from --env-file or the first of\n\
         ./.env, ./butler.env and ~/.config/butler/butler.env.",
        usage.trim_end()
    )
}
