//! Lets an NVIDIA kernel run on a range that CUDA's grid cannot match: one with too many rows, or with no good divisor.
//!
//! The back end gives each kernel that reads the global offset a twin, which takes three more words. We let those
//! words describe the range instead, as `ranges.ll` says. The kernel itself gets zeros, and so stays as it was.

use std::collections::HashSet;

use super::{identifier, reaching};
use crate::ir::llvm::{Builder, Module, NVVM, Opcode, TypeKind, Value};

/// On a kernel: the sum of those below, for the adapter.
pub const ABILITIES: &str = "sycl-offload-range-abilities";
/// It takes its range as an argument, and covers that on any grid.
const TAKES_ANY_GRID: u32 = 1;
/// It cannot tell one row of work-groups from another.
const IGNORES_ROWS: u32 = 2;
/// Its twin can run on a folded grid.
const FOLDS: u32 = 4;
/// Its twin can run with spare work-items in the last work-groups.
const PADS: u32 = 8;

/// Starts the name of each function through which our `spirv_vars.hpp` reads the grid.
const GRID: &str = "__sycl_offload_grid_";
/// The same for those of `ranges.ll`, which take their place.
const OURS: &str = "__sycl_offload_";
const WORK_GROUP_MEMORY: u32 = 3;

pub fn apply(module: &mut Module) {
    drop_ids_of_assertions(module);
    let readers = module.functions().filter(|it| it.name().starts_with(GRID) && !it.has_attribute("optnone"));
    readers.for_each(|reader| reader.remove_attribute("noinline"));
    let kernels = Vec::from_iter(module.functions().filter(|function| function.is_kernel()));
    let (rounded, others): (Vec<_>, Vec<_>) = kernels.into_iter().partition(|it| is_rounded(&it.name()));
    let reads = Reads::of(module);
    let askers = reaching(reads.queries.iter().chain(&reads.offsets).filter_map(|read| read.parent()));
    let row_askers = reaching(
        reads
            .queries
            .iter()
            .chain(&reads.offsets)
            .filter(|read| is_about_rows(**read))
            .filter_map(|read| read.parent()),
    );
    let (tied_rows, tied_items) = (reaching(reads.of_rows.clone()), reaching(reads.of_neighbours.clone()));
    let is_only_called = |function: &Value| {
        function.is_function()
            && function
                .users()
                .into_iter()
                .all(|user| user.is_call_of(*function) || user.is_unused_constant())
    };
    // What a call through a pointer reaches is unknown.
    let is_known = reads.offsets_are_loaded && askers.iter().chain(&tied_items).all(is_only_called);
    for kernel in &rounded {
        kernel.set_attribute(ABILITIES, &TAKES_ANY_GRID.to_string());
    }
    if !is_known {
        return;
    }
    let (mut twins, mut undescribed) = (Vec::new(), HashSet::new());
    for kernel in others.into_iter().filter(|kernel| !tied_rows.contains(kernel)) {
        let abilities = match (row_askers.contains(&kernel), tied_items.contains(&kernel)) {
            (false, _) => IGNORES_ROWS,
            (true, true) => FOLDS,
            (true, false) => FOLDS | PADS,
        };
        kernel.set_attribute(ABILITIES, &abilities.to_string());
        if abilities == IGNORES_ROWS {
            undescribed.insert(kernel);
        } else {
            twins.push(kernel);
        }
    }
    if !askers.is_empty() {
        rewrite(module, &reads, &HashSet::from_iter(rounded), &undescribed, &twins);
    }
}

/// A kernel of one dimension makes no such read. DPC++ rounds its range, and its twin would be slow to assemble for nothing.
fn is_about_rows(read: Value) -> bool {
    match read.callee() {
        Some(query) => !query.name().ends_with("_x"),
        None => read.operand(0).is_none_or(|address| address.callee().is_none()),
    }
}

/// DPC++'s own wrapper for a range that it has rounded up.
fn is_rounded(kernel: &str) -> bool {
    let name = kernel.strip_prefix("_ZTS").unwrap_or_default();
    let name = name.strip_prefix("U19uid").and_then(|rest| rest.get(16..)).unwrap_or(name);
    let wrappers = ["19__pf_kernel_wrapperI", "18RoundedRangeKernelI", "24RoundedRangeKernelWithKHI"];
    name.strip_prefix("N4sycl3_V16detail").is_some_and(|own| wrappers.iter().any(|it| own.starts_with(it)))
}

/// The library's `__assert_fail` reads all the ids, and gives them to a function that drops them.
fn drop_ids_of_assertions(module: &Module) {
    let ignores_ids = |report: Value| {
        !report.is_declaration() && report.parameters().iter().skip(4).all(|id| id.users().is_empty())
    };
    let reports = module.function("__devicelib_assert_fail").filter(|it| ignores_ids(*it)).map(Value::users);
    for report in reports.into_iter().flatten().filter(|user| user.is_instruction()) {
        let is_query = |id: &Value| {
            let name = id.callee().map(Value::name).unwrap_or_default();
            identifier(&name).is_some_and(|it| it.starts_with("__spirv_")) && id.users().len() == 1
        };
        Vec::from_iter(report.operands().skip(4).filter(is_query)).into_iter().for_each(Value::erase);
    }
}

