//! Lists in stable order, a page at a time.

use std::ops::Bound;

use rmcp::ErrorData;
use rmcp::model::{
    CacheScope, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, Prompt, Resource, ResourceTemplate, Tool,
};

use crate::caller::Caller;
use crate::catalog::{Index, Listed};

const PAGE_SIZE: usize = 1000;
/// About how soon a change to the folder shows anyway.
const TTL_MS: u64 = 500;

pub(super) struct Page<L> {
    items: Vec<L>,
    next_cursor: Option<String>,
}

impl<L: Clone> Page<L> {
    /// A cursor is the last key sent, so it holds across changes and across replicas.
    pub fn of(
        index: &Index<Listed<L>>,
        cursor: Option<String>,
        caller: &Caller,
    ) -> Result<Self, ErrorData> {
        let after = match cursor {
            None => Bound::Unbounded,
            Some(cursor) => Bound::Excluded(
                (hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok()))
                    .ok_or_else(|| ErrorData::invalid_params("The cursor is not valid", None))?,
            ),
        };
        let rest = index.range((after, Bound::Unbounded)).map(|(_, item)| item);
        let mut visible = rest.filter(|item| item.is_open_to(caller));
        let page: Vec<_> = visible.by_ref().take(PAGE_SIZE).collect();
        Ok(Self {
            next_cursor: visible.next().and(page.last()).map(|last| hex::encode(&last.key)),
            items: page.into_iter().map(|item| item.listing.clone()).collect(),
        })
    }
}

macro_rules! list_results {
    ($($item:ty => $result:ty,)*) => {$(
        impl From<Page<$item>> for $result {
            fn from(page: Page<$item>) -> Self {
                Self {
                    next_cursor: page.next_cursor,
                    ttl_ms: Some(TTL_MS),
                    cache_scope: Some(CacheScope::Private),
                    ..Self::with_all_items(page.items)
                }
            }
        }
    )*};
}

list_results! {
    Tool => ListToolsResult,
    Prompt => ListPromptsResult,
    Resource => ListResourcesResult,
    ResourceTemplate => ListResourceTemplatesResult,
}
