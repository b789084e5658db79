//! The terminal's colours, and the palette of one picture.

pub type Rgb = [u8; 3];

pub const PAPER: Rgb = [0x16, 0x18, 0x1d];
pub const INK: Rgb = [0xdc, 0xdf, 0xe4];

/// Lighter than xterm's, whose blue cannot be read on a dark background.
#[rustfmt::skip]
const NAMED: [u32; 16] = [
    0x000000, 0xe0524d, 0x3fb950, 0xd9b530, 0x4a80e8, 0xc263d6, 0x2fb5c4, 0xd0d0d0,
    0x7a7f8a, 0xff7b72, 0x6be37c, 0xf7e05e, 0x79adff, 0xe79bf5, 0x6be0ec, 0xffffff,
];

/// One of xterm's 256 colours.
pub fn indexed(index: u8) -> Rgb {
    match index {
        0..16 => {
            let [_, rgb @ ..] = NAMED[usize::from(index)].to_be_bytes();
            rgb
        }
        16..232 => {
            let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
            [36, 6, 1].map(|place| level((index - 16) / place % 6))
        }
        232.. => [8 + 10 * (index - 232); 3],
    }
}

pub fn halfway(one: Rgb, other: Rgb) -> Rgb {
    [0, 1, 2].map(|channel| one[channel].midpoint(other[channel]))
}

/// The first 256 colours asked for. Later ones get the nearest of those.
#[derive(Default)]
pub struct Palette(Vec<Rgb>);

impl Palette {
    pub fn index(&mut self, colour: Rgb) -> u8 {
        if self.0.len() < 256 && !self.0.contains(&colour) {
            self.0.push(colour);
        }
        let distance = |known: &Rgb| -> u32 {
            known.iter().zip(colour).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
        };
        let nearest = self.0.iter().zip(0..=255).min_by_key(|(known, _)| distance(known));
        nearest.map_or(0, |(_, index)| index)
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }
}
