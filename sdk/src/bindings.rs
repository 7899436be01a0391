//! Rust for the contract in `wit/`.

wit_bindgen::generate!({
    world: "server",
    path: "wit",
    additional_derives: [PartialEq],
});

#[cfg(target_arch = "wasm32")]
pub use self::belljar::tool::client;
pub use self::belljar::tool::{tracing, types};
pub use self::exports::belljar::tool::{completion, prompts, resources, tools};

/// Implements the world's exports, in `registry`.
pub struct Component;

// This must share a module with `generate!`. The linker takes from a library only the object
// files that it needs, and the exports are what make it take the one that describes the world.
#[cfg(target_arch = "wasm32")]
export!(Component);
