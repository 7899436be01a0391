//! Standard input and output without a thread between them and the runtime.
//!
//! Clients give a child pipes or, from Node, sockets. Both can be polled. A terminal or a file
//! cannot, and goes through tokio's blocking pool.

use std::io::Result;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Puts the streams' flags back, since a shell's next command may share them.
pub(super) struct Restore([(BorrowedFd<'static>, OFlags); 2]);

impl Drop for Restore {
    fn drop(&mut self) {
        for (stream, flags) in self.0 {
            fcntl_setfl(stream, flags).ok();
        }
    }
}

pub(super) fn open() -> Result<(Input, Output, Restore)> {
    let (stdin, stdout) = (rustix::stdio::stdin(), rustix::stdio::stdout());
    let restore = Restore([(stdin, fcntl_getfl(stdin)?), (stdout, fcntl_getfl(stdout)?)]);
    let input: Input = match kind(stdin)? {
        FileType::Fifo => Box::new(pipe::Receiver::from_owned_fd(widened(stdin)?)?),
        FileType::Socket => Box::new(socket(stdin)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let output: Output = match kind(stdout)? {
        FileType::Fifo => Box::new(pipe::Sender::from_owned_fd(widened(stdout)?)?),
        FileType::Socket => Box::new(socket(stdout)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output, restore))
}

/// Ends once nobody can read the output, which a write would show only when there is one to make.
pub(super) async fn output_closed() {
    loop {
        // macOS reports a hang-up only to those who ask for an event.
        let mut watched = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::OUT)];
        poll(&mut watched, Some(&Timespec::default())).ok();
        if watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

fn kind(stream: impl AsFd) -> Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(stream)?.st_mode))
}

/// A large message crosses a wider pipe in fewer turns.
fn widened(pipe: BorrowedFd<'_>) -> Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20).ok();
    pipe.try_clone_to_owned()
}

fn socket(stream: BorrowedFd<'_>) -> Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(stream.try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
