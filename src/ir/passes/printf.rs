//! Sends an object's `printf` calls through our library if one of its texts has a conversion that CUDA lacks.

use crate::ir::llvm::Module;

fn has_lacking_conversion(text: &[u8]) -> bool {
    text.split(|&byte| byte == b'%').skip(1).any(|conversion| {
        let start = conversion.iter().take_while(|byte| b"-+ #.0123456789*".contains(byte)).count();
        let (options, rest) = conversion.split_at(start);
        options.ends_with(b".*") || matches!(rest, [b'h', b'h', ..] | [b'j' | b't' | b'z', ..])
    })
}

/// No body is read, so the module may be a lazily loaded one.
pub fn redirect(module: &Module) {
    let Some(vprintf) = module.function("vprintf").filter(|it| it.is_declaration()) else { return };
    let mut texts = module.variables().filter_map(|variable| variable.initializer()?.as_text());
    if texts.any(|text| has_lacking_conversion(&text)) {
        vprintf.set_name("__sycl_offload_vprintf");
    }
}
