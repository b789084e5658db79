//! The notation of the rule tables.
//!
//! A pattern is the program and then conditions, all separated by spaces. `|` separates
//! alternatives, and words may hold wildcards.
//!
//! | Condition | Holds when |
//! |---|---|
//! | `stop` | the next operand is this word |
//! | `.` | no operand is left |
//! | `~all` | some operand is this word |
//! | `-f`, `--mode=hard` | the option is given, anywhere, also in a cluster such as `-rf` |
//! | `!-n`, `!list` | no such option, or no such operand, is given |
//! | `only:-l` | no other option is given |

use super::call::{Call, Operand};
use super::wildcard;

/// Matches if the call could mean this: an unknown option may have taken the word after it.
pub fn could_match(conditions: &str, call: &Call) -> bool {
    matches(conditions, call, &call.operands, true)
}

/// Matches only if the call is sure to mean this, whatever its variables hold.
pub fn must_match(conditions: &str, call: &Call) -> bool {
    let is_restrictive =
        |word: &str| word == "." || word.starts_with('!') || word.contains("only:");
    let is_uncertain = call.may_hide_options() && conditions.split_whitespace().any(is_restrictive);
    let is_uncounted = conditions.ends_with(" .") && call.has_many_operands();
    !is_uncertain && !is_uncounted && matches(conditions, call, &call.operands, false)
}

fn matches(conditions: &str, call: &Call, operands: &[Operand], skips_values: bool) -> bool {
    let conditions = conditions.trim_start();
    let (condition, rest) = conditions.split_once([' ', '\n']).unwrap_or((conditions, ""));
    let has_operand =
        |words| call.operands.iter().any(|operand| wildcard::any(words, operand.text));
    let holds = match condition.split_at(condition.len().min(1)) {
        ("", _) => return true,
        (".", "") => operands.is_empty(),
        ("-", _) => call.has(condition),
        ("~", words) => has_operand(words),
        ("!", names) if names.starts_with('-') => !call.has(names),
        ("!", words) => !has_operand(words),
        _ if condition.starts_with("only:") => call.has_only(&condition["only:".len()..]),
        _ => {
            for (position, operand) in operands.iter().enumerate().take(MAX_SKIPPED) {
                if wildcard::any(condition, operand.text) {
                    return matches(rest, call, &operands[position + 1..], skips_values);
                }
                if !(skips_values && operand.may_be_value) {
                    break;
                }
            }
            false
        }
    };
    holds && matches(rest, call, operands, skips_values)
}

const MAX_SKIPPED: usize = 16;
