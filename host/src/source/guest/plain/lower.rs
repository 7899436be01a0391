//! Checked arguments, and copying them into an instance.

use wasmtime::component::__internal::wasmtime_environ::component::MAX_FLAT_PARAMS;
use wasmtime::component::__internal::{InterfaceType, LowerContext};
use wasmtime::error::Context;
use wasmtime::{Result, ValRaw, bail};

use super::layout::{self, Place};
use super::typed;

pub type CoreArguments = [ValRaw; MAX_FLAT_PARAMS];

/// A WIT value, without the names that its type already has.
pub enum Argument {
    /// A number, character, boolean or set of flags.
    Bits(u64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Argument>),
    /// Of a record or tuple, each with its index, in order. Those that are missing are `none`, and
    /// take no room, or else a list of `{}` would grow with the number of optional fields.
    Members(Vec<(usize, Argument)>),
    /// Of a variant, enum, option or result.
    Case(usize, Option<Box<Argument>>),
}

pub const NONE: Argument = Argument::Case(0, None);

impl Argument {
    fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::weight).sum(),
                Self::Members(members) => {
                    members.iter().map(|(_, it)| size_of::<usize>() + it.weight()).sum()
                }
                Self::Case(_, Some(payload)) => payload.weight(),
                Self::Bits(_) | Self::Case(_, None) => 0,
            }
    }
}

/// All of one call's.
pub struct Arguments(Argument);

impl Arguments {
    pub(super) fn new(arguments: Vec<(usize, Argument)>) -> Self {
        Self(Argument::Members(arguments))
    }

    /// The host's memory that they take.
    pub fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn lower<T>(
        &self,
        context: &mut LowerContext<'_, T>,
        ty: InterfaceType,
    ) -> Result<CoreArguments> {
        let abi = context.types.canonical_abi(&ty);
        let mut writer = Writer { context, flat: [ValRaw::u64(0); MAX_FLAT_PARAMS] };
        let mut place = Place::Flat(0);
        if abi.flat_count(MAX_FLAT_PARAMS).is_none() {
            let address = writer.context.realloc(0, 0, abi.align32, abi.size32 as usize)?;
            writer.bits(place, 4, address as u64);
            place = Place::Memory(address);
        }
        writer.value(place, ty, &self.0)?;
        Ok(writer.flat)
    }
}

struct Writer<'a, 'b, T: 'static> {
    context: &'a mut LowerContext<'b, T>,
    flat: CoreArguments,
}

impl<T> Writer<'_, '_, T> {
    fn value(&mut self, place: Place, ty: InterfaceType, argument: &Argument) -> Result<()> {
        let types = self.context.types;
        match (argument, ty) {
            (Argument::Bits(bits), _) => {
                self.bits(place, types.canonical_abi(&ty).size32 as usize, *bits);
            }
            (Argument::Text(text), _) => {
                let (address, length) = typed::lower_string(self.context, text)?;
                self.pair(place, address, length);
            }
            (Argument::Bytes(bytes), _) => {
                let address = self.context.realloc(0, 0, 1, bytes.len())?;
                self.context.as_slice_mut()[address..][..bytes.len()].copy_from_slice(bytes);
                self.pair(place, address, bytes.len());
            }
            (Argument::List(items), InterfaceType::List(list)) => {
                let item = types[list].element;
                let abi = types.canonical_abi(&item);
                let size = items.len().saturating_mul(abi.size32 as usize);
                let address = self.context.realloc(0, 0, abi.align32, size)?;
                let mut next = Place::Memory(address);
                items.iter().try_for_each(|it| self.value(next.take(abi), item, it))?;
                self.pair(place, address, items.len());
            }
            (Argument::Members(members), InterfaceType::Record(record)) => {
                self.members(place, types[record].fields.iter().map(|it| it.ty), members)?;
            }
            (Argument::Members(members), InterfaceType::Tuple(tuple)) => {
                self.members(place, types[tuple].types.iter().copied(), members)?;
            }
            (Argument::Case(index, payload), _) => {
                let found = layout::variant(types, ty).zip(layout::case(types, ty, *index));
                let (variant, (_, payload_type)) = found.context("the type has no such case")?;
                self.bits(place, variant.size.into(), *index as u64);
                if let Some((ty, payload)) = payload_type.zip(payload.as_deref()) {
                    self.value(place.payload(variant), ty, payload)?;
                }
            }
            _ => bail!("an argument is not of its parameter's type"),
        }
        Ok(())
    }

    fn members(
        &mut self,
        mut place: Place,
        types: impl Iterator<Item = InterfaceType>,
        given: &[(usize, Argument)],
    ) -> Result<()> {
        let (mut given, none) = (given.iter().peekable(), NONE);
        for (index, ty) in types.enumerate() {
            let member = given.next_if(|(at, _)| *at == index).map_or(&none, |(_, it)| it);
            self.value(place.take(self.context.types.canonical_abi(&ty)), ty, member)?;
        }
        Ok(())
    }

    fn pair(&mut self, place: Place, address: usize, length: usize) {
        self.bits(place, 4, address as u64);
        self.bits(place.length(), 4, length as u64);
    }

    /// `realloc` has checked that the place lies within the memory.
    fn bits(&mut self, place: Place, size: usize, bits: u64) {
        match place {
            Place::Flat(index) if size == 8 => self.flat[index] = ValRaw::u64(bits),
            Place::Flat(index) => self.flat[index] = ValRaw::u32(bits as u32),
            Place::Memory(address) => {
                let memory = &mut self.context.as_slice_mut()[address..][..size];
                memory.copy_from_slice(&bits.to_le_bytes()[..size]);
            }
        }
    }
}
