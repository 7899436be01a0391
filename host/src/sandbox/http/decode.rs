//! Decoding a compressed body, where the tool did not ask for that or the host must look into it.

use std::io::{self, Write};

use bytes::{Buf, Bytes};
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE};

pub(super) enum Decoder {
    /// No byte has come. An empty body is no error, and `deflate` has two forms.
    Waiting {
        is_gzip: bool,
    },
    Gzip(MultiGzDecoder<Vec<u8>>),
    Zlib(ZlibDecoder<Vec<u8>>),
    Raw(DeflateDecoder<Vec<u8>>),
}

/// Whether a request says that its sender can decode `encoding`.
pub(super) fn is_asked_for(request: &HeaderMap, encoding: &str) -> bool {
    let accepted = request.get_all(ACCEPT_ENCODING).iter();
    accepted.flat_map(|it| it.to_str().unwrap_or("").split(',')).any(|entry| {
        let (name, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
        (name.trim() == "*" || name.trim().eq_ignore_ascii_case(encoding))
            && weight.contains(|c| matches!(c, '1'..='9'))
    })
}

impl Decoder {
    /// `encoding` is in lower case.
    pub fn named(encoding: &str) -> Option<Self> {
        let encoding = encoding.trim().trim_start_matches("x-");
        matches!(encoding, "gzip" | "deflate")
            .then(|| Self::Waiting { is_gzip: encoding == "gzip" })
    }

    /// If the response needs one, takes away the headers that decoding makes untrue. With no
    /// `request`, nothing is left for the tool to decode.
    pub fn for_response(request: Option<&HeaderMap>, headers: &mut HeaderMap) -> Option<Self> {
        let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
        let encoding = encodings.next()?.to_str().ok()?.trim().to_lowercase();
        let decoder = Self::named(&encoding)?;
        if request.is_some_and(|it| is_asked_for(it, encoding.trim_start_matches("x-")))
            || encodings.next().is_some()
            || headers.contains_key(CONTENT_RANGE)
        {
            return None;
        }
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
        Some(decoder)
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
