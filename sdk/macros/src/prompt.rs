//! `#[prompt]`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::function::Function;
use crate::options::{Options, optional};

pub fn register(function: &Function, options: &mut Options) -> syn::Result<TokenStream> {
    let name = options.text("name")?.unwrap_or_else(|| function.name());
    let title = optional(options.text("title")?);
    let description = function.description()?;
    let arguments = function.parameters.iter().map(|parameter| {
        let (name, required) = (parameter.name(), !parameter.optional);
        let description = optional(parameter.comment.as_ref());
        quote!(__sdk::Argument { name: #name.into(), description: #description, required: #required })
    });
    let call = function.call_with_texts()?;

    Ok(quote! {
        __sdk::inventory::submit!(__sdk::Prompt {
            name: #name,
            describe: || __sdk::PromptInfo {
                name: #name.into(),
                title: #title,
                description: #description.into(),
                arguments: ::std::vec![#(#arguments),*],
            },
            get: |__texts| ::core::result::Result::Ok(__sdk::IntoMessages::into_messages(#call)),
        });
    })
}
