//! The owner's hold and allow rules: whole words at the start of one simple command.

use super::call::Call;
use super::expand::Arg;
use super::paths;
use crate::config::GuardSettings;

pub struct Prefixes {
    hold: Vec<Vec<String>>,
    allow: Vec<Vec<String>>,
}

impl Prefixes {
    pub fn new(settings: &GuardSettings, home: &str) -> Self {
        let word = |word: &str| match word.strip_prefix("~/") {
            Some(rest) => format!("{home}/{rest}"),
            None => word.replace(['\'', '"'], ""),
        };
        let split = |prefixes: &[String]| {
            let words = prefixes.iter().map(|prefix| prefix.split_whitespace().map(word).collect());
            words.filter(|words: &Vec<_>| !words.is_empty()).collect()
        };
        Self { hold: split(&settings.hold_prefixes), allow: split(&settings.allow_prefixes) }
    }

    /// Generous: the program may be in any folder, and options may stand before the other words.
    pub fn hold(&self, program: &str, call: &Call) -> bool {
        self.hold.iter().any(|prefix| {
            let operands = call.operands.iter().map(|operand| operand.text);
            paths::file_name(&prefix[0]) == paths::file_name(program)
                && (starts_with(words(call.args), &prefix[1..])
                    || starts_with(operands, &prefix[1..]))
        })
    }

    /// Strict: the very same words.
    pub fn allow(&self, command: &[Arg]) -> bool {
        // `rm -rf build` names what may go, so `rm -rf build /` is not more of the same.
        let names_files = |prefix: &[String]| {
            prefix[0] == "rm" && prefix[1..].iter().any(|word| !word.starts_with('-'))
        };
        self.allow.iter().any(|prefix| {
            starts_with(words(command), prefix)
                && (!names_files(prefix) || words(command).count() == prefix.len())
        })
    }
}

fn words(args: &[Arg]) -> impl Iterator<Item = &str> {
    args.iter().flat_map(|arg| arg.text.split(' '))
}

fn starts_with<'a>(mut words: impl Iterator<Item = &'a str>, prefix: &[String]) -> bool {
    prefix.iter().all(|expected| words.next() == Some(expected))
}
