//! Wasmtime's typed calls, for types that are known only at run time. Its dynamic calls would make
//! a 48-byte value of each byte in a list, and copy each field's name.
//!
//! These are the traits that its derive macros implement. They may change in any major version.

#![expect(unsafe_code, reason = "the traits are unsafe to implement")]

use std::mem::MaybeUninit;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use wasmtime::component::__internal::wasmtime_environ::component::MAX_FLAT_PARAMS;
use wasmtime::component::__internal::{
    CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext,
};
use wasmtime::component::{ComponentNamedList, ComponentType, Func, Lift, Lower};
use wasmtime::{Result, Store, ValRaw, bail, ensure};

use super::layout::Place;
use super::lift;
use super::lower::{Arguments, CoreArguments};
use crate::sandbox::State;

/// Stands for any number of core values that is always passed in memory.
const MANY: usize = MAX_FLAT_PARAMS + 1;

/// Calls a function whose result takes `flat_results` core values.
pub fn call(
    export: Func,
    store: &mut Store<State>,
    arguments: Arguments,
    flat_results: usize,
) -> Result<BoxFuture<'_, Result<Value>>> {
    // Only an `async` function can return more than one outside memory.
    macro_rules! by_count {
        ($($count:literal)*) => {
            match flat_results {
                0 => call_as::<0>(export, store, arguments),
                1 => call_as::<1>(export, store, arguments),
                $($count if export.ty(&*store).async_() => {
                    call_as::<$count>(export, store, arguments)
                })*
                _ => call_as::<MANY>(export, store, arguments),
            }
        };
    }
    by_count!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

fn call_as<const FLAT: usize>(
    export: Func,
    store: &mut Store<State>,
    arguments: Arguments,
) -> Result<BoxFuture<'_, Result<Value>>> {
    let export = export.typed::<Arguments, Json<FLAT>>(&*store)?;
    Ok(async move { Ok(export.call_async(store, arguments).await?.0) }.boxed())
}

/// Its address and length, in whichever encoding the instance uses.
pub fn lower_string<T>(context: &mut LowerContext<'_, T>, text: &str) -> Result<(usize, usize)> {
    let mut pair = MaybeUninit::new([ValRaw::u64(0); 2]);
    text.linear_lower_to_flat(context, InterfaceType::String, &mut pair)?;
    // SAFETY: it has been initialised from the start.
    let [address, length] = unsafe { pair.assume_init() };
    Ok((address.get_u32() as usize, length.get_u32() as usize))
}

// SAFETY: no function takes more core values than these, and one that takes fewer reads no further.
unsafe impl ComponentType for Arguments {
    type Lower = CoreArguments;
    const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

    /// They are lowered by the function's own type.
    fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
        Ok(())
    }
}

// SAFETY: they are lowered as the tuple of the parameters.
unsafe impl ComponentNamedList for Arguments {}

// SAFETY: every core value is written, and any bits are a valid number.
unsafe impl Lower for Arguments {
    fn linear_lower_to_flat<T>(
        &self,
        context: &mut LowerContext<'_, T>,
        ty: InterfaceType,
        flat: &mut MaybeUninit<CoreArguments>,
    ) -> Result<()> {
        flat.write(self.lower(context, ty)?);
        Ok(())
    }

    fn linear_lower_to_memory<T>(
        &self,
        _: &mut LowerContext<'_, T>,
        _: InterfaceType,
        _: usize,
    ) -> Result<()> {
        bail!("arguments find their own place in memory")
    }
}

/// A result of `FLAT` core values.
struct Json<const FLAT: usize>(Value);

// SAFETY: `typecheck` holds the result to as many core values as `Lower` has, or to one or more
// where Wasmtime reads only an address.
unsafe impl<const FLAT: usize> ComponentType for Json<FLAT> {
    type Lower = [ValRaw; FLAT];
    /// `lift` checks the real size and alignment.
    const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

    fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
        let count = types.types.canonical_abi(ty).flat_count(MAX_FLAT_PARAMS).unwrap_or(MANY);
        ensure!(count == FLAT || (FLAT == MANY && count > 1), "its result has another size");
        Ok(())
    }
}

// SAFETY: it is lifted as the tuple of the results.
unsafe impl<const FLAT: usize> ComponentNamedList for Json<FLAT> {}

// SAFETY: `lift` is safe code, which reads through slices.
unsafe impl<const FLAT: usize> Lift for Json<FLAT> {
    fn linear_lift_from_flat(
        context: &mut LiftContext<'_>,
        ty: InterfaceType,
        flat: &[ValRaw; FLAT],
    ) -> Result<Self> {
        lift::result(context, ty, flat, Place::Flat(0)).map(Self)
    }

    fn linear_lift_from_memory(
        context: &mut LiftContext<'_>,
        ty: InterfaceType,
        start: &[u8],
    ) -> Result<Self> {
        let address = start.as_ptr().addr() - context.memory().as_ptr().addr();
        lift::result(context, ty, &[], Place::Memory(address)).map(Self)
    }
}
