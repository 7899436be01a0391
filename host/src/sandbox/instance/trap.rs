//! Where a component trapped, if its file names its functions.

use belljar_telemetry::redact::clip;
use wasmtime::WasmBacktrace;

/// Enough to see past the dozen functions that a Rust panic goes through.
pub const MAX_FRAMES: usize = 24;
const SHOWN_FRAMES: usize = 3;
const NAME_CHARS: usize = 120;
const RUNTIME: [&str; 7] = ["std::", "core::", "alloc::", "panic_abort::", "__", "rust_", "abort"];

/// Such as `, in shop::price, called by shop::total`. Empty if there are no names.
pub fn place(error: &wasmtime::Error) -> String {
    // Only the text is demangled. It has a line `0: 0x2a - module!function` for each frame.
    let text = error.downcast_ref::<WasmBacktrace>().map(ToString::to_string).unwrap_or_default();
    let names = text.lines().filter_map(|line| Some(line.split_once('!')?.1));
    let names = names.filter(|name| !name.starts_with("<wasm function")).map(without_hashes);
    let is_own =
        |name: &String| !RUNTIME.iter().any(|it| name.trim_start_matches('<').starts_with(it));
    let names: Vec<_> = names.filter(is_own).take(SHOWN_FRAMES).collect();
    if names.is_empty() { String::new() } else { format!(", in {}", names.join(", called by ")) }
}

/// Rust writes `shop[1f2e…]::price` or `shop::price::h1f2e…`, by its version.
fn without_hashes(name: &str) -> String {
    let is_hash = |text: &str| text.len() > 8 && text.bytes().all(|it| it.is_ascii_hexdigit());
    let name = name.rsplit_once("::h").filter(|(_, end)| is_hash(end)).map_or(name, |(it, _)| it);
    let name = clip(name, 2 * NAME_CHARS);
    let mut pieces = name.split('[');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(']') {
            Some((inside, rest)) if is_hash(inside) => plain += rest,
            _ => plain.extend(["[", piece]),
        }
    }
    clip(&plain, NAME_CHARS).into()
}
