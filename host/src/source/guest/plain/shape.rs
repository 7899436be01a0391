//! WIT types in the form that calls use: owned, with their JSON keys worked out once.

use std::ops::RangeInclusive;

use wasmtime::component::Type;

use super::docs::{Comments, Glossary};
use belljar_schema::MAX_SCHEMA_BYTES;

/// About what one type adds to a schema, without its names.
const BYTES_PER_TYPE: usize = 64;
/// A type takes up to two levels of JSON, and common parsers stop at 128.
const MAX_DEPTH: usize = 24;

/// The key that tells `some(none)` from `none`.
pub const SOME: &str = "some";

pub enum Shape {
    Bool,
    Integer(Integer),
    Float32,
    Float64,
    Char,
    String,
    /// `list<u8>`.
    Bytes,
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    Record(Vec<Field>),
    Enum(Vec<Case>),
    Flags(Vec<Case>),
    Variant(Vec<Case>),
    /// The cases `ok` and `err`, in that order.
    Result(Box<[Case; 2]>),
    Option(Box<Shape>),
    /// An option directly inside another: an object whose one field is [`SOME`].
    Wrapped(Box<Field>),
}

pub struct Integer {
    pub range: RangeInclusive<i128>,
}

/// A parameter, or a record's field.
pub struct Field {
    /// As in the WIT.
    pub name: String,
    /// In snake_case.
    pub key: String,
    pub shape: Shape,
    pub comment: Option<String>,
}

/// A case of a variant or enum, or a flag.
pub struct Case {
    pub name: String,
    pub payload: Option<Shape>,
    pub comment: Option<String>,
}

impl Shape {
    /// How many core values it takes, where it is passed outside memory.
    pub fn flat_count(&self) -> usize {
        let of_cases = |cases: &[Case]| {
            1 + cases.iter().flat_map(|it| &it.payload).map(Self::flat_count).max().unwrap_or(0)
        };
        match self {
            Self::String | Self::Bytes | Self::List(_) => 2,
            Self::Tuple(items) => items.iter().map(Self::flat_count).sum(),
            Self::Record(fields) => fields.iter().map(|it| it.shape.flat_count()).sum(),
            Self::Variant(cases) => of_cases(cases),
            Self::Result(cases) => of_cases(&cases[..]),
            Self::Option(inner) => 1 + inner.flat_count(),
            Self::Wrapped(field) => field.shape.flat_count(),
            _ => 1,
        }
    }
}

macro_rules! integer {
    ($ty:ty) => {
        Shape::Integer(Integer { range: <$ty>::MIN.into()..=<$ty>::MAX.into() })
    };
}

/// Shapes the types of one function, within a budget: a type that uses another twice, which uses
/// another twice, and so on, is small in the component and huge when spelled out.
pub struct Shaper<'a> {
    glossary: &'a Glossary<'a>,
    type_bytes: usize,
    comment_bytes: usize,
    depth: usize,
}

impl<'a> Shaper<'a> {
    pub fn new(glossary: &'a Glossary<'a>) -> Self {
        Self { glossary, type_bytes: 0, comment_bytes: 0, depth: 0 }
    }

    /// About how large the schemas of everything shaped so far are.
    pub fn spent(&self) -> usize {
        self.type_bytes + self.comment_bytes
    }

    /// The error is why a function with this type cannot be a tool.
    pub fn shape(&mut self, ty: &Type) -> Result<Shape, String> {
        self.spend(BYTES_PER_TYPE)?;
        if self.depth == MAX_DEPTH {
            return Err(format!("its types nest deeper than the limit of {MAX_DEPTH} levels"));
        }
        self.depth += 1;
        let shape = self.convert(ty);
        self.depth -= 1;
        shape
    }

    pub fn field(
        &mut self,
        name: &str,
        ty: &Type,
        comments: Option<&Comments>,
    ) -> Result<Field, String> {
        // Once as a property, and once as required.
        self.spend(2 * name.len())?;
        Ok(Field {
            name: name.to_owned(),
            key: key(name),
            shape: self.shape(ty)?,
            comment: self.comment(name, comments),
        })
    }

