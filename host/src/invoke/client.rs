//! What a call needs of whoever made its request: to be told things, and to be asked.

use serde_json::Value;

use crate::sandbox::{Ask, Notice, Question};

/// Whoever made a request.
pub trait Client: Sync {
    fn can_answer(&self) -> Vec<Ask>;

    /// Whether it answers by sending the request again, with a `requestState`.
    fn answers_in_next_request(&self) -> bool;

    /// The error says why there is no answer.
    fn answer(&self, question: &Question) -> impl Future<Output = Result<Value, String>> + Send;

    fn hear(&self, component: &str, notice: Notice) -> impl Future<Output = ()> + Send;

    /// Ends if it hangs up on a request that goes on all the same.
    fn hung_up(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }
}

/// A client that hears and answers nothing.
pub struct NoClient;

impl Client for NoClient {
    fn can_answer(&self) -> Vec<Ask> {
        Vec::new()
    }

    fn answers_in_next_request(&self) -> bool {
        false
    }

    async fn answer(&self, _: &Question) -> Result<Value, String> {
        Err("nobody can be asked".into())
    }

    async fn hear(&self, _: &str, _: Notice) {}
}
