//! The outermost sections of a component.

use wasmparser::BinaryReader;

const HEADER_BYTES: usize = 8;
pub const CUSTOM: u8 = 0;
pub const COMPONENT: u8 = 4;

pub struct Section<'a> {
    /// Where it starts in the file.
    pub at: usize,
    pub id: u8,
    pub contents: &'a [u8],
}

impl<'a> Section<'a> {
    /// Its data, if it is the custom section of this name.
    pub fn named(&self, name: &str) -> Option<&'a [u8]> {
        let mut reader = BinaryReader::new(self.contents, 0);
        let matches = self.id == CUSTOM && reader.read_string().ok()? == name;
        matches.then(|| &self.contents[reader.current_position()..])
    }
}

/// Ends at the first that is damaged.
pub fn sections(component: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let mut reader = BinaryReader::new(component.get(HEADER_BYTES..).unwrap_or_default(), 0);
    std::iter::from_fn(move || {
        let at = HEADER_BYTES + reader.current_position();
        let (id, length) = (reader.read_u8().ok()?, reader.read_var_u32().ok()?);
        Some(Section { at, id, contents: reader.read_bytes(length as usize).ok()? })
    })
}
