//! The SDK as an author uses it: through its attributes, with the stand-in host.

mod asking;
mod http;
mod prompts;
mod spans;
mod store;
mod tools;
