//! What stands between an attribute's brackets: `flag, key = value`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, LitBool, LitStr, Meta, Result, Token};

pub struct Options {
    given: Vec<Meta>,
    known: Vec<&'static str>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let given = Punctuated::<Meta, Token![,]>::parse_terminated(input)?;
        Ok(Self { given: given.into_iter().collect(), known: Vec::new() })
    }
}

impl Options {
    pub fn expression(&mut self, key: &'static str) -> Result<Option<TokenStream>> {
        self.take(key).map(|option| value(&option)).transpose()
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<String>> {
        let literal = self.expression(key)?.map(syn::parse2::<LitStr>).transpose()?;
        Ok(literal.map(|literal| literal.value()))
    }

    pub fn flag(&mut self, key: &'static str) -> Result<Option<bool>> {
        Ok(match self.take(key) {
            None => None,
            Some(Meta::Path(_)) => Some(true),
            Some(option) => Some(syn::parse2::<LitBool>(value(&option)?)?.value),
        })
    }

    pub fn refuse_unknown(&self) -> Result<()> {
        let Some(option) = self.given.first() else { return Ok(()) };
        let message = format!("unknown or repeated option; expected {}", self.known.join(", "));
        Err(Error::new_spanned(option.path(), message))
    }

    fn take(&mut self, key: &'static str) -> Option<Meta> {
        self.known.push(key);
        let place = self.given.iter().position(|option| option.path().is_ident(key))?;
        Some(self.given.remove(place))
    }
}

fn value(option: &Meta) -> Result<TokenStream> {
    Ok(option.require_name_value()?.value.to_token_stream())
}

/// An `Option` expression, which converts a `&str` to the `String` expected.
pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(::core::convert::From::from(#value))),
        None => quote!(::core::option::Option::None),
    }
}
