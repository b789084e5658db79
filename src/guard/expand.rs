//! Words to arguments, as far as that can be known without running anything.

use super::judge::{Judge, Stream};
use super::syntax::{Piece, Word};
use super::wildcard;

/// Stands in an argument for text that is known only when the command runs.
pub const UNKNOWN: char = '\u{F8F0}';
/// The same, for text from the network or a decoder.
pub const FOREIGN: char = '\u{F8F1}';
/// The same, for the result of arithmetic, which can be neither an option nor a command.
const NUMBER: char = '\u{F8F2}';

/// A word with more brace expansions than this counts as many unknown arguments.
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arg {
    pub text: String,
    /// It may stand for any number of arguments, as a wildcard does.
    pub many: bool,
}

impl Arg {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), many: false }
    }

    pub fn many_unknown() -> Self {
        Self { text: UNKNOWN.into(), many: true }
    }
}

pub fn is_known(text: &str) -> bool {
    !text.contains([UNKNOWN, FOREIGN])
}

/// Whether this is the very text that the program will get, wildcards aside.
pub fn is_exact(text: &str) -> bool {
    !text.contains([UNKNOWN, FOREIGN, NUMBER])
}

pub fn joined(args: &[Arg]) -> String {
    args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl Judge<'_> {
    /// Expands `words`, judging the commands that are substituted into them.
    pub fn arguments(&mut self, words: &[Word]) -> Vec<Arg> {
        words.iter().flat_map(|word| self.expand(word, true)).collect()
    }

    /// Expands a word that the shell does not split, such as an assignment.
    pub fn argument(&mut self, word: &Word) -> Arg {
        self.expand(word, false).pop().unwrap_or_default()
    }

    fn expand(&mut self, word: &Word, splits: bool) -> Vec<Arg> {
        let (mut finished, mut growing) = (Vec::new(), vec![Arg::default()]);
        for (index, piece) in word.iter().enumerate() {
            if let Piece::Braces(braces) = piece
                && splits
                && let Some(choices) = alternatives(braces)
                && choices.len() * growing.len() <= MAX_ALTERNATIVES
                && self.spend(choices.len() * growing.len() * (growing[0].text.len() + 1))
            {
                growing = combine(&growing, &choices);
                continue;
            }
            let value = self.value(piece, index == 0);
            if !self.spend(growing.len() * (value.text.len() + 1)) {
                return vec![Arg::many_unknown()];
            }
            let is_unquoted = matches!(
                piece,
                Piece::Variable { quoted: false, .. } | Piece::Output { quoted: false, .. }
            );
            let is_split = splits && is_unquoted;
            for (index, field) in value.text.split(|c| is_split && " \t\n".contains(c)).enumerate()
            {
                if index > 0 {
                    finished.append(&mut growing);
                    growing.push(Arg::default());
                }
                for arg in &mut growing {
                    arg.text += field;
                    arg.many |= value.many || (is_split && wildcard::is_pattern(field));
                }
            }
        }
        finished.append(&mut growing);
        if !word.iter().any(|piece| matches!(piece, Piece::Quoted(_))) {
            finished.retain(|arg| !arg.text.is_empty());
        }
        finished
    }

    fn value(&mut self, piece: &Piece, starts_word: bool) -> Arg {
        match piece {
            Piece::Quoted(text) => Arg::new(text),
            Piece::Bare(text) => {
                let is_extended = ["!(", "@(", "+("].iter().any(|opening| text.contains(opening));
                let many = wildcard::is_pattern(text) || is_extended;
                let text = if starts_word { self.with_home(text) } else { text.clone() };
                Arg { text: if is_extended { format!("{text}{UNKNOWN}") } else { text }, many }
            }
            Piece::Braces(_) => Arg::many_unknown(),
            Piece::Variable { name, .. } => self.variable(name),
            Piece::Output { command, quoted } => match self.subshell(command, &Stream::Terminal) {
                Stream::Text(text) => Arg::new(text.trim_end_matches('\n')),
                Stream::Foreign => Arg { text: FOREIGN.into(), many: !quoted },
                Stream::Name => Arg::new(NUMBER),
                _ => Arg { text: UNKNOWN.into(), many: !quoted },
            },
            Piece::Process { command, is_sink } => {
                let input = if *is_sink { Stream::Other } else { Stream::Terminal };
                // Running another command's output is not like running a local script.
                let content = match self.subshell(command, &input) {
                    Stream::Other => Stream::Foreign,
                    content => content,
                };
                let path = format!("/dev/fd/{}", 63 + self.written.len());
                self.written.insert(path.clone(), content);
                Arg::new(path)
            }
            Piece::Number(commands) | Piece::Opaque(commands) => {
                let mut mark = if matches!(piece, Piece::Number(_)) { NUMBER } else { UNKNOWN };
                for command in commands {
                    mark = match self.subshell(command, &Stream::Terminal) {
                        Stream::Foreign => FOREIGN,
                        _ => mark,
                    };
                }
                Arg::new(mark)
            }
        }
    }

    fn variable(&self, name: &str) -> Arg {
        self.variables.get(name).cloned().unwrap_or_else(|| match name {
            "HOME" => Arg::new(&self.guard.own.home),
            "PWD" => Arg::new(&self.cwd),
            "BUTLER_STATE_DIR" => Arg::new(&self.guard.own.state),
            "SHELL" | "BASH" | "0" => Arg::new("bash"),
            "EDITOR" | "VISUAL" => Arg::new("editor"),
            "PAGER" => Arg::new("pager"),
            "PPID" => Arg::new("$PPID"),
            "$" | "!" | "?" | "#" | "RANDOM" | "UID" | "USER" | "HOSTNAME" => Arg::new(NUMBER),
            "@" | "*" => Arg::many_unknown(),
            _ => Arg::new(UNKNOWN),
        })
    }

    /// Expands the `~` of `~/x`, `~user/x` and `of=~/x`.
    pub fn with_home(&self, text: &str) -> String {
        let start = text.find("=~/").map_or(0, |equals| equals + 1);
        let Some(rest) = text[start..].strip_prefix('~') else { return text.to_owned() };
        let home = match rest.split('/').next() {
            Some("") | None => &self.guard.own.home,
            Some("root") => "/",
            Some(_) => "/home/",
        };
        format!("{}{home}{rest}", &text[..start])
    }
}

fn combine(heads: &[Arg], tails: &[String]) -> Vec<Arg> {
    let join = |head: &Arg, tail: &String| Arg {
        text: format!("{}{tail}", head.text),
        many: head.many || wildcard::is_pattern(tail),
    };
    heads.iter().flat_map(|head| tails.iter().map(move |tail| join(head, tail))).collect()
}

/// The expansions of a plain `{a,b}` or `{1..3}`.
fn alternatives(braces: &str) -> Option<Vec<String>> {
    let inner = braces.get(1..braces.len() - 1)?;
    if inner.contains(['{', '$', '`', '\'', '"', '\\', '~']) {
        return None;
    }
    if inner.contains(',') {
        return Some(inner.split(',').map(str::to_owned).collect());
    }
    let (first, last) = inner.split_once("..")?;
    let width = if first.starts_with('0') { first.len().min(20) } else { 0 };
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    let numbers = (first.min(last)..=first.max(last)).take(MAX_ALTERNATIVES + 1);
    Some(numbers.map(|number| format!("{number:0width$}")).collect())
}
