//! A description's text as a tree, read under caps, and the references within it.

mod node;
mod read;

use std::cell::Cell;

use percent_encoding::percent_decode_str;

pub use self::node::Node;
use crate::clipped;

const MAX_REFERENCES_IN_A_ROW: usize = 32;
/// References let a small file stand for any amount. A step is about a byte of schema.
const MAX_STEPS: usize = 200 << 20;
const STEPS_PER_REFERENCE: usize = 16;

pub struct Document {
    pub root: Node,
    steps: Cell<usize>,
}

impl Document {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        Ok(Self { root: read::tree(bytes)?, steps: Cell::new(0) })
    }

    /// Counts work that references may have multiplied.
    pub fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    /// What `node` stands for: itself, or the end of its chain of `$ref`s.
    pub fn follow<'a>(&'a self, mut node: &'a Node) -> Result<&'a Node, String> {
        for _ in 0..MAX_REFERENCES_IN_A_ROW {
            let Some(reference) = node["$ref"].text() else { return Ok(node) };
            node = self.find(reference)?;
        }
        Err("its references go round in a circle".into())
    }

    pub fn find(&self, reference: &str) -> Result<&Node, String> {
        self.spend(STEPS_PER_REFERENCE + reference.len());
        let shown = || clipped(reference, 200);
        let pointer = reference.strip_prefix('#').ok_or_else(|| {
            let remedy = "bundle the description into one file";
            format!("it refers to `{}`, and nothing is fetched; {remedy}", shown())
        })?;
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let found = pointer.split('/').skip(1).fold(&self.root, |node, key| match node {
            Node::List(items) => {
                key.parse().ok().and_then(|n: usize| items.get(n)).unwrap_or(&Node::Null)
            }
            _ => &node[&key.replace("~1", "/").replace("~0", "~")],
        });
        match pointer.starts_with('/') && found.is_given() {
            true => Ok(found),
            false => Err(format!("it refers to `{}`, which is not in the description", shown())),
        }
    }
}
