//! Decides which entry points share an image.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::devices;
use super::index::{Id, Index, Membership};
use super::protocol::{Report, Request, Terms};
use super::summary::{Kind, Symbol};
use crate::ir::binding::Binding;
use crate::ir::passes::device_globals;
use crate::plan::stock::Split;
use crate::support::diag::Diagnostic;
use crate::support::symbols::briefly;

/// Groups that are cut from one module.
pub struct Unit {
    pub groups: Vec<Group>,
    /// Everything that the groups reach.
    pub contents: Vec<Id>,
}

impl Unit {
    /// By object, the names of the definitions to take from it.
    pub fn needed<'a>(&self, index: &'a Index) -> BTreeMap<usize, BTreeSet<&'a str>> {
        let mut needed: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        for &id in self
            .contents
            .iter()
            .filter(|&&id| !matches!(index[id].binding, Binding::Undefined | Binding::Optional))
        {
            needed.entry(id.object).or_default().insert(index[id].name_in_image());
        }
        needed
    }
}

/// One image to be.
#[derive(Default, serde::Serialize)]
pub struct Group {
    pub entry_points: Vec<String>,
    /// Symbols to keep although no code in the image names them.
    pub also_keeps: Vec<String>,
    pub needs_stock: bool,
    pub terms: Terms,
    #[serde(skip)]
    roots: Vec<Id>,
}

impl Group {
    fn keep(&mut self, index: &Index, variable: Id) {
        self.also_keeps.push(index[variable].name_in_image().to_owned());
        self.roots.push(variable);
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    /// The object whose group it is, or `None` for one across objects.
    home: Option<usize>,
    alone: Option<Id>,
    virtual_set: Option<&'a str>,
    requirements: &'a str,
    needs_stock: bool,
    /// The position of its terms in the agreement.
    agreed: Option<usize>,
}

/// A build for one device leaves out the kernels that it cannot run, which its compiler would reject.
pub fn entry_points(index: &Index, request: &Request) -> Vec<Id> {
    let is_entry_point = |&id: &Id| {
        let wanted = match index[id].kind {
            Kind::Kernel => {
                index.membership(id) == Membership::Taken
                    && (request.options.device.as_ref())
                        .is_none_or(|device| devices::lacked_by(device, &index[id].features).is_none())
            }
            Kind::External => {
                index.membership(id) == Membership::Taken
                    && request.options.export_functions
                    && index[id].binding.is_shared()
            }
            Kind::Virtual(_) => request.links_at_run_time(),
            Kind::Function | Kind::Variable(_) => false,
        };
        wanted
            && !matches!(index[id].binding, Binding::Undefined | Binding::Optional)
            && index.owner(id) == id
    };
    let mut ids = Vec::from_iter(index.ids().filter(is_entry_point));
    if !request.target.takes_spirv() {
        // Their order in an object depends on whether its front end was shared.
        ids.sort_by_key(|&id| (id.object, &index[id].name));
    }
    ids
}

fn key<'a>(index: &'a Index, request: &Request, id: Id, is_plain: bool, agreed: Option<usize>) -> Key<'a> {
    let symbol = &index[id];
    // Without a run-time link, a function's address holds only inside one image.
    let reached = if is_plain { Vec::new() } else { index.reach([id]).ids };
    let reaches = |test: fn(&Symbol) -> bool| reached.iter().any(|&id| test(&index[id]));
    let shares_addresses = !request.links_at_run_time()
        && reaches(|symbol| matches!(symbol.kind, Kind::Virtual(_)) || !symbol.calls_through.is_empty());
    let split = request.options.split;
    Key {
        home: (split != Split::Off && !shares_addresses).then_some(id.object),
        alone: (split == Split::PerKernel && !shares_addresses).then_some(id),
        virtual_set: if let Kind::Virtual(set) = &symbol.kind { Some(set) } else { None },
        requirements: if split == Split::Off { "" } else { &symbol.requirements },
        needs_stock: reaches(|symbol| symbol.needs_stock),
        agreed,
    }
}

