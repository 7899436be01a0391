//! Rust for the contract in `wit/`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "server",
    exports: { default: async },
});

pub use self::belljar::tool::{client, tracing, types};
pub use self::exports::belljar::tool::{completion, prompts, resources, tools};
