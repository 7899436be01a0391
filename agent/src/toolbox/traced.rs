//! Trace context for the requests that the MCP library makes by itself: greetings and lists.

use std::borrow::Cow;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetMeta, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use serde_json::{Map, Value};
use tokio::sync::watch;

/// The `_meta` that names the span under which tools are being listed.
pub type Parent = watch::Receiver<Map<String, Value>>;

pub struct Traced<T>(pub T, pub Parent);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Traced<T> {
    type Error = T::Error;

    fn name() -> Cow<'static, str> {
        T::name()
    }

    fn send(
        &mut self,
        mut message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &mut message
            && !matches!(sent.request, ClientRequest::CallToolRequest(_))
        {
            sent.request.get_meta_mut().0.0.extend(self.1.borrow().clone());
        }
        self.0.send(message)
    }

    fn receive(&mut self) -> impl Future<Output = Option<ServerJsonRpcMessage>> + Send {
        self.0.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}
