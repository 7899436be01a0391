//! From a component's bytes to code that is compiled and linked.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};
use wasmtime::Engine;
use wasmtime::component::{Component, InstancePre, Linker};

use super::cache::Cache;
use super::{
    State, client, clocks, compile, cores, engine, env, file_access, http, keyvalue, limits,
    logging, npm_engine, otel, random, sockets, tracing,
};

const WASM_PAGE: u64 = 64 << 10;
/// Each small compiler takes under 100 MiB.
const MAX_SMALL_COMPILERS: usize = 4;

/// Each call holds one, so it is a single pointer.
#[derive(Clone)]
pub struct Program(Arc<Linked>);

/// A compiled and linked component.
pub struct Linked {
    pub pre: InstancePre<State>,
    pub imports: Vec<String>,
}

impl Deref for Program {
    type Target = Linked;

    fn deref(&self) -> &Linked {
        &self.0
    }
}

impl Program {
    pub fn component(&self) -> &Component {
        self.pre.component()
    }

    pub(super) fn initial_memory(&self) -> u64 {
        let needs = self.component().resources_required();
        needs.and_then(|needs| needs.max_initial_memory_size).unwrap_or(0) * WASM_PAGE
    }

    /// How many instances fit into half of the pool.
    pub fn max_instances(&self) -> u32 {
        self.component().resources_required().map_or(engine::SLOTS / 2, |needs| {
            let by_memories = engine::SLOTS / 2 / needs.num_memories.max(1);
            by_memories.min(engine::TABLE_SLOTS / 2 / needs.num_tables.max(1)).max(1)
        })
    }
}

pub struct ProgramLoader {
    linker: Linker<State>,
    cache: Cache,
    small_compilers: Semaphore,
    large_compiler: Semaphore,
}

/// The right to run a compiler.
pub struct CompilerTurn<'a> {
    _permit: SemaphorePermit<'a>,
}

impl ProgramLoader {
    pub fn new() -> Result<Arc<Self>> {
        limits::raise_descriptor_limit();
        engine::check_address_space()?;
        Ok(Arc::new(Self {
            linker: linker(engine::usual())?,
            cache: Cache::open(),
            small_compilers: Semaphore::new(cores().min(MAX_SMALL_COMPILERS)),
            large_compiler: Semaphore::new(1),
        }))
    }

    pub fn cache_folder(&self) -> Option<&Path> {
        self.cache.folder()
    }

    /// The component whose SHA-256 is `digest`, if it has been compiled before. It blocks.
    pub fn cached(&self, digest: &str) -> Option<Result<Program>> {
        Some(self.link(&self.cache.get(digest)?))
    }

    /// Waits until a component of this size may be compiled. A large one takes every core and
    /// hundreds of megabytes, so those go one at a time.
    pub async fn compiler_turn(&self, bytes: usize) -> Result<CompilerTurn<'_>> {
        let compilers =
            if compile::is_large(bytes) { &self.large_compiler } else { &self.small_compilers };
        Ok(CompilerTurn { _permit: compilers.acquire().await? })
    }

    /// Compiles `bytes`, and caches the code under `key`. With none, nothing reaches the disk.
    pub async fn compile(
        self: &Arc<Self>,
        bytes: Vec<u8>,
        key: impl Into<Option<String>>,
        _turn: &CompilerTurn<'_>,
    ) -> Result<Program> {
        let (this, key) = (self.clone(), key.into());
        on_own_thread(move || this.link(&this.cache.compile(&bytes, key.as_deref())?)).await
    }

    fn link(&self, component: &Component) -> Result<Program> {
        let (kind, engine) = (component.component_type(), component.engine());
        let imports = kind.imports(engine).map(|(name, _)| name.to_owned()).collect();
        let own =
            (!Engine::same(engine, self.linker.engine())).then(|| linker(engine)).transpose()?;
        let linker = keyvalue::adapted(own.as_ref().unwrap_or(&self.linker), component)?;
        let pre = linker.instantiate_pre(component).map_err(|error| {
            anyhow!(
                "it needs an import that Belljar does not provide ({error:#}); rebuild it against \
                 WASI 0.2 alone, or compose it with a component that exports this"
            )
        })?;
        Ok(Program(Arc::new(Linked { pre, imports })))
    }
}

fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    // Some capabilities replace functions of WASI's.
    linker.allow_shadowing(true);
    let capabilities = [
        env::link,
        http::link,
        clocks::link,
        file_access::link,
        random::link,
        keyvalue::link,
        sockets::link,
        tracing::link,
        logging::link,
        otel::link,
        client::link,
        npm_engine::link,
    ];
    capabilities.iter().try_for_each(|link| link(&mut linker))?;
    Ok(linker)
}

/// A burst of loads would swell tokio's blocking pool, and tools' file operations can fill it.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (done, result) = oneshot::channel();
    std::thread::Builder::new().name("load".into()).spawn(move || done.send(work()).ok())?;
    result.await?
}
