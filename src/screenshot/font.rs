//! Unpacks the glyphs that one picture needs. `pack_font.rs` describes the format.

use std::collections::{BTreeMap, BTreeSet};

const PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/font"));
const GLYPH_BYTES: usize = 33;

pub struct Glyph {
    pub is_wide: bool,
    /// The leftmost pixel is the highest bit.
    pub lines: [u16; 16],
}

pub struct Font(BTreeMap<char, Glyph>);

impl Font {
    pub fn for_characters(characters: impl Iterator<Item = char>) -> Self {
        let wanted: BTreeSet<_> = characters.chain([char::REPLACEMENT_CHARACTER]).collect();
        let mut wanted = wanted.into_iter().peekable();
        let (mut glyphs, mut rest) = (BTreeMap::new(), PACKED);
        for number in 0..256 {
            let (length, after) = rest.split_at(2);
            let (packed, after) =
                after.split_at(usize::from(u16::from_le_bytes([length[0], length[1]])));
            let unpack = || {
                miniz_oxide::inflate::decompress_to_vec(packed).expect("the build script packed it")
            };
            let page = std::cell::LazyCell::new(unpack);
            while let Some(character) =
                wanted.next_if(|&character| character as usize / 256 == number)
            {
                let bytes = &page[character as usize % 256 * GLYPH_BYTES..][..GLYPH_BYTES];
                let lines =
                    std::array::from_fn(|y| u16::from_be_bytes([bytes[1 + y], bytes[17 + y]]));
                glyphs.extend(
                    (bytes[0] > 0).then_some((character, Glyph { is_wide: bytes[0] == 16, lines })),
                );
            }
            rest = after;
        }
        Self(glyphs)
    }

    /// The font ends at U+FFFF, so most emoji are drawn as the replacement character.
    pub fn glyph(&self, character: char) -> &Glyph {
        self.0.get(&character).unwrap_or_else(|| &self.0[&char::REPLACEMENT_CHARACTER])
    }
}
