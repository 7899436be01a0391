//! Lines of bounded length.

use tokio::io::AsyncReadExt;

use super::streams::Input;
use crate::mcp::MAX_REQUEST_BYTES;

const READ_BYTES: usize = 64 << 10;
/// Of each end of a line that is too long.
const KEPT_BYTES: usize = 1024;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    /// Its middle may be missing.
    TooLong(&'a [u8]),
}

pub(super) struct Lines {
    input: Input,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far that line is known to have no end.
    searched: usize,
    /// Whole lines in the buffer.
    unread: usize,
    too_long: bool,
    ended: bool,
}

impl Lines {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            unread: 0,
            too_long: false,
            ended: false,
        }
    }

    /// None at the end of input. It loses nothing if it is dropped while it waits.
    pub async fn next(&mut self) -> Option<Line<'_>> {
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer[self.searched..])
                .map(|at| self.searched + at + 1);
            let (start, end) = (self.start, newline.unwrap_or(self.buffer.len()));
            self.searched = end;
            self.unread -= usize::from(newline.is_some());
            self.too_long |= end - start > MAX_REQUEST_BYTES + b"\r\n".len();
            if newline.is_some() || self.ended && end > start {
                self.start = end;
                let line = &self.buffer[start..end];
                let line = line.strip_prefix(BOM).unwrap_or(line).trim_ascii();
                return Some(if std::mem::take(&mut self.too_long) {
                    Line::TooLong(line)
                } else {
                    Line::Whole(line)
                });
            }
            if self.ended {
                return None;
            }
            if self.too_long {
                self.buffer.drain(start + KEPT_BYTES..end - KEPT_BYTES);
                self.searched = self.buffer.len();
            }
            self.fill().await;
        }
    }

    /// How many more lines can be had without waiting.
    pub fn unread(&self) -> usize {
        self.unread
    }

    async fn fill(&mut self) {
        self.buffer.drain(..self.start);
        (self.start, self.searched) = (0, self.searched - self.start);
        self.buffer.reserve(READ_BYTES);
        self.ended = !matches!(self.input.read_buf(&mut self.buffer).await, Ok(1..));
        self.unread = memchr::memchr_iter(b'\n', &self.buffer[self.searched..]).count();
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use tokio::io::AsyncWriteExt;

    use super::*;

    /// Each line, or None for one that is too long, when `text` arrives `piece` bytes at a time.
    async fn split(text: Vec<u8>, piece: usize) -> Vec<Option<Vec<u8>>> {
        let (mut near, far) = tokio::io::duplex(piece);
        tokio::spawn(async move { near.write_all(&text).await });
        let (mut lines, mut found) = (Lines::new(Box::new(far)), Vec::new());
        while let Some(line) = lines.next().await {
            found.push(if let Line::Whole(bytes) = line { Some(bytes.to_vec()) } else { None });
        }
        found
    }

    #[tokio::test]
    async fn lines_are_the_same_however_the_bytes_arrive() {
        let mut random = SmallRng::seed_from_u64(12);
        for _ in 0..500 {
            let count = random.random_range(0..40);
            let pieces = (0..count)
                .map(|_| *["\n", "\r\n", " ", "é", "{}", "\r"].choose(&mut random).unwrap());
            let text: String = pieces.collect();
            let lines =
                text.split_inclusive('\n').map(|line| Some(line.trim().as_bytes().to_vec()));
            let expected: Vec<_> = lines.collect();
            assert_eq!(split(text.into_bytes(), random.random_range(1..9)).await, expected);
        }
    }

    #[tokio::test]
    async fn a_line_over_the_limit_costs_only_itself() {
        let text = [BOM, b"a\n", &vec![b'x'; MAX_REQUEST_BYTES + 3], b"\nb"].concat();
        assert_eq!(split(text, 1 << 20).await, [Some(b"a".to_vec()), None, Some(b"b".to_vec())]);
    }
}
