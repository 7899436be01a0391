//! Many servers decode `%2F` before they choose a route, so a `/` in an argument could take a
//! request to another operation. An argument that may hold one still cannot do that.

use crate::operation::{Operation, Piece, decoded};

/// Stands for a variable in a path. No literal holds one.
const VARIABLE: char = '{';

impl Operation {
    /// Refuses a `path` of this operation's that leads to another of `all` once it is decoded.
    pub(super) fn check_route(&self, path: &str, all: &[Self]) -> Result<(), String> {
        let as_sent: Vec<_> = segments(path).map(|it| decoded(it).to_lowercase()).collect();
        let as_decoded: Vec<_> = as_sent.iter().flat_map(|it| segments(it)).collect();
        if as_sent == as_decoded {
            return Ok(());
        }
        let as_sent: Vec<_> = as_sent.iter().map(String::as_str).collect();
        let mut alike = all
            .iter()
            .filter(|it| it.method == self.method || it.method.is_safe() && self.method.is_safe());
        match alike.find(|it| it.leads_to(&as_decoded) && !it.leads_to(&as_sent)) {
            None => Ok(()),
            Some(Self { name, .. }) => Err(format!(
                "a `/` in the path's arguments could take the request to `{name}`, another operation"
            )),
        }
    }

    /// Whether `path` is this operation's, or goes on from it, as its last argument may.
    fn leads_to(&self, path: &[&str]) -> bool {
        let pieces = self.path.iter().map(|piece| match piece {
            Piece::Literal(text) => decoded(text).to_lowercase(),
            Piece::Variable(_) => VARIABLE.into(),
        });
        let (template, mut path) = (pieces.collect::<String>(), path.iter());
        segments(&template).all(|wanted| path.next().is_some_and(|it| fits(it, wanted)))
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|segment| !segment.is_empty())
}

fn fits(segment: &str, wanted: &str) -> bool {
    match wanted.split_once(VARIABLE).zip(wanted.rsplit_once(VARIABLE)) {
        Some(((start, _), (_, end))) => segment.starts_with(start) && segment.ends_with(end),
        // Some servers drop `;parameters`.
        None => segment == wanted || segment.split(';').next() == Some(wanted),
    }
}