    fn convert(&mut self, ty: &Type) -> Result<Shape, String> {
        let comments = self.glossary.comments(ty);
        Ok(match ty {
            Type::Bool => Shape::Bool,
            Type::S8 => integer!(i8),
            Type::U8 => integer!(u8),
            Type::S16 => integer!(i16),
            Type::U16 => integer!(u16),
            Type::S32 => integer!(i32),
            Type::U32 => integer!(u32),
            Type::S64 => integer!(i64),
            Type::U64 => integer!(u64),
            Type::Float32 => Shape::Float32,
            Type::Float64 => Shape::Float64,
            Type::Char => Shape::Char,
            Type::String => Shape::String,
            Type::List(list) => match list.ty() {
                Type::U8 => Shape::Bytes,
                item => Shape::List(Box::new(self.shape(&item)?)),
            },
            Type::Tuple(tuple) => {
                Shape::Tuple(tuple.types().map(|ty| self.shape(&ty)).collect::<Result<_, _>>()?)
            }
            Type::Record(record) => {
                let fields = record.fields().map(|each| self.field(each.name, &each.ty, comments));
                Shape::Record(fields.collect::<Result<_, _>>()?)
            }
            Type::Enum(cases) => Shape::Enum(self.names(cases.names(), comments)?),
            Type::Flags(flags) => Shape::Flags(self.names(flags.names(), comments)?),
            Type::Variant(variant) => {
                let cases = variant.cases().map(|case| self.case(case.name, case.ty, comments));
                Shape::Variant(cases.collect::<Result<_, _>>()?)
            }
            Type::Result(result) => Shape::Result(Box::new([
                self.case("ok", result.ok(), None)?,
                self.case("err", result.err(), None)?,
            ])),
            Type::Option(option) => Shape::Option(Box::new(match option.ty() {
                inner @ Type::Option(_) => {
                    Shape::Wrapped(Box::new(self.field(SOME, &inner, None)?))
                }
                inner => self.shape(&inner)?,
            })),
            Type::Own(_) | Type::Borrow(_) => return Err(unsupported("a resource")),
            Type::Future(_) => return Err(unsupported("a future")),
            Type::Stream(_) => return Err(unsupported("a stream")),
            Type::ErrorContext => return Err(unsupported("an error context")),
            Type::Map(_) | Type::FixedLengthList(_) => {
                return Err("it needs a map or fixed-length list, which are not stable WIT".into());
            }
        })
    }

    fn names<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        comments: Option<&Comments>,
    ) -> Result<Vec<Case>, String> {
        names.map(|name| self.case(name, None, comments)).collect()
    }

    fn case(
        &mut self,
        name: &str,
        payload: Option<Type>,
        comments: Option<&Comments>,
    ) -> Result<Case, String> {
        self.spend(name.len() + r#""":{"type":"null"},"#.len())?;
        Ok(Case {
            name: name.to_owned(),
            payload: payload.map(|ty| self.shape(&ty)).transpose()?,
            comment: self.comment(name, comments),
        })
    }

    /// Comments have a budget of their own, past which they are left out: they never cost a tool.
    fn comment(&mut self, name: &str, comments: Option<&Comments>) -> Option<String> {
        let comment = comments?.get(name).filter(|_| self.comment_bytes < MAX_SCHEMA_BYTES)?;
        self.comment_bytes += comment.len();
        Some(comment.clone())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.type_bytes += bytes;
        if self.type_bytes > MAX_SCHEMA_BYTES {
            let limit = MAX_SCHEMA_BYTES >> 10;
            return Err(format!("its types would make a schema over the limit of {limit} KiB"));
        }
        Ok(())
    }
}

/// A WIT name in snake_case.
pub fn key(name: &str) -> String {
    let mut key = name.replace('-', "_");
    key.make_ascii_lowercase();
    key
}

fn unsupported(what: &str) -> String {
    format!("it needs {what}, which JSON cannot carry")
}