/// What a module's code learns about its launch.
#[derive(Default)]
struct Reads<'c> {
    /// The calls of the functions that read the grid.
    queries: Vec<Value<'c>>,
    /// The loads of the global offset.
    offsets: Vec<Value<'c>>,
    offsets_are_loaded: bool,
    /// The functions that read the grid's rows directly, as in an object that stock has compiled.
    of_rows: Vec<Value<'c>>,
    /// Those, and whatever else could tell that a work-item has left early.
    of_neighbours: Vec<Value<'c>>,
}

impl<'c> Reads<'c> {
    fn of(module: &Module<'c>) -> Self {
        let mut reads = Self { offsets_are_loaded: true, ..Self::default() };
        let offset = module.function(&format!("{NVVM}implicit.offset"));
        let calls = offset.into_iter().flat_map(Value::users).filter(|user| user.is_instruction());
        calls.for_each(|call| reads.add_offsets(call));
        for function in module.functions().filter(|function| !function.name().starts_with(GRID)) {
            for (call, callee) in function.instructions().filter_map(|call| Some((call, call.callee()?))) {
                match call.assembly().unwrap_or_else(|| callee.name()) {
                    name if name.starts_with(GRID) => reads.add_query(call),
                    name if name.starts_with(NVVM) => {
                        reads.add(function, &name, callee.has_attribute("convergent"))
                    }
                    text if call.assembly().is_some() => reads.add(function, &text, true),
                    _ => {}
                }
            }
        }
        let is_shared = |variable: &Value| variable.ty().kind() == TypeKind::Pointer(WORK_GROUP_MEMORY);
        let users = module.variables().filter(is_shared).flat_map(|variable| reaching([variable]));
        reads.of_neighbours.extend(users.filter(|user| user.is_function()));
        reads
    }

    fn add(&mut self, function: Value<'c>, text: &str, is_collective: bool) {
        let reads_rows = text.contains("cluster") || text.replace("ctaid.x", "").contains("ctaid");
        self.of_rows.extend(reads_rows.then_some(function));
        self.of_neighbours
            .extend((reads_rows || is_collective || text.contains("nctaid")).then_some(function));
    }

    fn add_query(&mut self, call: Value<'c>) {
        if call.users().is_empty() { call.erase() } else { self.queries.push(call) }
    }

    fn add_offsets(&mut self, pointer: Value<'c>) {
        for user in pointer.users() {
            match user.opcode() {
                Some(Opcode::LOAD) if user.ty().kind() == TypeKind::Integer(32) => self.offsets.push(user),
                Some(Opcode::GET_ELEMENT_PTR) => self.add_offsets(user),
                _ => self.offsets_are_loaded = false,
            }
        }
        // Even a call whose result is unused would bring a twin.
        if pointer.users().is_empty() {
            pointer.erase();
        }
    }
}

fn rewrite<'c>(
    module: &mut Module<'c>,
    reads: &Reads<'c>,
    rounded: &HashSet<Value<'c>>,
    undescribed: &HashSet<Value<'c>>,
    twins: &[Value<'c>],
) {
    module.link_own(include_str!("ranges.ll"));
    let helper = |name: &str| module.function(&format!("{OURS}{name}")).expect("ranges.ll has it");
    let zero = module.context.integer(32).zero();
    // A rounded range has no offset, and its grid is always the plain one. So it needs no twin.
    let is_in =
        |kernels: &HashSet<Value<'c>>, read: Value<'c>| read.parent().is_some_and(|it| kernels.contains(&it));
    let is_plain = |read: Value<'c>| is_in(rounded, read);
    for &query in reads.queries.iter().filter(|query| !is_plain(**query) && !is_in(undescribed, **query)) {
        let name = query.callee().map(Value::name).unwrap_or_default();
        query.replace_uses(Builder::before(query).call(helper(&name[GRID.len()..]), &[]));
        query.erase();
    }
    for &load in &reads.offsets {
        if is_plain(load) {
            load.replace_uses(zero);
            erase_with_address(load);
        } else if !is_in(undescribed, load) {
            let offset = Builder::after(load).call(helper("offset"), &[zero]);
            load.replace_uses(offset);
            offset.set_operand(0, load);
        }
    }
    for &kernel in twins {
        Builder::after_variables(kernel).call(helper("leave_if_outside"), &[]);
    }
}

fn erase_with_address(instruction: Value) {
    let address = instruction.operand(0).filter(|operand| operand.is_instruction());
    instruction.erase();
    address.filter(|address| address.users().is_empty()).into_iter().for_each(erase_with_address);
}
