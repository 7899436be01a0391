//! A child's standard input and output, as pipes or sockets.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};

use anyhow::{Context, Result, ensure};

use super::Link;
use crate::wire::readable;

pub struct Stdio {
    requests: File,
    replies: BufReader<Impatient>,
}

impl Stdio {
    pub fn new(requests: OwnedFd, replies: OwnedFd) -> Self {
        let replies = BufReader::with_capacity(1 << 18, Impatient(replies.into()));
        Self { requests: requests.into(), replies }
    }
}

impl Link for Stdio {
    fn request(&mut self, method: &str, _: Option<&str>, message: &str) -> Result<()> {
        self.notify(method, message)
    }

    fn notify(&mut self, _: &str, message: &str) -> Result<()> {
        self.requests.write_all(message.as_bytes()).context("the server closed its input")
    }

    fn receive(&mut self, message: &mut Vec<u8>) -> Result<()> {
        message.clear();
        ensure!(self.replies.read_until(b'\n', message)? > 0, "the server closed its output");
        Ok(())
    }
}

/// A pipe has no read timeout, and a lost reply must end the run rather than hang it.
struct Impatient(File);

impl Read for Impatient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        readable([self.0.as_fd()])?;
        self.0.read(buffer)
    }
}
