//! Shell wildcards: `*`, `?` and `[a-z]`.

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?']) || text.find('[').is_some_and(|open| text[open..].contains(']'))
}

/// Whether `pattern` matches all of `text`. A `*` matches `/` too.
pub fn matches(mut pattern: &str, mut text: &str) -> bool {
    let mut last_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, last_star) = (rest, Some((rest, text)));
            continue;
        }
        let Some(next) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, next) {
            (pattern, text) = (rest, &text[next.len_utf8()..]);
        } else if let Some((after_star, tried)) = last_star {
            let mut untried = tried.chars();
            untried.next();
            (pattern, text) = (after_star, untried.as_str());
            last_star = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// Whether the shell would expand `pattern` to the file `name`: a leading dot must be spelled.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name)
}

/// Whether any of the patterns, which `|` or white space separates, matches `text`.
pub fn any(patterns: &str, text: &str) -> bool {
    let mut patterns = patterns.split(['|', ' ', '\n']).filter(|pattern| !pattern.is_empty());
    patterns.any(|pattern| matches(pattern, text))
}

/// The rest of `pattern`, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    let first = pattern.chars().next()?;
    let rest = &pattern[first.len_utf8()..];
    if first == '['
        && let Some((set, rest)) = rest.split_once(']')
    {
        let negated = set.strip_prefix(['!', '^']);
        return (set_contains(negated.unwrap_or(set), c) != negated.is_some()).then_some(rest);
    }
    (first == '?' || first == c).then_some(rest)
}

fn set_contains(set: &str, c: char) -> bool {
    let mut chars = set.chars();
    while let Some(low) = chars.next() {
        let mut range = chars.clone();
        let high = match (range.next(), range.next()) {
            (Some('-'), Some(high)) => {
                chars = range;
                high
            }
            _ => low,
        };
        if (low..=high).contains(&c) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_the_shell_does() {
        for (pattern, name, expected) in [
            ("*.log", "a.log", true),
            ("*.log", "a.log.1", false),
            ("*", ".hidden", false),
            (".*", ".hidden", true),
            ("a*b*c", "aXbXbXc", true),
            ("日?", "日志", true),
            ("log.[0-9]", "log.7", true),
            ("log.[!0-9]", "log.7", false),
            ("[ab-]", "-", true),
            ("[", "[", true),
        ] {
            assert_eq!(matches_name(pattern, name), expected, "{pattern} on {name}");
        }
    }
}
