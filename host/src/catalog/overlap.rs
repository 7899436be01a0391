//! URIs clash as names do, also when one component's template covers another's addresses.

use std::collections::BTreeMap;

use super::entry::Entry;
use super::owners::{Clashes, Index, Owners, clash};
use super::{Resource, Template};

/// Of each such pair, withholds whichever was not serving before.
pub(super) fn withhold(
    (resources, resource_owners): (&mut Index<Resource>, &Owners),
    (templates, template_owners): (&mut Index<Template>, &Owners),
    entries: &BTreeMap<String, Entry>,
    clashes: &mut Clashes,
) {
    let fixed = resources.values().map(|it| (&it.key, &it.component.stem, resource_owners));
    let patterned = templates.values().map(|it| (&it.key, &it.component.stem, template_owners));
    let mut withheld = Vec::new();
    for (key, stem, owners) in fixed.chain(patterned) {
        let others = templates.values().filter(|template| template.component.stem != *stem);
        for cover in others.filter(|template| template.covers(key)) {
            let covering = (&cover.key, &cover.component.stem, template_owners);
            for ((key, loser, owners), rival) in
                [((key, stem, owners), covering.1), (covering, stem)]
            {
                if !owners.is_held_by(key, loser) {
                    clashes
                        .entry(loser.clone())
                        .or_insert_with(|| clash(key, loser, rival, entries));
                    withheld.push(key.clone());
                }
            }
        }
    }
    for key in withheld {
        resources.remove(&key);
        templates.remove(&key);
    }
}
