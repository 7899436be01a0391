//! Handing encoded spans and logs to whatever keeps them for later.

use std::cell::RefCell;

use bytes::{Buf, BufMut, Bytes};
use prost::encoding::{DecodeContext, WireType, skip_field};
use prost::{DecodeError, Message};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Span,
    Log,
}

pub trait Archive: Send + Sync {
    /// Called on the thread that ended the record, so it must not wait.
    fn keep(&self, kind: Kind, resource: &Bytes, trace_id: &[u8], record: &[u8]);
}

/// A message that has been encoded already, and is copied wherever it is encoded again.
#[derive(Debug, Default)]
pub(crate) struct Encoded(pub Vec<u8>);

/// Lends out the encoding of `record`, in a buffer that the thread reuses.
pub(crate) fn encoded(record: &impl Message, using: impl FnOnce(&Encoded)) {
    thread_local!(static BUFFER: RefCell<Encoded> = RefCell::default());
    BUFFER.with_borrow_mut(|buffer| {
        buffer.clear();
        record.encode_raw(&mut buffer.0);
        using(buffer);
    });
}

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        skip_field(wire_type, tag, buffer, context)
    }
}
