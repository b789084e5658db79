//! Text with its formatting kept beside it, so that nothing in it can be taken for markup.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Styled {
    pub text: String,
    /// Byte ranges of `text`.
    pub spans: Vec<(Range<usize>, Style)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Bold,
    Italic,
    Struck,
    Code,
    Block,
}

/// Length as Telegram counts it.
pub fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Expands tabs and draws control characters, each of which Telegram would turn into one space.
pub fn printable(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let mut printed = String::with_capacity(text.len());
    let mut column = 0;
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' => printed.push(c),
            '\t' => printed.push_str(&" ".repeat(8 - column % 8)),
            '\0'..' ' => printed.extend(char::from_u32(CONTROL_PICTURES + u32::from(c))),
            _ => printed.push(c),
        }
        column = if matches!(c, '\n' | '\t') { 0 } else { column + c.width().unwrap_or(1) };
    }
    printed
}

impl Styled {
    pub fn plain(text: &str) -> Self {
        Self { text: printable(text), spans: Vec::new() }
    }

    /// Ends the line so far, if there is one.
    pub fn new_line(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    pub fn add_line(&mut self, text: &str) {
        self.new_line();
        self.text += &printable(text.trim_end());
    }

    pub fn add_block(&mut self, text: &str) {
        let text = printable(text.trim_end());
        if !text.is_empty() {
            self.new_line();
            self.add_styled(Style::Block, |this| this.text += &text);
        }
    }

    /// Gives `style` to whatever `write` adds.
    pub fn add_styled(&mut self, style: Style, write: impl FnOnce(&mut Self)) {
        let (start, position) = (self.text.len(), self.spans.len());
        write(self);
        self.spans.insert(position, (start..self.text.len(), style));
    }

    /// Cuts into pages of at most `units`, between lines where it can. No page is blank.
    pub fn pages(&self, units: usize) -> Vec<Styled> {
        let mut pages = Vec::new();
        let mut start = 0;
        while start < self.text.len() {
            let rest = &self.text[start..];
            let mut used = 0;
            let overflow = rest.char_indices().find(|(_, c)| {
                used += c.len_utf16();
                used > units
            });
            let length = overflow.map_or(rest.len(), |(limit, _)| {
                let line_end = rest[..limit].rfind('\n').filter(|&end| end >= limit / 2);
                line_end.map_or(limit, |end| end + 1)
            });
            let shown = rest[..length].trim_end();
            if !shown.is_empty() {
                pages.push(self.slice(start..start + shown.len()));
            }
            start += length;
        }
        pages
    }

    fn slice(&self, part: Range<usize>) -> Styled {
        let within = |position: usize| position.clamp(part.start, part.end) - part.start;
        let spans = self.spans.iter().map(|(at, style)| (within(at.start)..within(at.end), *style));
        Styled {
            spans: spans.filter(|(range, _)| !range.is_empty()).collect(),
            text: self.text[part].to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn tabs_keep_their_columns_and_controls_stay_visible() {
        assert_eq!(printable("a\tb\r\n你好\tc\x1b\r"), "a       b\n你好    c␛␍");
    }

    proptest! {
        #[test]
        fn pages_fit_and_lose_only_white_space(text in "[a 你😀\n]{0,200}", units in 2..40usize) {
            let mut whole = Styled::default();
            whole.add_block(&text);
            let pages = whole.pages(units);
            for page in &pages {
                prop_assert!(utf16_length(&page.text) <= units && !page.text.trim().is_empty());
                prop_assert_eq!(&page.spans, &[(0..page.text.len(), Style::Block)]);
            }
            let shown: String = pages.iter().flat_map(|page| page.text.split_whitespace()).collect();
            prop_assert_eq!(shown, text.split_whitespace().collect::<String>());
        }
    }
}
