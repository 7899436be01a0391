//! `wasi:keyvalue/store`, and what the other two interfaces share with it.

use wasmtime::StoreContextMut;
use wasmtime::component::{
    ComponentType, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType,
};

use super::{DRAFT, DRAFT_2};
use crate::sandbox::State;
use crate::sandbox::store::{Action, Operation, Refusal, Reply};

/// Only a name. Rights are checked at each use, since a kept instance's handle outlives a call.
pub struct Bucket(pub String);

pub type Handle = Resource<Bucket>;
pub type Context<'a> = StoreContextMut<'a, State>;
pub type Answer<T> = wasmtime::Result<(Result<T, Error>,)>;

#[derive(ComponentType, Lower)]
#[component(variant)]
pub enum Error {
    #[component(name = "no-such-store")]
    #[expect(dead_code, reason = "the interface's case; any name opens a bucket")]
    NoSuchStore,
    #[component(name = "access-denied")]
    AccessDenied,
    #[component(name = "other")]
    Other(String),
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Page<Cursor> {
    keys: Vec<String>,
    cursor: Option<Cursor>,
}

pub async fn perform(store: &mut Context<'_>, operation: Operation) -> Result<Reply, Error> {
    let environment = store.data().environment().ok_or(Error::AccessDenied)?;
    environment.use_store(operation).await.map_err(|refusal| match refusal {
        Refusal::Denied => Error::AccessDenied,
        other => Error::Other(other.to_string()),
    })
}

/// An action, its keys and its values.
pub type Asked = (Action, Vec<String>, Vec<Vec<u8>>);

/// Does what is `asked` in a bucket, and gives the guest what `read` makes of the reply.
pub fn in_bucket<'a, T>(
    mut store: Context<'a>,
    bucket: Handle,
    (action, keys, values): Asked,
    read: impl FnOnce(Reply) -> T + Send + 'a,
) -> Box<dyn Future<Output = Answer<T>> + Send + 'a> {
    Box::new(async move {
        let bucket = store.data().table.get(&bucket)?.0.clone();
        Ok((perform(&mut store, Operation { action, bucket, keys, values }).await.map(read),))
    })
}

/// The value of the one key that was asked for.
pub fn only_value(mut reply: Reply) -> Option<Vec<u8>> {
    reply.values.pop().flatten()
}

pub fn define_resource<T: 'static>(
    interface: &mut LinkerInstance<State>,
    name: &str,
) -> wasmtime::Result<()> {
    interface.resource(name, ResourceType::host::<T>(), |mut store, handle| {
        store.data_mut().table.delete(Resource::<T>::new_own(handle))?;
        Ok(())
    })
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    link_version::<u64>(linker, DRAFT)?;
    link_version::<String>(linker, DRAFT_2)
}

/// The versions differ only in the type of a page's cursor.
fn link_version<Cursor>(linker: &mut Linker<State>, version: &str) -> wasmtime::Result<()>
where
    Cursor: Lift + Lower + ToString + std::str::FromStr + 'static,
{
    let mut it = linker.instance(&format!("wasi:keyvalue/store@{version}"))?;
    define_resource::<Bucket>(&mut it, "bucket")?;
    it.func_wrap_async("open", |mut store, (name,): (String,)| {
        Box::new(async move {
            let (bucket, keys, values) = (name.clone(), Vec::new(), Vec::new());
            let opening = Operation { action: Action::Open, bucket, keys, values };
            Ok((match perform(&mut store, opening).await {
                Ok(_) => Ok(store.data_mut().table.push(Bucket(name))?),
                Err(error) => Err(error),
            },))
        })
    })?;
    it.func_wrap_async("[method]bucket.get", |store, (bucket, key)| {
        in_bucket(store, bucket, (Action::Get, vec![key], vec![]), only_value)
    })?;
    it.func_wrap_async("[method]bucket.set", |store, (bucket, key, value)| {
        in_bucket(store, bucket, (Action::Set, vec![key], vec![value]), drop)
    })?;
    it.func_wrap_async("[method]bucket.delete", |store, (bucket, key)| {
        in_bucket(store, bucket, (Action::Delete, vec![key], vec![]), drop)
    })?;
    it.func_wrap_async("[method]bucket.exists", |store, (bucket, key)| {
        in_bucket(store, bucket, (Action::Exists, vec![key], vec![]), |it| it.number.is_some())
    })?;
    it.func_wrap_async(
        "[method]bucket.list-keys",
        |store, (bucket, cursor): (_, Option<Cursor>)| {
            let Ok(after) = cursor.map_or(Ok(0), |cursor| cursor.to_string().parse()) else {
                let error = Error::Other("that cursor is not one that list-keys gave".into());
                return Box::new(async { Ok((Err(error),)) });
            };
            in_bucket(store, bucket, (Action::List { after }, vec![], vec![]), |reply| {
                let keys =
                    reply.values.iter().flatten().map(|it| String::from_utf8_lossy(it).into());
                let cursor = reply.number.and_then(|last| last.to_string().parse::<Cursor>().ok());
                Page { keys: keys.collect(), cursor }
            })
        },
    )
}
