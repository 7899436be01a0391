//! What one instance's store holds.

use std::sync::{Arc, Weak};

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::cached_files::LocalFiles;
use super::call::CallSlot;
use super::file_access::BlockedFiles;
use super::limiter::Limiter;
use super::{Environment, Grants, Sandbox, clocks, env, http, random, stdio};

const MAX_HEADER_BYTES: usize = 32 << 10;

pub struct State {
    pub output_limit: usize,
    /// Whether it may have learnt anything of what a mount holds.
    pub looked_into_mounts: bool,
    pub(super) call: CallSlot,
    /// How many calls this instance has begun.
    pub(super) calls: u32,
    pub(super) grants: Arc<Grants>,
    pub(super) memory: Limiter,
    /// Set if it has mounts.
    pub(super) blocked_files: Option<Arc<BlockedFiles>>,
    /// Alive while a thread is opening a mount for it.
    pub(super) opening_mount: Weak<()>,
    pub(super) local_files: LocalFiles,
    /// Built on first use, which is a good part of a short call.
    wasi: Option<WasiCtx>,
    pub(super) table: ResourceTable,
    http: WasiHttpCtx,
    pub(super) outbound: http::Outbound,
}

impl State {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        let Sandbox { grants, limits, holdings, .. } = sandbox;
        let (mut table, mut http) = (ResourceTable::new(), WasiHttpCtx::new());
        table.set_max_capacity(sandbox.handles);
        http.set_field_size_limit(MAX_HEADER_BYTES);
        let call = CallSlot::default();
        Self {
            output_limit: limits.output.0 as usize,
            looked_into_mounts: false,
            calls: 0,
            grants: grants.clone(),
            memory: Limiter::new(call.clone(), limits.memory.0, holdings.account.charge(0)),
            blocked_files: (!grants.mounts.is_empty()).then(|| holdings.blocked_files.clone()),
            opening_mount: Weak::new(),
            local_files: LocalFiles::default(),
            wasi: None,
            table,
            http,
            outbound: http::Outbound::new(call.clone(), holdings.account.clone()),
            call,
        }
    }

    /// The environment of the call that is running.
    pub fn environment(&self) -> Option<Environment> {
        self.call.environment()
    }

    /// Counts this much memory for the call's result, once the host has it or surely never will.
    pub async fn make_room_for_result(&mut self, bytes: usize) {
        let (reservation, bytes) = (&mut self.memory.reservation, bytes as u64);
        if let Some(environment) = self.call.environment()
            && !reservation.grow_by(bytes, &environment.precedence).await
        {
            reservation.absorb(environment.sandbox.holdings.account.charge(bytes));
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(blocked) = &self.blocked_files {
            blocked.close_all(std::mem::take(&mut self.table), self.opening_mount.clone());
        }
    }
}

fn builder(grants: &Grants, call: &CallSlot) -> WasiCtxBuilder {
    let mut wasi = WasiCtxBuilder::new();
    wasi.args(&Vec::from_iter(grants.args.iter().map(|it| it.as_str())));
    env::provide(&mut wasi, &grants.env);
    clocks::provide(&mut wasi, call);
    random::provide(&mut wasi, call);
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
