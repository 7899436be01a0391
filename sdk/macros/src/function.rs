//! The function under an attribute: its comments, its parameters, and how to call it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, GenericArgument, Ident, ItemFn, Lit, Pat, PatType,
    PathArguments, Result, ReturnType, Type, parse_quote,
};

pub struct Function {
    pub ident: Ident,
    pub parameters: Vec<Parameter>,
    pub comment: Option<String>,
    returns: Type,
}

pub struct Parameter {
    pub ident: Ident,
    pub comment: Option<String>,
    /// Its `#[serde]` and `#[schemars]` attributes.
    pub attributes: Vec<Attribute>,
    pub optional: bool,
    borrowed: bool,
    /// The type without its `Option`, and owned.
    value: Type,
}

impl Function {
    /// Reads `item`, and removes the attributes that Rust does not allow on parameters.
    pub fn take_from(item: &mut ItemFn) -> Result<Self> {
        // Every parameter is cleaned before any mistake is reported.
        let parameters: Vec<_> = item.sig.inputs.iter_mut().map(Parameter::take_from).collect();
        let signature = &item.sig;
        if let Some(token) = signature.asyncness {
            return Err(Error::new(token.span, "remove `async`: a call has its own instance"));
        }
        if !signature.generics.params.is_empty() {
            return Err(Error::new_spanned(&signature.generics, "a schema needs concrete types"));
        }
        Ok(Self {
            ident: signature.ident.clone(),
            parameters: parameters.into_iter().collect::<Result<_>>()?,
            comment: comment(&item.attrs),
            returns: match &signature.output {
                ReturnType::Default => parse_quote!(()),
                ReturnType::Type(_, returns) => (**returns).clone(),
            },
        })
    }

    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    pub fn description(&self) -> Result<&str> {
        let message = "add a doc comment: it tells the model what this does and when to use it";
        self.comment.as_deref().ok_or_else(|| Error::new(self.ident.span(), message))
    }

    /// The value whose methods depend on the return type.
    pub fn returns(&self) -> TokenStream {
        let returns = &self.returns;
        quote!(__sdk::Returns::<#returns>::default())
    }

    /// Calls the function with the owned values that `source` names, and returns early on error.
    pub fn call(&self, source: impl Fn(&Parameter) -> TokenStream) -> TokenStream {
        let arguments = self.parameters.iter().map(|parameter| {
            let value = source(parameter);
            match (parameter.borrowed, parameter.optional) {
                (false, _) => value,
                (true, false) => quote!(&#value),
                (true, true) => quote!(#value.as_ref().map(::core::borrow::Borrow::borrow)),
            }
        });
        let (ident, returns) = (&self.ident, self.returns());
        quote!(#returns.outcome(#ident(#(#arguments),*))?)
    }

    /// Calls the function with values parsed from the variable `__texts`.
    pub fn call_with_texts(&self) -> Result<TokenStream> {
        if let Some(attribute) = self.parameters.iter().flat_map(|it| &it.attributes).next() {
            return Err(Error::new_spanned(attribute, "only a tool's parameters take this"));
        }
        Ok(self.call(|parameter| {
            let (name, value) = (parameter.name(), &parameter.value);
            let method = if parameter.optional { quote!(optional) } else { quote!(required) };
            quote!(__texts.#method::<#value>(#name)?)
        }))
    }
}

impl Parameter {
    fn take_from(argument: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(PatType { attrs, pat, ty, .. }) = argument else {
            return Err(Error::new_spanned(argument, "use a free function, not a method"));
        };
        let comment = comment(attrs);
        attrs.retain(|attribute| !attribute.path().is_ident("doc"));
        let is_for_field =
            |it: &mut Attribute| it.path().is_ident("serde") || it.path().is_ident("schemars");
        let attributes = attrs.extract_if(.., is_for_field).collect();
        let Pat::Ident(name) = &**pat else {
            return Err(Error::new_spanned(pat, "use a plain name: it names the argument"));
        };

        let inner = inside_option(ty);
        let (borrowed, value) = match inner.unwrap_or(ty) {
            Type::Reference(reference) => (true, owned(&reference.elem)),
            other => (false, other.clone()),
        };
        let (ident, optional) = (name.ident.clone(), inner.is_some());
        Ok(Self { ident, comment, attributes, optional, borrowed, value })
    }

    pub fn name(&self) -> String {
        self.ident.unraw().to_string()
    }

    /// The type of a field that holds this argument.
    pub fn field_type(&self) -> TokenStream {
        let value = &self.value;
        if self.optional { quote!(::core::option::Option<#value>) } else { value.to_token_stream() }
    }
}

fn inside_option(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(brackets) = &last.arguments else { return None };
    match brackets.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

fn owned(borrowed: &Type) -> Type {
    match borrowed {
        Type::Path(path) if path.path.is_ident("str") => parse_quote!(::std::string::String),
        Type::Slice(slice) => {
            let element = &slice.elem;
            parse_quote!(::std::vec::Vec<#element>)
        }
        other => other.clone(),
    }
}

/// The doc comment among `attributes`, without the space after each `///`.
fn comment(attributes: &[Attribute]) -> Option<String> {
    let mut comment = String::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("doc")) {
        if let Ok(pair) = attribute.meta.require_name_value()
            && let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &pair.value
        {
            let line = line.value();
            comment.push_str(line.strip_prefix(' ').unwrap_or(&line));
            comment.push('\n');
        }
    }
    Some(comment.trim().to_owned()).filter(|comment| !comment.is_empty())
}
