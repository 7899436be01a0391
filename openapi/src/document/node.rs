//! A value of a description. It takes a third of the memory of `serde_json::Value`, and a member
//! that is missing or of the wrong type reads as empty, since real descriptions are loose.

use std::ops::Index;

use serde_json::{Number, Value};

/// Up to here, searching an object's members in turn is as quick as an index.
const FEW: usize = 16;

pub enum Node {
    Null,
    Bool(bool),
    Number(Number),
    Text(Box<str>),
    List(Box<[Node]>),
    Object { members: Box<[(Box<str>, Node)]>, by_key: Box<[u32]> },
}

impl Node {
    pub fn object(members: Vec<(Box<str>, Node)>) -> Self {
        let indexed = if members.len() > FEW { members.len() as u32 } else { 0 };
        let mut by_key: Box<[u32]> = (0..indexed).collect();
        by_key.sort_by_key(|position| &members[*position as usize].0);
        Self::Object { members: members.into(), by_key }
    }

    pub fn is_given(&self) -> bool {
        !matches!(self, Self::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object { .. })
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Text that says something.
    pub fn prose(&self) -> Option<&str> {
        self.text().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn flag(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            _ => self.text()?.parse().ok(),
        }
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub fn items(&self) -> &[Node] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn members(&self) -> impl ExactSizeIterator<Item = (&str, &Node)> + Clone {
        let members: &[_] = if let Self::Object { members, .. } = self { members } else { &[] };
        members.iter().map(|(key, value)| (&**key, value))
    }

    /// The value, unless it is a list or an object.
    pub fn scalar(&self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => number.clone().into(),
            Self::Text(text) => (**text).into(),
            Self::List(_) | Self::Object { .. } => return None,
        })
    }
}

impl Index<&str> for Node {
    type Output = Node;

    fn index(&self, key: &str) -> &Node {
        let Self::Object { members, by_key } = self else { return &Self::Null };
        let found = if by_key.is_empty() {
            members.iter().find(|(name, _)| **name == *key)
        } else {
            let at = by_key.binary_search_by_key(&key, |position| &*members[*position as usize].0);
            at.ok().map(|at| &members[by_key[at] as usize])
        };
        found.map_or(&Self::Null, |(_, value)| value)
    }
}
