//! Raw sockets and name lookup link, and are always refused. WASI's own refusal would be silent.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::tcp::TcpSocket;
use wasmtime_wasi::p2::bindings::sockets::udp::UdpSocket;

use super::call::Advice;
use super::{State, WASI};
use crate::recorder::Capability;

const NO_GRANT: &str = "Nothing grants this. The tool must use wasi:http, under an [[http]] rule.";

type Refused<T> = wasmtime::Result<(Result<Resource<T>, ErrorCode>,)>;

fn refuse<T>(store: &StoreContextMut<'_, State>, what: &str) -> Refused<T> {
    store.data().call.with(|call| call.deny(Capability::Socket, what, Advice::none(NO_GRANT)));
    Ok((Err(ErrorCode::AccessDenied),))
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker
        .instance(&format!("wasi:sockets/tcp-create-socket@{WASI}"))?
        .func_wrap("create-tcp-socket", |store, _: (IpAddressFamily,)| {
            refuse::<TcpSocket>(&store, "a TCP socket")
        })?;
    linker
        .instance(&format!("wasi:sockets/udp-create-socket@{WASI}"))?
        .func_wrap("create-udp-socket", |store, _: (IpAddressFamily,)| {
            refuse::<UdpSocket>(&store, "a UDP socket")
        })?;
    linker.instance(&format!("wasi:sockets/ip-name-lookup@{WASI}"))?.func_wrap(
        "resolve-addresses",
        |store, (_, name): (Resource<Network>, String)| {
            refuse::<ResolveAddressStream>(&store, &format!("a name lookup of {name}"))
        },
    )?;
    Ok(())
}
