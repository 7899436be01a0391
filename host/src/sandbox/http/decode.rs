//! Decoding a compressed response that the tool did not ask for.

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE};
use http::{HeaderMap, HeaderValue};

pub(super) enum Decoder {
    /// No byte has come. An empty body is no error, and `deflate` has two forms.
    Waiting {
        is_gzip: bool,
    },
    Gzip(MultiGzDecoder<Vec<u8>>),
    Zlib(ZlibDecoder<Vec<u8>>),
    Raw(DeflateDecoder<Vec<u8>>),
}

/// What a request says that it can decode itself.
pub(super) fn accepted(request: &HeaderMap) -> Vec<HeaderValue> {
    request.get_all(ACCEPT_ENCODING).iter().cloned().collect()
}

impl Decoder {
    /// If the response needs one, takes away the headers that decoding makes untrue.
    pub fn for_response(accepted: &[HeaderValue], headers: &mut HeaderMap) -> Option<Self> {
        let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
        let encoding = encodings.next()?.to_str().ok()?.trim().to_lowercase();
        let encoding = encoding.trim_start_matches("x-");
        let mut accepted = accepted.iter().flat_map(|it| it.to_str().unwrap_or("").split(','));
        let was_asked_for = accepted.any(|entry| {
            let (name, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
            (name.trim() == "*" || name.trim().eq_ignore_ascii_case(encoding))
                && weight.contains(|c| matches!(c, '1'..='9'))
        });
        if was_asked_for
            || !matches!(encoding, "gzip" | "deflate")
            || encodings.next().is_some()
            || headers.contains_key(CONTENT_RANGE)
        {
            return None;
        }
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
        Some(Self::Waiting { is_gzip: encoding == "gzip" })
    }

    /// Decodes the start of `input`, which is not empty. One step yields some tens of kilobytes at
    /// most, however well they were packed.
    pub fn step(&mut self, input: &mut Bytes) -> io::Result<Bytes> {
        let writer: &mut dyn Write = match self {
            Self::Waiting { is_gzip } => {
                *self = match input[0] {
                    _ if *is_gzip => Self::Gzip(MultiGzDecoder::new(Vec::new())),
                    first if first & 0x8f == 8 => Self::Zlib(ZlibDecoder::new(Vec::new())),
                    _ => Self::Raw(DeflateDecoder::new(Vec::new())),
                };
                return self.step(input);
            }
            Self::Gzip(decoder) => decoder,
            Self::Zlib(decoder) => decoder,
            Self::Raw(decoder) => decoder,
        };
        match writer.write(input)? {
            // What follows the end of the compressed data.
            0 => input.clear(),
            taken => input.advance(taken),
        }
        writer.flush()?;
        Ok(self.output())
    }

    /// What is left once the input has ended.
    pub fn finish(mut self) -> io::Result<Bytes> {
        match &mut self {
            Self::Waiting { .. } => {}
            Self::Gzip(decoder) => decoder.try_finish()?,
            Self::Zlib(decoder) => decoder.try_finish()?,
            Self::Raw(decoder) => decoder.try_finish()?,
        }
        Ok(self.output())
    }

    fn output(&mut self) -> Bytes {
        let output = match self {
            Self::Waiting { .. } => return Bytes::new(),
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Zlib(decoder) => decoder.get_mut(),
            Self::Raw(decoder) => decoder.get_mut(),
        };
        std::mem::take(output).into()
    }
}
