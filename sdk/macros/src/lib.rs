//! The attributes of `belljar-sdk`. Use them through that crate.

mod completion;
mod function;
mod options;
mod prompt;
mod resource;
mod tool;

use proc_macro::TokenStream;
use quote::quote;

use function::Function;
use options::Options;

/// Makes a function a tool. Its doc comment is the description, and its parameters are the
/// arguments.
///
/// A parameter is any `Deserialize + JsonSchema` type, or a reference to one. It may have a doc
/// comment and `#[serde]` or `#[schemars]` field attributes. An `Option` may be left out.
///
/// Return text, `()`, `Content`, `Vec<Content>`, or any `Serialize + JsonSchema` type for
/// structured output; or a `Result` of one of these.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "…"`, `title = "…"` | A name other than the function's; a name for people |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | Hints; each also takes `= false` |
/// | `input_schema = json!(…)` | A schema to publish in place of the derived one |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, tool::register)
}

/// Makes a function a prompt. Its options are `name` and `title`.
///
/// A parameter is `&str` or any `FromStr` type, and an `Option` may be left out. Return text,
/// `Content` or `Vec<Message>`, or a `Result` of one of these.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, prompt::register)
}

/// Makes a function a resource: `#[resource(uri = "notes://{id}")]`. Its other options are
/// `name`, `title` and `mime_type`.
///
/// Parameters are the variables in `uri`. Return text, bytes or `Vec<ResourceContents>`, or a
/// `Result` of one of these.
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, resource::register)
}

/// Makes a function suggest values: `#[completion(prompt = "triage")]` or
/// `#[completion(template = "notes://{id}")]`.
///
/// The first parameter is named after the argument to complete, and holds what was typed. Any
/// others are `Option`s of the arguments chosen so far. Return `Vec<String>`, or a `Result` of it.
#[proc_macro_attribute]
pub fn completion(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options, item, completion::register)
}

type Register = fn(&Function, &mut Options) -> syn::Result<proc_macro2::TokenStream>;

fn expand(options: TokenStream, item: TokenStream, register: Register) -> TokenStream {
    let mut item = syn::parse_macro_input!(item as syn::ItemFn);
    let registration = Function::take_from(&mut item).and_then(|function| {
        let mut options: Options = syn::parse(options)?;
        let registration = register(&function, &mut options)?;
        options.refuse_unknown()?;
        Ok(registration)
    });
    // The function stays even after a mistake, so that its callers add no errors of their own.
    let registration = registration.unwrap_or_else(syn::Error::into_compile_error);
    quote! {
        #item

        const _: () = {
            use ::belljar_sdk::__private as __sdk;
            #[allow(unused_imports)]
            use __sdk::{Infallible as _, Structured as _};
            #registration
        };
    }
    .into()
}
