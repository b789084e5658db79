//! Lays out what `capture-pane -e` prints: lines of text, SGR attributes and the line-drawing set.

use unicode_width::UnicodeWidthChar;
use vte::{Params, ParamsIter, Parser, Perform};

use super::colour::{self, INK, PAPER, Rgb};

#[derive(Clone, Copy)]
pub struct Cell {
    pub character: char,
    /// A wide character fills two cells, which both name it.
    pub is_wide: bool,
    pub is_right_half: bool,
    pub ink: Rgb,
    pub paper: Rgb,
    pub bold: bool,
    pub underline: bool,
    pub strike: bool,
}

pub struct Grid {
    /// Row by row.
    pub cells: Vec<Cell>,
    columns: usize,
    x: usize,
    y: usize,
    pen: Pen,
    is_drawing_lines: bool,
}

impl Grid {
    pub fn parse(styled: &str, columns: usize, rows: usize) -> Self {
        let pen = Pen::default();
        let cells = vec![pen.cell(' '); columns * rows];
        let mut grid = Self { cells, columns, x: 0, y: 0, pen, is_drawing_lines: false };
        Parser::new().advance(&mut grid, styled.as_bytes());
        grid
    }

    pub fn show_cursor(&mut self, x: usize, y: usize) {
        let is_on_wide = self.at(x, y).is_some_and(|cell| cell.is_wide && !cell.is_right_half);
        for x in x..=x + usize::from(is_on_wide) {
            if let Some(cell) = self.at(x, y) {
                (cell.ink, cell.paper) = (cell.paper, cell.ink);
            }
        }
    }

    fn at(&mut self, x: usize, y: usize) -> Option<&mut Cell> {
        self.cells.chunks_mut(self.columns).nth(y)?.get_mut(x)
    }
}

impl Perform for Grid {
    fn print(&mut self, character: char) {
        let character = if self.is_drawing_lines { line_drawing(character) } else { character };
        let width = character.width().unwrap_or(0).min(2);
        let drawn = Cell { is_wide: width == 2, ..self.pen.cell(character) };
        for half in 0..width {
            if let Some(cell) = self.at(self.x, self.y) {
                *cell = Cell { is_right_half: half == 1, ..drawn };
            }
            self.x += 1;
        }
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => (self.x, self.y) = (0, self.y + 1),
            b'\t' => (self.x % 8..8).for_each(|_| self.print(' ')),
            0x0e => self.is_drawing_lines = true,
            0x0f => self.is_drawing_lines = false,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: char) {
        if action == 'm' {
            self.pen.apply(parameters.iter());
        }
    }
}

/// DEC's special graphics, which stand in for `` ` `` to `~`.
fn line_drawing(character: char) -> char {
    let mut graphics = "◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·".chars();
    match character {
        '`'..='~' => graphics.nth(character as usize - '`' as usize).unwrap_or(character),
        '+' => '→',
        ',' => '←',
        '-' => '↑',
        '.' => '↓',
        '0' => '█',
        _ => character,
    }
}

#[derive(Default)]
struct Pen {
    ink: Option<Rgb>,
    paper: Option<Rgb>,
    bold: bool,
    dim: bool,
    underline: bool,
    reverse: bool,
    concealed: bool,
    strike: bool,
}

impl Pen {
    fn cell(&self, character: char) -> Cell {
        let (ink, paper) = (self.ink.unwrap_or(INK), self.paper.unwrap_or(PAPER));
        let (ink, paper) = if self.reverse { (paper, ink) } else { (ink, paper) };
        Cell {
            character: if self.concealed { ' ' } else { character },
            is_wide: false,
            is_right_half: false,
            ink: if self.dim { colour::halfway(ink, paper) } else { ink },
            paper,
            bold: self.bold,
            underline: self.underline,
            strike: self.strike,
        }
    }

    fn apply(&mut self, mut parameters: ParamsIter) {
        while let Some([code, details @ ..]) = parameters.next() {
            let named = |first: u16| Some(colour::indexed((code - first) as u8));
            match code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                22 => (self.bold, self.dim) = (false, false),
                4 | 24 => self.underline = *code == 4 && details != [0],
                7 | 27 => self.reverse = *code == 7,
                8 | 28 => self.concealed = *code == 8,
                9 | 29 => self.strike = *code == 9,
                30..=37 => self.ink = named(30),
                40..=47 => self.paper = named(40),
                90..=97 => self.ink = named(90 - 8),
                100..=107 => self.paper = named(100 - 8),
                38 => self.ink = extended_colour(details, &mut parameters),
                48 => self.paper = extended_colour(details, &mut parameters),
                // The underline's colour is not drawn, but its numbers are not attributes.
                58 => _ = extended_colour(details, &mut parameters),
                39 => self.ink = None,
                49 => self.paper = None,
                _ => {}
            }
        }
    }
}

/// `5;INDEX` or `2;R;G;B` from the parameters that follow, or the same after colons.
fn extended_colour(after_colons: &[u16], following: &mut ParamsIter) -> Option<Rgb> {
    let mut next = || following.next()?.first().map(|&number| number as u8);
    match *after_colons {
        [5, index] => Some(colour::indexed(index as u8)),
        [2, .., red, green, blue] => Some([red, green, blue].map(|level| level as u8)),
        [] => match next()? {
            5 => next().map(colour::indexed),
            2 => Some([next()?, next()?, next()?]),
            _ => None,
        },
        _ => None,
    }
}
