//! How long a schema's patterns can take over one value.

use std::collections::HashMap;

use serde_json::Value;

use super::pattern::Price;

/// Each use of a pattern, by the strings that it can meet, so that an intricate pattern on one
/// property puts no limit on the length of another.
#[derive(Default)]
pub struct Matching {
    /// For a property of this name, at any depth, and for the items of its arrays.
    by_property: HashMap<String, Vec<Price>>,
    /// For any string or key.
    anywhere: Vec<Price>,
}

impl Matching {
    pub fn add(&mut self, property: Option<&str>, prices: &[Price]) {
        match property {
            Some(name) => self.by_property.entry(name.into()).or_default().extend(prices),
            None => self.anywhere.extend(prices),
        }
    }

    pub fn fits(&self, value: &Value, mut time: usize) -> bool {
        (self.by_property.is_empty() && self.anywhere.is_empty())
            || self.spend(value, &[], &mut time).is_some()
    }

    fn spend(&self, value: &Value, own: &[Price], time: &mut usize) -> Option<()> {
        match value {
            Value::String(text) => self.spend_on_text(text, own, time),
            Value::Array(items) => items.iter().try_for_each(|item| self.spend(item, own, time)),
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.spend_on_text(key, &[], time)?;
                self.spend(member, self.by_property.get(key).map_or(&[], Vec::as_slice), time)
            }),
            _ => Some(()),
        }
    }

    fn spend_on_text(&self, text: &str, own: &[Price], time: &mut usize) -> Option<()> {
        let mut prices = own.iter().chain(&self.anywhere);
        *time =
            prices.try_fold(*time, |left, price| left.checked_sub(price.time_for(text.len())))?;
        Some(())
    }
}
