//! A plain component that uses every WIT type, at the root and in interfaces.

#![cfg(target_arch = "wasm32")]
#![expect(unsafe_code, reason = "the generated bindings export raw functions")]

use std::cell::Cell;

use exports::test::types::counters::{self, CounterBorrow, GuestCounter};
use exports::test::types::round_trip::{self, Access, Colour, Figure, Order};

wit_bindgen::generate!();

/// Defines functions that return their argument.
macro_rules! identities {
    ($($name:ident: $ty:ty,)*) => {
        $(fn $name(value: $ty) -> $ty { value })*
    };
}

struct Types;

impl Guest for Types {
    identities! {
        outcome: Result<String, String>,
        bare_outcome: Result<(), ()>,
        enum_outcome: Result<u8, Refusal>,
        variant_outcome: Result<(), Problem>,
        record_outcome: Result<Report, Report>,
        nested_outcome: Result<Result<u8, String>, ()>,
    }

    fn nothing() {}

    fn panic(message: String) {
        panic!("{message}");
    }
}

impl round_trip::Guest for Types {
    identities! {
        of_bool: bool,
        of_u8: u8,
        of_s8: i8,
        of_u16: u16,
        of_s16: i16,
        of_u32: u32,
        of_s32: i32,
        of_u64: u64,
        of_s64: i64,
        of_f32: f32,
        of_f64: f64,
        of_char: char,
        of_string: String,
        of_bytes: Vec<u8>,
        of_list: Vec<Vec<String>>,
        of_tuple: (u8, String, Option<bool>),
        of_pair: (u8, u8),
        of_record: Order,
        of_enum: Colour,
        of_flags: Access,
        of_variant: Figure,
        of_option: Option<f64>,
        of_options: Option<Option<Option<u8>>>,
        of_results: Vec<Result<Vec<u8>, Colour>>,
        of_bare_results: Vec<Result<(), ()>>,
    }

    fn show(
        raw_bytes: Vec<u8>,
        nested: Option<Option<u8>>,
        outcome: Result<u8, u8>,
        access: Access,
        real: f32,
    ) -> String {
        format!("{raw_bytes:?} {nested:?} {outcome:?} {:03b} {real}", access.bits())
    }
}

struct Counter(Cell<u32>);

impl GuestCounter for Counter {
    fn new() -> Self {
        Self(Cell::new(1))
    }

    fn next(&self) -> u32 {
        self.0.replace(self.0.get() + 1)
    }
}

impl counters::Guest for Types {
    type Counter = Counter;

    fn peek(counter: CounterBorrow<'_>) -> u32 {
        counter.get::<Counter>().0.get()
    }

    fn first() -> u32 {
        Counter::new().next()
    }
}

export!(Types);
