//! A returned value, from an instance straight to JSON. Nothing that the instance wrote is trusted.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Number, Value};
use wasmtime::component::__internal::{CanonicalAbiInfo, InterfaceType, LiftContext};
use wasmtime::component::Lift;
use wasmtime::error::Context;
use wasmtime::{Result, ValRaw, ensure};

use super::layout::{self, Place};
use super::shape::key;

/// Fuel is the host's memory, which is paid for before it is taken.
const FUEL_PER_VALUE: usize = size_of::<Value>();
/// With its key, and its share of the object's table.
const FUEL_PER_MEMBER: usize = 2 * FUEL_PER_VALUE;
/// Enough for any result within the `output` limit, since a value takes two bytes of JSON or more.
pub const FUEL_PER_OUTPUT_BYTE: usize = FUEL_PER_VALUE / 2;

/// `ty` is the tuple of the function's results. With none, the value is null.
pub fn result(
    context: &mut LiftContext<'_>,
    ty: InterfaceType,
    flat: &[ValRaw],
    place: Place,
) -> Result<Value> {
    let types = context.types;
    let InterfaceType::Tuple(results) = ty else { wasmtime::bail!("results are not a tuple") };
    let Some(&ty) = types[results].types.first() else { return Ok(Value::Null) };
    let mut reader = Reader { context, flat };
    if let Place::Memory(address) = place {
        reader.check(address, 1, types.canonical_abi(&ty))?;
    }
    reader.value(place, ty)
}

struct Reader<'a, 'b> {
    context: &'a mut LiftContext<'b>,
    flat: &'a [ValRaw],
}

