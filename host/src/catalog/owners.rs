//! Giving each name to one component.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::entry::Entry;
use super::offer::{Listed, Offer};

/// By name or URI, in the order in which lists are sent.
pub type Index<T> = BTreeMap<String, Arc<T>>;

/// Which stem has had each name. A clash never moves a name, even while its owner is out of service.
#[derive(Default)]
pub(super) struct Owners(HashMap<String, String>);

/// Picks one kind of thing from an offer.
pub(super) type Items<L> = fn(&Offer) -> &[Arc<Listed<L>>];

/// An error for each stem that lost a name.
pub(super) type Clashes = HashMap<String, String>;

pub(super) fn clash(
    key: &str,
    loser: &str,
    rival: &str,
    entries: &BTreeMap<String, Entry>,
) -> String {
    let remedy = if key.contains(':') {
        "remove one of them"
    } else {
        "set `prefix` in one of their manifests"
    };
    let (loser, rival) = (entries[loser].file(), entries[rival].file());
    format!("`{key}` is withheld, since both {loser} and {rival} offer it; {remedy}")
}

/// Whether the component is in the folder, but out of service.
fn is_resting(stem: &str, entries: &BTreeMap<String, Entry>, serving: &[&Offer]) -> bool {
    entries.contains_key(stem) && !serving.iter().any(|offer| offer.component.stem == stem)
}

impl Owners {
    pub fn is_held_by(&self, key: &str, stem: &str) -> bool {
        self.0.get(key).is_some_and(|owner| owner == stem)
    }

    /// A name that several want and none has had is withheld from all.
    pub fn assign<L>(
        &self,
        entries: &BTreeMap<String, Entry>,
        serving: &[&Offer],
        items: Items<L>,
        clashes: &mut Clashes,
    ) -> Index<Listed<L>> {
        let mut wanted = BTreeMap::<&str, Vec<&Arc<Listed<L>>>>::new();
        for item in serving.iter().flat_map(|offer| items(offer)) {
            wanted.entry(&item.key).or_default().push(item);
        }
        let mut index = Index::new();
        for (key, rivals) in wanted {
            let stems = || rivals.iter().map(|item| &item.component.stem);
            let owner = self.0.get(key).filter(|owner| {
                stems().any(|stem| stem == *owner) || is_resting(owner, entries, serving)
            });
            let winner =
                owner.or(stems().next().filter(|first| stems().all(|stem| stem == *first)));
            if let Some(item) = rivals.iter().find(|item| Some(&item.component.stem) == winner) {
                index.insert(key.into(), Arc::clone(item));
            }
            for loser in stems().filter(|stem| Some(*stem) != winner) {
                let rival = winner.or(stems().find(|stem| *stem != loser)).unwrap_or(loser);
                clashes.entry(loser.clone()).or_insert_with(|| clash(key, loser, rival, entries));
            }
        }
        index
    }

    pub fn record<L>(
        &mut self,
        index: &Index<Listed<L>>,
        entries: &BTreeMap<String, Entry>,
        serving: &[&Offer],
    ) {
        self.0.retain(|key, stem| !index.contains_key(key) && is_resting(stem, entries, serving));
        self.0.extend(index.iter().map(|(key, item)| (key.clone(), item.component.stem.clone())));
    }
}
