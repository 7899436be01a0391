//! A path such as `/pets/{id}`, taken apart.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::operation::{Piece, may_climb};

const MAX_PATH: usize = 2000;
const NOT_IN_A_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'|')
    .add(b'{')
    .add(b'}');

pub struct Template {
    pub pieces: Vec<Piece>,
    pub query: Option<String>,
}

impl Template {
    pub fn parse(written: &str) -> Result<Self, String> {
        if written.len() > MAX_PATH {
            return Err(format!("its path is over the limit of {MAX_PATH} bytes"));
        }
        // Descriptions add a fragment to give one path several operations of a method.
        let written = written.split('#').next().unwrap_or_default().trim();
        // In `/pets{?tag}` and `/pets?tag={tag}`, the query only repeats the parameters.
        let written = written.split("{?").next().unwrap_or_default();
        let (path, query) = written.split_once('?').unwrap_or((written, ""));
        let fixed = query.split('&').filter(|pair| !pair.is_empty() && !pair.contains('{'));
        let query = fixed.map(encoded).reduce(|all, pair| format!("{all}&{pair}"));
        if may_climb(path) {
            return Err("its path has a `.` or `..` segment, which could leave the base URL".into());
        }

        let path = format!("/{}", path.trim_start_matches('/'));
        let (mut pieces, mut rest) = (Vec::new(), path.as_str());
        while let Some((literal, after)) = rest.split_once('{') {
            let (name, after) = after.split_once('}').ok_or("its path has a `{` with no `}`")?;
            if name.is_empty() {
                return Err("its path has a `{}` with no name".into());
            }
            pieces.extend([Piece::Literal(encoded(literal)), Piece::Variable(name.into())]);
            rest = after;
        }
        pieces.push(Piece::Literal(encoded(rest)));
        Ok(Self { pieces, query })
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Variable(name) => Some(name.as_str()),
            Piece::Literal(_) => None,
        })
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NOT_IN_A_URL).to_string()
}
