//! `#[completion]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Error;

use crate::function::Function;
use crate::options::Options;

pub fn register(function: &Function, options: &mut Options) -> syn::Result<TokenStream> {
    let mistake = |message: &str| Error::new(function.ident.span(), message);
    let target = match (options.text("prompt")?, options.text("template")?) {
        (Some(name), None) => quote!(__sdk::Target::Prompt(#name)),
        (None, Some(pattern)) => quote!(__sdk::Target::Template(#pattern)),
        _ => return Err(mistake(r#"give either `prompt = "…"` or `template = "…"`"#)),
    };
    let Some((typed, filled)) = function.parameters.split_first() else {
        return Err(mistake("add a parameter named after the argument to complete"));
    };
    if let Some(parameter) = filled.iter().find(|parameter| !parameter.optional) {
        let message = "make this an `Option`: the user may not have filled it in yet";
        return Err(Error::new(parameter.ident.span(), message));
    }
    let argument = typed.name();
    let call = function.call_with_texts()?;

    Ok(quote! {
        __sdk::inventory::submit!(__sdk::Completion {
            target: #target,
            argument: #argument,
            complete: |__texts| {
                let __values = #call;
                ::core::result::Result::Ok(__values)
            },
        });
    })
}
