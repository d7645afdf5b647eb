//! A family of metrics whose members are found by number, so that counting hashes no label.

use std::{hash::Hash, sync::OnceLock};

use prometheus_client::metrics::family::Family;

/// A member appears on the page when it is first used.
pub struct Indexed<L, M> {
    family: Family<L, M>,
    members: Box<[OnceLock<M>]>,
}

impl<L: Clone + Hash + Eq, M: Clone> Indexed<L, M> {
    /// Has room for the places below `places`.
    pub fn new(places: usize, member: fn() -> M) -> Self {
        Self {
            family: Family::new_with_constructor(member),
            members: (0..places).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Acts on one member. The same place must always come with the same labels.
    pub fn with<T>(&self, place: usize, labels: impl FnOnce() -> L, act: impl FnOnce(&M) -> T) -> T {
        match self.members.get(place) {
            Some(member) => act(member.get_or_init(|| self.family.get_or_create_owned(&labels()))),
            None => act(&self.family.get_or_create(&labels())),
        }
    }

    /// A handle for a page to read.
    pub fn family(&self) -> Family<L, M> {
        self.family.clone()
    }
}
