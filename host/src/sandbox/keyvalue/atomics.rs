//! `wasi:keyvalue/atomics`: counters, and compare-and-swap.

use wasmtime::component::{ComponentType, Linker, Lower, Resource};

use super::buckets::{
    Answer, Context, Error, Handle, define_resource, in_bucket, only_value, perform,
};
use super::{DRAFT, DRAFT_2};
use crate::config::Size;
use crate::sandbox::store::{Action, Operation};
use crate::sandbox::{Reservation, State};

/// What one instance's handles may hold before it gets no more.
const MAX_HELD: Size = Size(16 << 20);

/// A key, and its value when the handle was made.
struct Cas {
    bucket: String,
    key: String,
    value: Option<Vec<u8>>,
    weight: u64,
    _memory: Reservation,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum CasError {
    #[component(name = "store-error")]
    Store(Error),
    #[component(name = "cas-failed")]
    Failed(Resource<Cas>),
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut draft = linker.instance(&format!("wasi:keyvalue/atomics@{DRAFT}"))?;
    draft.func_wrap_async("increment", |store, (bucket, key, by): (_, _, u64)| {
        let asked = (Action::Increment { by: by.cast_signed() }, vec![key], vec![]);
        in_bucket(store, bucket, asked, |it| it.number.unwrap_or_default().cast_unsigned())
    })?;

    let mut it = linker.instance(&format!("wasi:keyvalue/atomics@{DRAFT_2}"))?;
    it.func_wrap_async("increment", |store, (bucket, key, by)| {
        let asked = (Action::Increment { by }, vec![key], vec![]);
        in_bucket(store, bucket, asked, |it| it.number.unwrap_or_default())
    })?;
    define_resource::<Cas>(&mut it, "cas")?;
    it.func_wrap_async("[static]cas.new", |store, (bucket, key)| {
        Box::new(new(store, bucket, key))
    })?;
    it.func_wrap("[method]cas.current", |store, (cas,): (Resource<Cas>,)| {
        Ok((Ok::<_, Error>(store.data().table.get(&cas)?.value.clone()),))
    })?;
    it.func_wrap_async("swap", |store, (cas, value)| Box::new(swap(store, cas, value)))
}

async fn new(mut store: Context<'_>, bucket: Handle, key: String) -> Answer<Resource<Cas>> {
    let table = &mut store.data_mut().table;
    let held = table.iter_mut().filter_map(|it| it.downcast_ref::<Cas>()).map(|it| it.weight);
    if held.sum::<u64>() >= MAX_HELD.0 {
        return Ok((Err(Error::Other(format!("its cas handles hold {MAX_HELD}; drop some"))),));
    }
    let (bucket, keys) = (table.get(&bucket)?.0.clone(), vec![key.clone()]);
    let reading = Operation { action: Action::Get, bucket: bucket.clone(), keys, values: vec![] };
    Ok((match perform(&mut store, reading).await {
        Ok(reply) => Ok(hold(&mut store, bucket, key, only_value(reply))?),
        Err(error) => Err(error),
    },))
}

async fn swap(
    mut store: Context<'_>,
    cas: Resource<Cas>,
    value: Vec<u8>,
) -> wasmtime::Result<(Result<(), CasError>,)> {
    let Cas { bucket, key, value: expected, .. } = store.data_mut().table.delete(cas)?;
    let (action, keys) = (Action::Swap { expected }, vec![key.clone()]);
    let swapping = Operation { action, bucket: bucket.clone(), keys, values: vec![value] };
    Ok((match perform(&mut store, swapping).await {
        Ok(reply) if reply.values.is_empty() => Ok(()),
        Ok(reply) => Err(CasError::Failed(hold(&mut store, bucket, key, only_value(reply))?)),
        Err(error) => Err(CasError::Store(error)),
    },))
}

fn hold(
    store: &mut Context<'_>,
    bucket: String,
    key: String,
    value: Option<Vec<u8>>,
) -> wasmtime::Result<Resource<Cas>> {
    let environment = store.data().environment().expect("a guest runs only in a call");
    let weight = (bucket.len() + key.len() + value.as_ref().map_or(0, Vec::len)) as u64;
    let _memory = environment.sandbox.holdings.account.charge(weight);
    Ok(store.data_mut().table.push(Cas { bucket, key, value, weight, _memory })?)
}
