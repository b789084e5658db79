//! The build script. Compresses GNU Unifont, whose 2 MB table would be a third of the binary.
//!
//! The result is 256 pages of 256 characters, each a 16-bit length and that much deflated data.
//! A glyph is its width in pixels (0 if there is none), 16 left halves of lines, and 16 right halves.

fn main() {
    println!("cargo::rerun-if-changed=src/screenshot/pack_font.rs");
    #[cfg(feature = "screenshot")]
    {
        let mut font = Vec::new();
        for page in 0..256 {
            let glyphs: Vec<u8> = (page * 256..(page + 1) * 256).flat_map(glyph_bytes).collect();
            let packed = miniz_oxide::deflate::compress_to_vec(&glyphs, 9);
            font.extend(u16::try_from(packed.len()).expect("a page is about 8 KB").to_le_bytes());
            font.extend(packed);
        }
        let folder = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
        std::fs::write(std::path::Path::new(&folder).join("font"), font)
            .expect("OUT_DIR is writable");
    }
}

#[cfg(feature = "screenshot")]
fn glyph_bytes(code_point: u32) -> Vec<u8> {
    use unifont::Glyph;
    match char::from_u32(code_point).and_then(unifont::get_glyph) {
        Some(Glyph::Halfwidth(lines)) => [&[8], &lines[..], &[0; 16]].concat(),
        Some(Glyph::Fullwidth(lines)) => {
            let [left, right] = [0, 1].map(|half| lines.map(|line| line.to_be_bytes()[half]));
            [&[16], &left[..], &right[..]].concat()
        }
        None => vec![0; 33],
    }
}
