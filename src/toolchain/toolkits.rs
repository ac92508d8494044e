//! Points clang at the vendors' toolkits in a home.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use super::library::Library;
use super::{Home, Part, Toolchain};
use crate::plan::args::Invocation;
use crate::plan::target::NATIVE;
use crate::plan::vendor::{Machine, Toolkit, Vendor};
use crate::support::diag::Diagnostic;
use crate::support::words;

fn toolkits(vendors: impl IntoIterator<Item = Vendor>) -> impl Iterator<Item = &'static Toolkit> {
    vendors.into_iter().filter_map(|vendor| vendor.traits().toolkit.as_ref())
}

impl Home {
    /// Where this home's copy is, if it has one.
    pub fn toolkit(&self, toolkit: &Toolkit) -> Option<PathBuf> {
        toolkit.parts.iter().find_map(|name| self.part(Part::named(name)))
    }
}

impl Toolchain {
    /// The vendors that a command builds for.
    fn vendors(&self, invocation: &Invocation) -> BTreeSet<Vendor> {
        let mut vendors = Vendor::all_of(invocation);
        if invocation.target_names().unwrap_or_default().iter().any(|name| name == NATIVE) {
            vendors
                .extend(Vendor::ALL.into_iter().filter(|vendor| (vendor.traits().runtime.has_driver)(self)));
        }
        vendors
    }

    /// All that must be installed to build a command's program and run it here.
    pub fn missing_parts(&self, invocation: &Invocation, included: &[&Library]) -> Vec<Part> {
        [
            self.missing_toolkits(invocation),
            self.missing_adapters(invocation),
            self.missing_libraries(invocation, included),
        ]
        .concat()
    }

    /// The parts that bring an adapter which the command's program would lack for this machine's GPUs. A toolkit
    /// of the user's own has none.
    fn missing_adapters(&self, invocation: &Invocation) -> Vec<Part> {
        let lacks_adapter = |vendor: &Vendor| {
            let runtime = &vendor.traits().runtime;
            runtime.our_adapter.is_some_and(|name| !self.has_adapter(name))
                && !self.has_adopted_toolchain()
                && (runtime.has_driver)(self)
        };
        let vendors = self.vendors(invocation).into_iter().filter(lacks_adapter);
        toolkits(vendors).map(|toolkit| Part::named(toolkit.parts[0])).collect()
    }

    /// The toolkits that a command needs, and that neither the user nor this home supplies.
    pub fn missing_toolkits(&self, invocation: &Invocation) -> Vec<Part> {
        let vendors = self.vendors(invocation);
        let is_missing = |toolkit: &&Toolkit| {
            !(toolkit.is_chosen_by_user)(invocation) && self.home.toolkit(toolkit).is_none()
        };
        toolkits(vendors).filter(is_missing).map(|toolkit| Part::named(toolkit.parts[0])).collect()
    }
}

/// Flags to put before the user's.
pub fn toolkit_flags(home: &Home, invocation: &Invocation) -> Vec<OsString> {
    let flags = |toolkit: &Toolkit| (toolkit.flags)(invocation, home.toolkit(toolkit).as_deref());
    words::without_unused_warning(toolkits(Vendor::all_of(invocation)).flat_map(flags).collect())
}

/// What to do about a toolkit that the stock driver said it could not find.
pub fn toolkit_cure(invocation: &Invocation, said: &str) -> Option<Diagnostic> {
    toolkits(Vendor::ALL).find_map(|toolkit| (toolkit.cure)(invocation, said)).map(Diagnostic::error)
}
