//! Where the canonical ABI puts the parts of a value: in a row of core values, or in memory.

use wasmtime::component::__internal::wasmtime_environ::component::VariantInfo;
use wasmtime::component::__internal::{CanonicalAbiInfo, ComponentTypes, InterfaceType};

#[derive(Clone, Copy)]
pub enum Place {
    /// An index among the core values.
    Flat(usize),
    /// An address.
    Memory(usize),
}

impl Place {
    /// Where the next member of a record or list lies. This moves past it.
    pub fn take(&mut self, member: &CanonicalAbiInfo) -> Self {
        match self {
            Self::Flat(next) => {
                let after = *next + usize::from(member.flat_count.unwrap_or_default());
                Self::Flat(std::mem::replace(next, after))
            }
            Self::Memory(next) => {
                let address = next.next_multiple_of(member.align32 as usize);
                *next = address + member.size32 as usize;
                Self::Memory(address)
            }
        }
    }

    /// Of the string or list that lies here.
    pub fn length(self) -> Self {
        self.after(size_of::<u32>())
    }

    /// Of the variant that lies here.
    pub fn payload(self, variant: &VariantInfo) -> Self {
        self.after(variant.payload_offset32 as usize)
    }

    fn after(self, bytes: usize) -> Self {
        match self {
            Self::Flat(index) => Self::Flat(index + 1),
            Self::Memory(address) => Self::Memory(address + bytes),
        }
    }
}

/// The layout of a variant, enum, option or result.
pub fn variant(types: &ComponentTypes, ty: InterfaceType) -> Option<&VariantInfo> {
    Some(match ty {
        InterfaceType::Variant(it) => &types[it].info,
        InterfaceType::Enum(it) => &types[it].info,
        InterfaceType::Option(it) => &types[it].info,
        InterfaceType::Result(it) => &types[it].info,
        _ => return None,
    })
}

/// The name of one of their cases, and its payload's type.
pub fn case(
    types: &ComponentTypes,
    ty: InterfaceType,
    index: usize,
) -> Option<(&str, Option<InterfaceType>)> {
    Some(match (ty, index) {
        (InterfaceType::Variant(it), _) => {
            let (name, payload) = types[it].cases.get_index(index)?;
            (name.as_str(), *payload)
        }
        (InterfaceType::Enum(it), _) if index < types[it].names.len() => {
            (types[it].names[index].as_str(), None)
        }
        (InterfaceType::Option(_), 0) => ("none", None),
        (InterfaceType::Option(it), 1) => ("some", Some(types[it].ty)),
        (InterfaceType::Result(it), 0) => ("ok", types[it].ok),
        (InterfaceType::Result(it), 1) => ("err", types[it].err),
        _ => return None,
    })
}
