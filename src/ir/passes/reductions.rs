//! Keeps a reduction over a plain range within the registers of the largest work-group.
//!
//! The SYCL runtime gives it that work-group without asking the kernel, and the launch would then be refused.

use super::reaching;
use crate::ir::llvm::Module;

/// Our `reduction.hpp` has such a kernel call it.
const MARKER: &str = "__sycl_offload_reduces_a_range";
/// A work-group has 65,536 registers for 1,024 work-items.
const MOST_REGISTERS: &str = "64";

pub fn limit_registers(module: &Module) {
    let Some(marker) = module.function(MARKER) else { return };
    for kernel in
        reaching([marker]).into_iter().filter(|it| it.is_kernel() && it.attribute("nvvm.maxnreg").is_none())
    {
        kernel.set_attribute("nvvm.maxnreg", MOST_REGISTERS);
    }
    if !marker.has_attribute("optnone") {
        marker.remove_attribute("noinline");
    }
}
