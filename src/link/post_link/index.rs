//! Gives each name one definition, and follows references across objects.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::protocol::Kernel;
use super::summary::{Kind, Summary, Symbol};
use crate::ir::binding::Binding;

/// A symbol, by its object's position and its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub object: usize,
    pub symbol: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// The host linker took it.
    Taken,
    /// It only fills gaps: a spare archive member, or the device libraries.
    Provider,
}

#[derive(Default)]
pub struct Index {
    objects: Vec<Summary>,
    memberships: Vec<Membership>,
    owners: HashMap<String, Id>,
    /// By signature, the functions that a call through a pointer may reach.
    indirect: HashMap<String, Vec<Id>>,
}

/// What some symbols reach, nearest first.
pub struct Reach {
    pub ids: Vec<Id>,
    /// What each was first reached from.
    from: HashMap<Id, Option<Id>>,
}

impl Reach {
    /// The way from a starting symbol to `id`.
    pub fn chain(&self, id: Id) -> Vec<Id> {
        let mut chain: Vec<Id> = std::iter::successors(Some(id), |id| self.from[id]).collect();
        chain.reverse();
        chain
    }
}

impl std::ops::Index<Id> for Index {
    type Output = Symbol;

    fn index(&self, id: Id) -> &Symbol {
        &self.objects[id.object].symbols[id.symbol]
    }
}

impl Index {
    /// As on the host, a strong definition beats a weak one, and otherwise the first wins.
    pub fn add(&mut self, summary: Summary, membership: Membership) {
        let object = self.objects.len();
        self.objects.push(summary);
        self.memberships.push(membership);
        for (symbol, new) in self.objects[object].symbols.iter().enumerate() {
            let id = Id { object, symbol };
            if !new.binding.is_shared() {
                continue;
            }
            let is_stronger = |old: Id| {
                membership == Membership::Taken
                    && new.binding == Binding::Strong
                    && self[old].binding != Binding::Strong
            };
            if self.owners.get(&new.name).is_none_or(|&old| is_stronger(old)) {
                self.owners.insert(new.name.clone(), id);
            }
            if let Some(signature) = new.called_through.as_ref()
                && membership == Membership::Taken
            {
                self.indirect.entry(signature.clone()).or_default().push(id);
            }
        }
    }

    pub fn objects(&self) -> &[Summary] {
        &self.objects
    }

    pub fn membership(&self, id: Id) -> Membership {
        self.memberships[id.object]
    }

    pub fn object_name(&self, id: Id) -> &str {
        &self.objects[id.object].name
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        let of_object = |(object, summary): (usize, &Summary)| {
            (0..summary.symbols.len()).map(move |symbol| Id { object, symbol })
        };
        self.objects.iter().enumerate().flat_map(of_object)
    }

    /// The definition that counts for this symbol's name, or the symbol itself if there is none.
    pub fn owner(&self, id: Id) -> Id {
        let shared = self.owners.get(&self[id].name).filter(|_| self[id].binding != Binding::Local);
        shared.copied().unwrap_or(id)
    }

    /// An object keeps its own copy of an inline function, so that its images do not depend on
    /// which other objects have one. A variable has one instance.
    fn resolve(&self, id: Id) -> Id {
        let owner = self.owner(id);
        let are_copies = [id, owner].iter().all(|&id| self[id].binding == Binding::OneDefinition);
        if are_copies && !matches!(self[id].kind, Kind::Variable(Some(_))) { id } else { owner }
    }

    pub fn reach(&self, starts: impl IntoIterator<Item = Id>) -> Reach {
        let ids: Vec<Id> = starts.into_iter().collect();
        let mut reach = Reach { from: ids.iter().map(|&id| (id, None)).collect(), ids };
        let mut next = 0;
        while let Some(&id) = reach.ids.get(next) {
            next += 1;
            let direct = self[id].references.iter().map(|&symbol| Id { symbol, ..id });
            let indirect = self[id].calls_through.iter().filter_map(|signature| self.indirect.get(signature));
            for target in direct.chain(indirect.flatten().copied()).map(|target| self.resolve(target)) {
                if let Entry::Vacant(unseen) = reach.from.entry(target) {
                    unseen.insert(Some(id));
                    reach.ids.push(target);
                }
            }
        }
        reach
    }

    pub fn kernels(&self) -> Vec<Kernel> {
        let kernels = self.ids().filter(|&id| matches!(self[id].kind, Kind::Kernel) && self.owner(id) == id);
        let kernel = |id| Kernel {
            name: self[id].name.clone(),
            object: self.object_name(id).to_owned(),
            features: self[id].features.clone(),
        };
        kernels.map(kernel).collect()
    }
}
