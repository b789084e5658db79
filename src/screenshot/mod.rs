//! A pane as a PNG, because a phone wraps 80 columns of text into noise.

mod colour;
mod font;
mod grid;

use std::io::{self, Write};

use self::colour::Palette;
use self::font::{Font, Glyph};
use self::grid::{Cell, Grid};

/// A pane that an attached terminal made larger than this is cropped.
const MAX_COLUMNS: usize = 240;
const MAX_ROWS: usize = 100;
const CELL_WIDTH: usize = 8;
const CELL_HEIGHT: usize = 16;
/// Chat apps turn pictures into JPEG, which smears one-pixel strokes, and shrink larger ones.
const DOUBLE_UP_TO: usize = 1280;

/// Draws the output of `tmux capture-pane -p -e -N`, with the cursor at column and row `cursor`.
pub fn render(
    styled: &str,
    columns: usize,
    rows: usize,
    cursor: Option<(usize, usize)>,
) -> io::Result<Vec<u8>> {
    let (columns, rows) = (columns.clamp(1, MAX_COLUMNS), rows.clamp(1, MAX_ROWS));
    let mut grid = Grid::parse(styled, columns, rows);
    if let Some((x, y)) = cursor {
        grid.show_cursor(x, y);
    }
    let mut palette = Palette::default();
    let colours: Vec<_> =
        grid.cells.iter().map(|cell| [cell.paper, cell.ink].map(|c| palette.index(c))).collect();

    let font = Font::for_characters(grid.cells.iter().map(|cell| cell.character));

    let (width, height) = (columns * CELL_WIDTH, rows * CELL_HEIGHT);
    let scale = if width.max(height) * 2 <= DOUBLE_UP_TO { 2 } else { 1 };
    let mut picture = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut picture, (width * scale) as u32, (height * scale) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(palette.bytes());
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    // One line of pixels at a time, so that the bitmap is never in memory.
    let mut stream = writer.stream_writer()?;
    let mut line = vec![0; width * scale];
    for (cells, colours) in grid.cells.chunks(columns).zip(colours.chunks(columns)) {
        for y in 0..CELL_HEIGHT {
            for ((cell, colours), pixels) in
                cells.iter().zip(colours).zip(line.chunks_mut(CELL_WIDTH * scale))
            {
                let inked = strokes(cell, font.glyph(cell.character), y);
                for (x, pixel) in pixels.chunks_mut(scale).enumerate() {
                    pixel.fill(colours[usize::from(inked << x & 0x80 != 0)]);
                }
            }
            (0..scale).try_for_each(|_| stream.write_all(&line))?;
        }
    }
    stream.finish()?;
    writer.finish()?;
    Ok(picture)
}

/// The inked pixels of line `y` of a cell, leftmost in the highest bit.
fn strokes(cell: &Cell, glyph: &Glyph, y: usize) -> u8 {
    if (cell.underline && y == CELL_HEIGHT - 1) || (cell.strike && y == CELL_HEIGHT / 2) {
        return 0xff;
    }
    let bits = match (glyph.is_wide, cell.is_wide) {
        (true, false) => squeezed(glyph.lines[y]),
        (false, true) => glyph.lines[y] >> 4,
        _ => glyph.lines[y],
    };
    // Thickening would close the one-pixel gaps in a Chinese character.
    let bits = if cell.bold && !cell.is_wide { bits | bits >> 1 } else { bits };
    bits.to_be_bytes()[usize::from(cell.is_right_half)]
}

