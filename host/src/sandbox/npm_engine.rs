//! What the engine of npm servers imports beside WASI. None of it reaches anything.

use wasmtime::component::Linker;

use super::State;

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut utf8 = linker.instance("belljar:npm/utf8")?;
    utf8.func_wrap("encode", |_, (text,): (String,)| Ok((text.into_bytes(),)))?;
    utf8.func_wrap("decode", |_, (bytes,): (Vec<u8>,)| {
        Ok((String::from_utf8_lossy(&bytes).into_owned(),))
    })?;
    // QuickJS's own `import()`, which a bundle has no use for.
    let mut loader = linker.instance("local:init/module-loader")?;
    ["resolve", "load"].into_iter().try_for_each(|name| {
        loader.func_new(name, |_, _, _, _| wasmtime::bail!("it loaded a module outside its bundle"))
    })
}
