//! `NAME.wasm`: the engine, then a label and the bundle as custom sections.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wasm_encoder::{CustomSection, Section};

use crate::sections::sections;

/// Changes with the label, and with `js/engine/wit/engine.wit`.
const FORMAT: u8 = 1;
const LABEL: &str = "belljar:npm/label";
const BUNDLE: &str = "belljar:npm/bundle";

/// What a component was built from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// Such as `npm:name@1.2.3`.
    pub source: String,
    /// The fingerprint of its lock.
    pub lock: String,
    /// The fingerprint of the engine's and the builder's sources.
    pub workshop: String,
    pub hints: Hints,
}

/// What the bundle mentions. A package can hide any of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hints {
    pub hosts: Vec<String>,
    pub variables: Vec<String>,
}

pub struct Packed<'a> {
    /// A whole component.
    pub engine: &'a [u8],
    pub label: Label,
    pub bundle: &'a str,
}

impl<'a> Packed<'a> {
    /// Whether `component` says that it holds an npm server.
    pub fn is(component: &[u8]) -> bool {
        sections(component).any(|it| it.named(LABEL).is_some())
    }

    pub fn read(component: &'a [u8]) -> Result<Self> {
        let find = |name| sections(component).find_map(|it| Some((it.at, it.named(name)?)));
        let read = || {
            let ((end, label), (_, bundle)) = find(LABEL).zip(find(BUNDLE)).context("cut short")?;
            let (format, label) = label.split_first().context("cut short")?;
            ensure!(*format == FORMAT, "its format is {format}");
            let (label, bundle) = (serde_json::from_slice(label)?, str::from_utf8(bundle)?);
            Ok(Self { engine: &component[..end], label, bundle })
        };
        read().context("it is damaged, or from another release; `belljar sync` builds it again")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut label = vec![FORMAT];
        serde_json::to_writer(&mut label, &self.label).expect("its keys are strings");
        let mut component = self.engine.to_vec();
        for (name, data) in [(LABEL, &label[..]), (BUNDLE, self.bundle.as_bytes())] {
            CustomSection { name: name.into(), data: data.into() }.append_to(&mut component);
        }
        component
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_back_whole_or_not_at_all() {
        let text = String::from("x");
        let (lock, workshop) = (text.clone(), text.clone());
        let label = Label { source: text, lock, workshop, hints: Hints::default() };
        let packed = Packed { engine: b"\0asm\x0d\0\x01\0", label, bundle: "é" };
        let bytes = packed.to_bytes();
        let read = Packed::read(&bytes).unwrap();
        assert_eq!((read.engine, read.label, read.bundle), (packed.engine, packed.label, "é"));
        assert!(Packed::is(&bytes) && !Packed::is(packed.engine));
        assert!((0..bytes.len()).all(|end| Packed::read(&bytes[..end]).is_err()));
    }
}
