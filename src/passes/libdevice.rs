//! Replaces the maths intrinsics that NVIDIA's back end cannot lower by libdevice's functions.

use crate::llvm::Module;

/// Intrinsics with one floating-point type, which libdevice has under the same name.
const SAME_NAME: [&str; 12] =
    ["acos", "asin", "atan", "atan2", "cosh", "exp", "exp10", "log", "log10", "pow", "sinh", "tan"];

fn replacement(intrinsic: &str) -> Option<String> {
    let (operation, float) = intrinsic.strip_prefix("llvm.")?.rsplit_once('.')?;
    let name = match operation {
        "lrint.i64" | "llrint.i64" => "llrint",
        "lround.i64" | "llround.i64" => "llround",
        _ if SAME_NAME.contains(&operation) => operation,
        _ => return None,
    };
    match float {
        "f32" => Some(format!("__nv_{name}f")),
        "f64" => Some(format!("__nv_{name}")),
        _ => None,
    }
}

/// Only declarations change, so the module may be a lazily loaded one.
pub fn replace_intrinsics(module: &Module) {
    for intrinsic in module.functions() {
        let Some(name) = replacement(&intrinsic.name()) else { continue };
        match module.function(&name) {
            Some(existing) => intrinsic.replace_uses(existing),
            None => intrinsic.set_name(&name),
        }
    }
}