/// Halves a line of a 16-pixel glyph to which the terminal gives one cell.
fn squeezed(bits: u16) -> u16 {
    (0..8).filter(|pair| bits << (2 * pair) & 0xc000 != 0).map(|x| 0x8000 >> x).sum()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::colour::{INK, PAPER, Rgb, indexed};
    use super::*;

    struct Picture {
        width: usize,
        pixels: Vec<Rgb>,
    }

    impl Picture {
        fn of(styled: &str, columns: usize, rows: usize, cursor: Option<(usize, usize)>) -> Self {
            let png = render(styled, columns, rows, cursor).unwrap();
            let mut decoder = png::Decoder::new(io::Cursor::new(png));
            decoder.set_transformations(png::Transformations::EXPAND);
            let mut reader = decoder.read_info().unwrap();
            let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
            let width = reader.next_frame(&mut bytes).unwrap().width as usize;
            Self { width, pixels: bytes.as_chunks().0.to_vec() }
        }

        fn line(styled: &str) -> Self {
            Self::of(styled, 6, 1, None)
        }

        /// The colours in one cell of a one-line picture.
        fn colours(&self, column: usize) -> BTreeSet<Rgb> {
            let lines = self.pixels.chunks(self.width);
            lines.flat_map(|line| &line[column * 16..][..16]).copied().collect()
        }

        fn inked(&self) -> usize {
            self.pixels.iter().filter(|&&pixel| pixel != PAPER).count()
        }
    }

    #[test]
    fn every_kind_of_colour_is_drawn() {
        let picture = Picture::line(
            "\x1b[31;104ma\x1b[0;38;5;196mb\x1b[38;2;1;2;3;48:2::4:5:6mc\x1b[0;7m \x1b[27;58;5;1mx",
        );
        assert_eq!(picture.colours(0), [indexed(1), indexed(12)].into());
        assert_eq!(picture.colours(1), [[255, 0, 0], PAPER].into());
        assert_eq!(picture.colours(2), [[1, 2, 3], [4, 5, 6]].into());
        assert_eq!(picture.colours(3), [INK].into());
        assert_eq!(picture.colours(4), [INK, PAPER].into());
        assert_eq!(picture.colours(5), [PAPER].into());
    }

    #[test]
    fn bold_and_underline_add_ink_and_concealed_text_has_none() {
        let plain = Picture::line("a").inked();
        assert!(Picture::line("\x1b[1ma").inked() > plain);
        assert_eq!(Picture::line("\x1b[4:3ma").inked(), plain + 16 * 2);
        assert_eq!(Picture::line("\x1b[8ma").inked(), 0);
    }

    #[test]
    fn chinese_takes_two_cells_and_the_cursor_covers_both() {
        let picture = Picture::line("中e\u{301}\x1b[41m ");
        assert_eq!(picture.colours(1), [INK, PAPER].into());
        assert_eq!(picture.colours(3), [indexed(1)].into());
        let under_cursor = Picture::of("中", 6, 1, Some((0, 0)));
        assert_eq!(under_cursor.inked() + Picture::line("中").inked(), 32 * 32);
    }

    #[test]
    fn the_line_drawing_set_gives_box_characters() {
        assert!(Picture::line("\x0elqkx\x0fq").pixels == Picture::line("┌─┐│q").pixels);
    }

    #[test]
    fn colours_beyond_the_palette_take_the_nearest() {
        let reds: Vec<_> = (0..=255).map(|red| format!("\x1b[48;2;{red};0;0m ")).collect();
        let styled = format!("{}\n{}", reds[..128].concat(), reds[128..].concat());
        let last = *Picture::of(&styled, 128, 2, None).pixels.last().unwrap();
        assert_eq!(last, [254, 0, 0]);
    }

    #[test]
    fn the_size_is_bounded() {
        let usual = Picture::of("", 80, 30, None);
        assert_eq!((usual.width, usual.pixels.len() / usual.width), (1280, 960));
        assert_eq!(Picture::of("", usize::MAX, 0, Some((9999, 9999))).width, 1920);
    }

    proptest! {
        #[test]
        fn any_text_gives_a_picture(
            pieces in prop::collection::vec(
                prop::sample::select(&["\x1b[", "38", "2", "5", "999", ";", ":", "m", "中", "😀",
                    "\n", "\t", "\x0e", "~", "\u{301}"][..]),
                0..40,
            ),
            cursor in (0..5usize, 0..3usize),
        ) {
            prop_assert_eq!(Picture::of(&pieces.concat(), 3, 2, Some(cursor)).width, 48);
        }
    }
}