impl<'b> Reader<'_, 'b> {
    fn value(&mut self, mut place: Place, ty: InterfaceType) -> Result<Value> {
        let types = self.context.types;
        Ok(match ty {
            InterfaceType::Bool => (self.bits(place, 1) != 0).into(),
            InterfaceType::S8 => (self.bits(place, 1) as i8).into(),
            InterfaceType::U8 => (self.bits(place, 1) as u8).into(),
            InterfaceType::S16 => (self.bits(place, 2) as i16).into(),
            InterfaceType::U16 => (self.bits(place, 2) as u16).into(),
            InterfaceType::S32 => (self.bits(place, 4) as i32).into(),
            InterfaceType::U32 => self.bits(place, 4).into(),
            InterfaceType::S64 => (self.bits(place, 8) as i64).into(),
            InterfaceType::U64 => self.bits(place, 8).into(),
            InterfaceType::Float32 => float(widen(f32::from_bits(self.bits(place, 4) as u32))),
            InterfaceType::Float64 => float(f64::from_bits(self.bits(place, 8))),
            InterfaceType::Char => char::try_from(self.bits(place, 4) as u32)?.to_string().into(),
            InterfaceType::String => {
                let pair = self.pair(place).map(ValRaw::u32);
                String::linear_lift_from_flat(self.context, ty, &pair)?.into()
            }
            InterfaceType::List(list) => self.list(place, types[list].element)?,
            InterfaceType::Tuple(tuple) => {
                let items = &types[tuple].types;
                self.context.consume_fuel_array(items.len(), FUEL_PER_VALUE)?;
                let mut values = Vec::with_capacity(items.len());
                for ty in items {
                    values.push(self.value(place.take(types.canonical_abi(ty)), *ty)?);
                }
                values.into()
            }
            InterfaceType::Record(record) => {
                let fields = &types[record].fields;
                let mut object = Map::with_capacity(fields.len());
                for field in fields {
                    self.context.consume_fuel(FUEL_PER_MEMBER + field.name.len())?;
                    let place = place.take(types.canonical_abi(&field.ty));
                    object.insert(key(&field.name), self.value(place, field.ty)?);
                }
                object.into()
            }
            InterfaceType::Flags(flags) => {
                let known = (1 << types[flags].names.len()) - 1;
                let bits = self.bits(place, types[flags].abi.size32 as usize) & known;
                let mut names = Vec::with_capacity(bits.count_ones() as usize);
                for (index, name) in types[flags].names.iter().enumerate() {
                    if (bits >> index) & 1 == 1 {
                        self.context.consume_fuel(FUEL_PER_VALUE + name.len())?;
                        names.push(Value::from(name.as_str()));
                    }
                }
                names.into()
            }
            _ => self.case(place, ty)?,
        })
    }

    fn list(&mut self, place: Place, item: InterfaceType) -> Result<Value> {
        let abi = self.context.types.canonical_abi(&item);
        let [address, length] = self.pair(place).map(|it| it as usize);
        let bytes = self.check(address, length, abi)?;
        if matches!(item, InterfaceType::U8) {
            // Each is a byte of output or more, so what cannot fit is not encoded.
            self.context.consume_fuel_array(length, FUEL_PER_OUTPUT_BYTE)?;
            return Ok(STANDARD.encode(bytes).into());
        }
        self.context.consume_fuel_array(length, FUEL_PER_VALUE)?;
        let (mut items, mut next) = (Vec::with_capacity(length), Place::Memory(address));
        for _ in 0..length {
            items.push(self.value(next.take(abi), item)?);
        }
        Ok(items.into())
    }

    fn case(&mut self, place: Place, ty: InterfaceType) -> Result<Value> {
        let types = self.context.types;
        let variant = layout::variant(types, ty).context("JSON cannot carry its type")?;
        let index = self.bits(place, variant.size.into()) as usize;
        let (name, payload_type) = layout::case(types, ty, index)
            .with_context(|| format!("it returned case {index}, which its type does not have"))?;
        let payload = payload_type.map(|ty| self.value(place.payload(variant), ty));
        let payload = payload.transpose()?.unwrap_or_default();
        let is_option = |ty| matches!(ty, InterfaceType::Option(_));
        // Only an option directly inside another needs a key to tell `some(none)` from `none`.
        if is_option(ty) && !payload_type.is_some_and(is_option) {
            return Ok(payload);
        }
        self.context.consume_fuel(name.len())?;
        if matches!(ty, InterfaceType::Enum(_)) {
            return Ok(name.into());
        }
        self.context.consume_fuel(FUEL_PER_MEMBER)?;
        Ok(Map::from_iter([(name.into(), payload)]).into())
    }

    /// The memory that `count` values take at `address`, if they can lie there.
    fn check(&self, address: usize, count: usize, abi: &CanonicalAbiInfo) -> Result<&'b [u8]> {
        ensure!(address.is_multiple_of(abi.align32 as usize), "it returned an unaligned pointer");
        let size = count.saturating_mul(abi.size32 as usize);
        let bytes = self.context.memory().get(address..).and_then(|rest| rest.get(..size));
        bytes.context("it returned a pointer or length that is out of bounds of its memory")
    }

    fn pair(&self, place: Place) -> [u32; 2] {
        [place, place.length()].map(|place| self.bits(place, 4) as u32)
    }

    /// A place in memory lies within what `check` has passed.
    fn bits(&self, place: Place, size: usize) -> u64 {
        match place {
            Place::Flat(index) if size == 8 => self.flat[index].get_u64(),
            Place::Flat(index) => self.flat[index].get_u32().into(),
            Place::Memory(address) => {
                let bytes = self.context.memory()[address..][..size].iter();
                bytes.rfold(0, |bits, byte| (bits << 8) | u64::from(*byte))
            }
        }
    }
}

/// Goes by the shortest decimal, so that 0.1 does not become 0.10000000149011612.
fn widen(number: f32) -> f64 {
    let shortest = number.to_string().parse().ok();
    shortest.filter(|&wide: &f64| wide as f32 == number).unwrap_or(number.into())
}

fn float(number: f64) -> Value {
    match Number::from_f64(number) {
        Some(finite) => finite.into(),
        None if number.is_nan() => "NaN".into(),
        None if number > 0.0 => "Infinity".into(),
        None => "-Infinity".into(),
    }
}
