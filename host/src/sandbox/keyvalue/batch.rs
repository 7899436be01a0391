//! `wasi:keyvalue/batch`: many keys in one transaction.

use std::borrow::Cow;

use wasmtime::component::types::{ComponentItem, Type};
use wasmtime::component::{Component, Linker, Lower};

use super::buckets::in_bucket;
use super::{DRAFT, DRAFT_2};
use crate::sandbox::State;
use crate::sandbox::store::Action;

fn interface(version: &str) -> String {
    format!("wasi:keyvalue/batch@{version}")
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    for version in [DRAFT, DRAFT_2] {
        let mut it = linker.instance(&interface(version))?;
        it.func_wrap_async("set-many", |store, (bucket, pairs): (_, Vec<(String, Vec<u8>)>)| {
            let (keys, values) = pairs.into_iter().unzip();
            in_bucket(store, bucket, (Action::Set, keys, values), drop)
        })?;
        it.func_wrap_async("delete-many", |store, (bucket, keys)| {
            in_bucket(store, bucket, (Action::Delete, keys, vec![]), drop)
        })?;
    }
    link_get_many(linker, DRAFT, optional_pair)?;
    link_get_many(linker, DRAFT_2, |key, value| (key, value))
}

fn optional_pair(key: String, value: Option<Vec<u8>>) -> Option<(String, Vec<u8>)> {
    Some((key, value?))
}

fn link_get_many<Pair: Lower + 'static>(
    linker: &mut Linker<State>,
    version: &str,
    pair: fn(String, Option<Vec<u8>>) -> Pair,
) -> wasmtime::Result<()> {
    let mut it = linker.instance(&interface(version))?;
    it.func_wrap_async("get-many", move |store, (bucket, keys): (_, Vec<String>)| {
        in_bucket(store, bucket, (Action::Get, keys.clone(), vec![]), move |reply| {
            Vec::from_iter(keys.into_iter().zip(reply.values).map(|(key, it)| pair(key, it)))
        })
    })
}

/// The linker for `component`. The second draft changed the result of `get-many` and kept its
/// version, and components are built against both.
pub fn adapted<'a>(
    linker: &'a Linker<State>,
    component: &Component,
) -> wasmtime::Result<Cow<'a, Linker<State>>> {
    let mut linker = Cow::Borrowed(linker);
    if let Some(Type::Option(_)) = imported_pair(component) {
        link_get_many(linker.to_mut(), DRAFT_2, optional_pair)?;
    }
    Ok(linker)
}

fn imported_pair(component: &Component) -> Option<Type> {
    let (kind, engine) = (component.component_type(), component.engine());
    let batch = kind.get_import(engine, &interface(DRAFT_2))?.ty;
    let ComponentItem::ComponentInstance(batch) = batch else { return None };
    let function = batch.get_export(engine, "get-many")?.ty;
    let ComponentItem::ComponentFunc(function) = function else { return None };
    let Type::Result(result) = function.results().next()? else { return None };
    let Type::List(pairs) = result.ok()? else { return None };
    Some(pairs.ty())
}
