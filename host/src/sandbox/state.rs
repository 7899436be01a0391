//! What one instance's store holds.

use std::sync::Arc;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::call::CallSlot;
use super::memory::Limiter;
use super::{Grants, env, files, http, stdio};

const MAX_RANDOM_BYTES: u64 = 4 << 20;
const MAX_HEADER_BYTES: usize = 32 << 10;

pub struct State {
    pub output_limit: usize,
    pub(super) call: CallSlot,
    /// How many calls this instance has begun.
    pub(super) calls: u32,
    pub(super) grants: Arc<Grants>,
    pub(super) memory: Limiter,
    /// Built on first use: seeding its generators is a good part of a short call.
    wasi: Option<WasiCtx>,
    table: ResourceTable,
    http: WasiHttpCtx,
    outbound: http::Outbound,
}

impl State {
    pub(super) fn new(
        outbound: http::Outbound,
        memory: Limiter,
        handles: usize,
        output_limit: usize,
    ) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(handles);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(MAX_HEADER_BYTES);
        let (grants, call) = (outbound.grants.clone(), outbound.call.clone());
        Self { output_limit, call, calls: 0, grants, memory, wasi: None, table, http, outbound }
    }

    pub(super) fn open_mounts(&mut self) -> wasmtime::Result<()> {
        if !self.grants.mounts.is_empty() {
            let mut wasi = builder(&self.grants, &self.call);
            files::preopen(&mut wasi, &self.grants.mounts)?;
            self.wasi = Some(wasi.build());
        }
        Ok(())
    }
}

fn builder(grants: &Grants, call: &CallSlot) -> WasiCtxBuilder {
    let mut wasi = WasiCtxBuilder::new();
    wasi.max_random_size(MAX_RANDOM_BYTES);
    env::provide(&mut wasi, &grants.env);
    stdio::capture(&mut wasi, call);
    wasi
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.get_or_insert_with(|| builder(&self.grants, &self.call).build());
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outbound, table: &mut self.table, ctx: &mut self.http }
    }
}
