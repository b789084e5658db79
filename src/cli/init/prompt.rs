//! Questions on standard input, be it a terminal or a pipe.

use std::io::{self, IsTerminal, Read, Write};

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};

const CTRL_C: u8 = 3;
const MAX_ANSWER_BYTES: u64 = 4096;

pub fn line(question: &str) -> io::Result<String> {
    write!(io::stdout(), "{question}: ")?;
    io::stdout().flush()?;
    let mut answer = Vec::new();
    for byte in io::stdin().lock().take(MAX_ANSWER_BYTES).bytes() {
        match byte? {
            b'\n' => return finish(&answer),
            CTRL_C => return Err(io::Error::other("interrupted")),
            byte => answer.push(byte),
        }
    }
    match answer.len() as u64 {
        0 => Err(io::Error::other("the input ended before the last question")),
        MAX_ANSWER_BYTES => Err(io::Error::other("an answer is longer than 4 KiB")),
        _ => finish(&answer),
    }
}

fn finish(answer: &[u8]) -> io::Result<String> {
    if !io::stdin().is_terminal() {
        writeln!(io::stdout())?;
    }
    Ok(String::from_utf8_lossy(answer).trim().to_owned())
}

/// Like [`line`], without showing what is typed.
pub fn secret(question: &str) -> io::Result<String> {
    let Ok(usual) = termios::tcgetattr(io::stdin()) else { return line(question) };
    let mut hidden = usual.clone();
    hidden.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    hidden.local_modes.insert(LocalModes::ECHONL);
    // Ctrl-C ends the line instead of the process, so that the echo is always turned back on.
    hidden.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
    let answer = line(question);
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &usual)?;
    answer
}

/// Asks until the answer is one of `choices`, or the start of one.
pub fn choice<'a>(question: &str, choices: &[&'a str], default: &'a str) -> io::Result<&'a str> {
    loop {
        let answer = line(&format!("{question} ({}) [{default}]", choices.join(", ")))?;
        if answer.is_empty() {
            return Ok(default);
        }
        if let Some(chosen) = choices.iter().find(|c| c.starts_with(&answer.to_lowercase())) {
            return Ok(chosen);
        }
    }
}
