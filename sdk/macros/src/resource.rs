//! `#[resource]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Error;

use crate::function::Function;
use crate::options::{Options, optional};

pub fn register(function: &Function, options: &mut Options) -> syn::Result<TokenStream> {
    let Some(uri) = options.text("uri")? else {
        let message = r#"give an address, as in #[resource(uri = "notes://{id}")]"#;
        return Err(Error::new(function.ident.span(), message));
    };
    for parameter in &function.parameters {
        let name = parameter.name();
        if !uri.contains(&format!("{{{name}}}")) && !uri.contains(&format!("{{+{name}}}")) {
            return Err(Error::new(parameter.ident.span(), format!("`uri` has no {{{name}}}")));
        }
    }
    let name = options.text("name")?.unwrap_or_else(|| function.name());
    let title = optional(options.text("title")?);
    let mime_type = optional(options.text("mime_type")?);
    let description = optional(function.comment.as_ref());
    let call = function.call_with_texts()?;

    Ok(quote! {
        __sdk::inventory::submit!(__sdk::Resource {
            uri: #uri,
            describe: || ::belljar_sdk::ResourceInfo {
                uri: #uri.into(),
                name: #name.into(),
                title: #title,
                description: #description,
                mime_type: #mime_type,
            },
            read: |__uri, __texts| ::core::result::Result::Ok(
                __sdk::IntoContents::into_contents(#call, __uri, #mime_type)
            ),
        });
    })
}
