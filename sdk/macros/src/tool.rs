//! `#[tool]`.

use proc_macro2::TokenStream;
use quote::quote;

use crate::function::Function;
use crate::options::{Options, optional};

pub fn register(function: &Function, options: &mut Options) -> syn::Result<TokenStream> {
    let name = options.text("name")?.unwrap_or_else(|| function.name());
    let title = optional(options.text("title")?);
    let read_only = optional(options.flag("read_only")?);
    let destructive = optional(options.flag("destructive")?);
    let idempotent = optional(options.flag("idempotent")?);
    let open_world = optional(options.flag("open_world")?);
    let description = function.description()?;

    // An author's own schema also decides whether unknown keys are allowed.
    let (derive_schema, input_schema) = match options.expression("input_schema")? {
        Some(schema) => (quote!(), quote!(::std::string::ToString::to_string(&#schema))),
        None => (
            quote! {
                #[derive(__sdk::schemars::JsonSchema)]
                #[schemars(crate = "::belljar_sdk::__private::schemars")]
                #[serde(deny_unknown_fields)]
            },
            quote!(__sdk::input_schema::<__Arguments>()),
        ),
    };
    let fields = function.parameters.iter().map(|parameter| {
        let (ident, ty) = (&parameter.ident, parameter.field_type());
        let (comment, attributes) = (parameter.comment.iter(), &parameter.attributes);
        quote!(#(#[doc = #comment])* #(#attributes)* #ident: #ty)
    });
    let returns = function.returns();
    let call = function.call(|parameter| {
        let ident = &parameter.ident;
        quote!(__arguments.#ident)
    });

    Ok(quote! {
        #[derive(__sdk::serde::Deserialize)]
        #derive_schema
        #[serde(crate = "::belljar_sdk::__private::serde")]
        struct __Arguments { #(#fields),* }

        __sdk::inventory::submit!(__sdk::Tool {
            name: #name,
            describe: || __sdk::ToolInfo {
                name: #name.into(),
                title: #title,
                description: #description.into(),
                input_schema: #input_schema,
                output_schema: #returns.success().schema(),
                annotations: __sdk::Annotations {
                    read_only: #read_only,
                    destructive: #destructive,
                    idempotent: #idempotent,
                    open_world: #open_world,
                },
            },
            call: |__json| {
                let __arguments: __Arguments = __sdk::parse_arguments(__json)?;
                #returns.success().output(#call)
            },
        });
    })
}
