//! Shell wildcards: `*`, `?` and `[a-z]`.

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?']) || text.find('[').is_some_and(|open| text[open..].contains(']'))
}

/// Whether `pattern` matches all of `text`. A `*` matches `/` too.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (wanted, given) = (pattern.as_bytes(), text.as_bytes());
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    let (pattern_end, text_end) = (wanted.len(), given.len());
    while in_text < text_end {
        if in_pattern < pattern_end {
            match wanted[in_pattern] {
                b'*' => {
                    in_pattern += 1;
                    last_star = Some((in_pattern, in_text));
                    continue;
                }
                b'?' | b'[' => {
                    if let Some(c) = text.get(in_text..).and_then(|rest| rest.chars().next())
                        && let Some(rest) = match_one(&pattern[in_pattern..], c)
                    {
                        (in_pattern, in_text) = (pattern_end - rest.len(), in_text + c.len_utf8());
                        continue;
                    }
                }
                byte if byte == given[in_text] => {
                    (in_pattern, in_text) = (in_pattern + 1, in_text + 1);
                    continue;
                }
                _ => {}
            }
        }
        let Some((after_star, tried)) = last_star else { return false };
        (in_pattern, in_text) = (after_star, tried + 1);
        last_star = Some((in_pattern, in_text));
    }
    wanted[in_pattern..].iter().all(|&byte| byte == b'*')
}

/// Whether the shell would expand `pattern` to the file `name`: a leading dot must be spelled.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name)
}

/// Whether any of the patterns, which `|` or a space separates, matches `text`.
///
/// Every argument of a long script meets long lists here, so most patterns are ruled out by
/// their first and last bytes.
pub fn any(patterns: &str, text: &str) -> bool {
    let (bytes, length) = (patterns.as_bytes(), patterns.len());
    let (first, last) = (text.bytes().next().unwrap_or(0), text.bytes().next_back().unwrap_or(0));
    let mut start = 0;
    while start < length {
        let mut end = start;
        while end < length && !matches!(bytes[end], b'|' | b' ') {
            end += 1;
        }
        if end > start
            && (bytes[start] == first || matches!(bytes[start], b'*' | b'?' | b'['))
            && (bytes[end - 1] == last || matches!(bytes[end - 1], b'*' | b'?' | b']'))
            && matches(&patterns[start..end], text)
        {
            return true;
        }
        start = end + 1;
    }
    false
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
