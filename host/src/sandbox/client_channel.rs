//! The channel from a running call towards its client.
//!
//! Most calls send nothing, and a queue would slow each of them. So the first message makes it.

use tokio::sync::{mpsc, oneshot};

const WAITING_MESSAGES: usize = 1024;

pub fn client_channel<T>() -> (ClientSender<T>, ClientReceiver<T>) {
    let (hand_over, handed_over) = oneshot::channel();
    let sender = ClientSender { hand_over: Some(hand_over), queue: None };
    (sender, ClientReceiver { handed_over, queue: None })
}

pub struct ClientSender<T> {
    hand_over: Option<oneshot::Sender<mpsc::Receiver<T>>>,
    queue: Option<mpsc::Sender<T>>,
}

impl<T> ClientSender<T> {
    pub fn queue(&mut self) -> &mpsc::Sender<T> {
        self.queue.get_or_insert_with(|| {
            let (sender, receiver) = mpsc::channel(WAITING_MESSAGES);
            self.hand_over.take().map(|to| to.send(receiver).ok());
            sender
        })
    }
}

pub struct ClientReceiver<T> {
    handed_over: oneshot::Receiver<mpsc::Receiver<T>>,
    queue: Option<mpsc::Receiver<T>>,
}

impl<T> ClientReceiver<T> {
    /// None once the call has ended and all of its messages are taken. It is safe to drop.
    pub async fn receive(&mut self) -> Option<T> {
        if !self.handed_over.is_terminated() {
            self.queue = (&mut self.handed_over).await.ok();
        }
        self.queue.as_mut()?.recv().await
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn send(sender: &mut ClientSender<&'static str>, text: &'static str) -> bool {
        sender.queue().try_send(text).is_ok()
    }

    #[tokio::test]
    async fn a_call_that_sends_nothing_ends_the_channel() {
        let (sender, mut receiver) = client_channel::<()>();
        drop(sender);
        assert!(receiver.receive().await.is_none() && receiver.receive().await.is_none());
    }

    #[tokio::test]
    async fn messages_outlast_their_call_and_a_dropped_wait() {
        let (mut sender, mut receiver) = client_channel();
        assert!(receiver.receive().now_or_never().is_none());
        assert!(send(&mut sender, "a") && send(&mut sender, "b"));
        drop(sender);
        let mut texts = Vec::new();
        while let Some(text) = receiver.receive().await {
            texts.push(text);
        }
        assert_eq!(texts, ["a", "b"]);
    }

    #[test]
    fn sending_fails_once_nobody_listens() {
        let (mut sender, receiver) = client_channel();
        drop(receiver);
        assert!(!send(&mut sender, "a"));
    }
}