pub fn plan(index: &Index, request: &Request, report: &mut Report) -> Vec<Unit> {
    // In most programs no key depends on what an entry point reaches.
    let is_plain = !index.ids().any(|id| index[id].needs_stock || matches!(index[id].kind, Kind::Virtual(_)));
    let (mut groups, mut positions) = (Vec::<(Option<usize>, Group)>::new(), HashMap::new());
    let agreed: HashMap<&String, usize> = (request.agreement.iter().enumerate())
        .flat_map(|(at, terms)| terms.kernels.keys().map(move |kernel| (kernel, at)))
        .collect();
    for id in entry_points(index, request) {
        let key = key(index, request, id, is_plain, agreed.get(&index[id].name).copied());
        let position = *positions.entry(key).or_insert_with_key(|key| {
            let terms = key.agreed.map(|at| request.agreement[at].clone()).unwrap_or_default();
            groups.push((key.home, Group { needs_stock: key.needs_stock, terms, ..Group::default() }));
            groups.len() - 1
        });
        groups[position].1.entry_points.push(index[id].name.clone());
        groups[position].1.roots.push(id);
    }

    // Which entry point of each group, if any, reaches each device global.
    let mut users: BTreeMap<Id, Vec<Id>> =
        index.ids().filter(|&id| is_owned_global(index, id)).map(|id| (id, Vec::new())).collect();
    for (_, group) in &mut groups {
        let reach = index.reach(group.roots.iter().copied());
        for &id in &reach.ids {
            users.entry(id).and_modify(|users| users.push(reach.chain(id)[0]));
            if index[id].called_through.is_some() {
                group.also_keeps.push(index[id].name.clone());
            }
        }
    }
    for (variable, mut users) in users {
        let Kind::Variable(Some(info)) = &index[variable].kind else { continue };
        if users.is_empty() {
            report.unused_globals.insert(info.id.clone());
        }
        for (_, group) in groups.iter_mut().filter(|(_, group)| group.terms.globals.contains_key(&info.id)) {
            if !users.iter().any(|user| group.roots.contains(user)) {
                users.push(group.roots[0]);
                group.keep(index, variable);
            }
        }
        match users[..] {
            [first, second, ..] if info.kind == device_globals::Kind::ImageScope => {
                report.diagnostics.push(scope_error(index, variable, first, second));
            }
            [] => adopt(index, &mut groups, variable),
            _ => {}
        }
    }

    let mut units: BTreeMap<Option<usize>, Vec<Group>> = BTreeMap::new();
    groups.into_iter().for_each(|(home, group)| units.entry(home).or_default().push(group));
    let unit = |groups: Vec<Group>| Unit {
        contents: index.reach(groups.iter().flat_map(|group| group.roots.clone())).ids,
        groups,
    };
    units.into_values().map(unit).collect()
}

fn is_owned_global(index: &Index, id: Id) -> bool {
    matches!(index[id].kind, Kind::Variable(Some(_)))
        && index.owner(id) == id
        && index.membership(id) == Membership::Taken
}

/// The host may copy to a device global that no kernel uses, and the runtime learns its size from
/// an image. It goes to one with kernels, preferably of its own object and with the least needs.
fn adopt(index: &Index, groups: &mut [(Option<usize>, Group)], variable: Id) {
    let with_kernels = groups
        .iter_mut()
        .filter(|(_, group)| group.roots.iter().any(|&id| matches!(index[id].kind, Kind::Kernel)));
    let best = with_kernels.min_by_key(|(home, group)| {
        (*home != Some(variable.object), index[group.roots[0]].requirements.len())
    });
    if let Some((_, group)) = best {
        group.keep(index, variable);
    }
}

fn scope_error(index: &Index, variable: Id, first: Id, second: Id) -> Diagnostic {
    let place = |id: Id| format!("'{}' in '{}'", briefly(&index[id].name), index.object_name(id));
    let message = format!(
        "device global {} has device_image_scope, but is used from two images: by {} and by {}",
        place(variable),
        place(first),
        place(second)
    );
    Diagnostic::error(message).note("remove that property, or link with -fsycl-device-code-split=off")
}
