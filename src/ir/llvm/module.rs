//! Modules.

use std::ptr::null_mut;

use anyhow::{Result, ensure};

use super::ffi::{self, Ref, api, c_string, llvm};
use super::{Context, Type, Value};
use crate::formats::{bitcode, bitcode_calls};

/// What NVIDIA's intrinsics start with while a module is loaded.
pub const NVVM: &str = "llvm.NVVM.";

/// A toolchain is a snapshot from before its LLVM's release. Under their true names, libLLVM would
/// upgrade its GPU intrinsics to ones that its own back end lacks.
const DISGUISES: [(&str, &str); 2] = [("llvm.nvvm.", NVVM), ("llvm.amdgcn.", "llvm.AMDGCN.")];

fn buffer(bytes: &[u8]) -> Ref {
    let mut bytes = bytes.to_vec();
    DISGUISES.iter().for_each(|(name, disguise)| bitcode::rename(&mut bytes, name, disguise));
    bitcode_calls::drop_intels_flags(&mut bytes);
    llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"".as_ptr()))
}

impl Context {
    /// Reads bitcode or IR text.
    pub fn parse(&self, bytes: &[u8]) -> Result<Module<'_>> {
        let (mut raw, mut error) = (null_mut(), null_mut());
        let failed = llvm!(LLVMParseIRInContext(self.raw, buffer(bytes), &mut raw, &mut error)) != 0;
        ensure!(!failed, "{}", ffi::message(error).trim_start_matches("error: ").trim_end());
        Ok(self.as_written(raw, bytes))
    }

    /// Reads bitcode without its functions' bodies. Linking it loads those that are needed.
    pub fn parse_lazily(&self, bytes: &[u8]) -> Result<Module<'_>> {
        let mut raw = null_mut();
        match llvm!(LLVMGetBitcodeModuleInContext2(self.raw, buffer(bytes), &mut raw)) {
            0 => Ok(self.as_written(raw, bytes)),
            _ => Err(self.take_errors()),
        }
    }

    /// Puts back the data layout, which libLLVM upgrades for AMD while it reads.
    fn as_written(&self, raw: Ref, bytes: &[u8]) -> Module<'_> {
        let module = Module { raw, context: self };
        if let Some(layout) = bitcode::data_layout(bytes) {
            module.set_data_layout(&layout);
        }
        module
    }
}

pub struct Module<'c> {
    pub(super) raw: Ref,
    pub context: &'c Context,
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self { raw: llvm!(LLVMCloneModule(self.raw)), context: self.context }
    }
}

impl std::fmt::Display for Module<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&ffi::message(llvm!(LLVMPrintModuleToString(self.raw))))
    }
}

impl<'c> Module<'c> {
    pub fn functions(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        ffi::walk(llvm!(LLVMGetFirstFunction(self.raw)), api().LLVMGetNextFunction).map(Value::new)
    }

    pub fn variables(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        ffi::walk(llvm!(LLVMGetFirstGlobal(self.raw)), api().LLVMGetNextGlobal).map(Value::new)
    }

    /// Functions, variables and aliases.
    pub fn globals(&self) -> impl Iterator<Item = Value<'c>> + use<'c> {
        let aliases = ffi::walk(llvm!(LLVMGetFirstGlobalAlias(self.raw)), api().LLVMGetNextGlobalAlias);
        self.functions().chain(self.variables()).chain(aliases.map(Value::new))
    }

    pub fn function(&self, name: &str) -> Option<Value<'c>> {
        Value::nullable(llvm!(LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())))
    }

    pub fn variable(&self, name: &str) -> Option<Value<'c>> {
        Value::nullable(llvm!(LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len())))
    }

    /// The function of this name, declared now if there is none.
    pub fn declare(&self, name: &str, signature: Type<'c>) -> Value<'c> {
        let add = || Value::new(llvm!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), signature.raw)));
        self.function(name).unwrap_or_else(add)
    }

    pub fn add_variable(&self, name: &str, initializer: Value<'c>, address_space: u32) -> Value<'c> {
        let raw = llvm!(LLVMAddGlobalInAddressSpace(
            self.raw,
            initializer.ty().raw,
            c_string(name).as_ptr(),
            address_space
        ));
        let variable = Value::new(raw);
        variable.set_initializer(initializer);
        variable
    }

    pub fn link(&mut self, other: Module<'c>) -> Result<()> {
        // LLVM disposes of the other module, whatever the outcome.
        let other = std::mem::ManuallyDrop::new(other);
        match llvm!(LLVMLinkModules2(self.raw, other.raw)) {
            0 => Ok(()),
            _ => Err(self.context.take_errors()),
        }
    }

    /// Links IR that is part of this program.
    pub fn link_own(&mut self, text: &str) {
        self.context.parse(text.as_bytes()).and_then(|own| self.link(own)).expect("our own IR is valid");
    }

    /// The module with its functions in the order of their names. Only the linker can move them: it
    /// copies each one where it first meets it.
    pub fn sorted(self) -> Result<Self> {
        const LIST: &str = "sycl.functions";
        let (context, mut functions) = (self.context, Vec::from_iter(self.functions()));
        functions.sort_by_cached_key(|function| function.name());
        self.add_variable(LIST, context.pointer(0).array_of(&functions), 0);
        let raw = llvm!(LLVMModuleCreateWithNameInContext(c"".as_ptr(), context.raw));
        let mut sorted = Self { raw, context };
        sorted.link(self)?;
        if let Some(list) = sorted.variable(LIST) {
            list.erase();
        }
        Ok(sorted)
    }

    /// Runs a pipeline such as `globaldce,strip-dead-prototypes`.
    pub fn run_passes(&mut self, pipeline: &str) {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        let error = llvm!(LLVMRunPasses(self.raw, c_string(pipeline).as_ptr(), null_mut(), options));
        llvm!(LLVMDisposePassBuilderOptions(options));
        assert!(error.is_null(), "{pipeline}: {}", ffi::terminated(llvm!(LLVMGetErrorMessage(error))));
    }

    pub fn forget_source(&self) {
        llvm!(LLVMSetSourceFileName(self.raw, c"".as_ptr(), 0));
    }

    pub fn strip_debug_information(&self) {
        llvm!(LLVMStripModuleDebugInfo(self.raw));
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: i32 = 2;
        let mut problems = null_mut();
        let broken = llvm!(LLVMVerifyModule(self.raw, RETURN_STATUS, &mut problems)) != 0;
        let problems = ffi::message(problems);
        ensure!(!broken, "{}", problems.lines().next().unwrap_or_default());
        Ok(())
    }

    pub fn bitcode(&self) -> Vec<u8> {
        let buffer = llvm!(LLVMWriteBitcodeToMemoryBuffer(self.raw));
        let mut bytes = ffi::bytes(llvm!(LLVMGetBufferStart(buffer)), llvm!(LLVMGetBufferSize(buffer)));
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        DISGUISES.iter().for_each(|(name, disguise)| bitcode::rename(&mut bytes, disguise, name));
        bytes
    }

    /// As the toolchain would write it.
    pub fn text(&self) -> String {
        DISGUISES.iter().fold(self.to_string(), |text, (name, disguise)| {
            text.replace(&format!("@{disguise}"), &format!("@{name}"))
        })
    }

    pub fn data_layout(&self) -> String {
        ffi::terminated(llvm!(LLVMGetDataLayoutStr(self.raw)))
    }

    pub fn set_data_layout(&self, layout: &str) {
        llvm!(LLVMSetDataLayout(self.raw, c_string(layout).as_ptr()));
    }

    fn layout(&self) -> Ref {
        llvm!(LLVMGetModuleDataLayout(self.raw))
    }

    /// With tail padding, as `sizeof` counts.
    pub fn size_of(&self, ty: Type<'c>) -> usize {
        llvm!(LLVMABISizeOfType(self.layout(), ty.raw)) as usize
    }

    pub fn stored_size_of(&self, ty: Type<'c>) -> usize {
        llvm!(LLVMStoreSizeOfType(self.layout(), ty.raw)) as usize
    }

    pub fn align_of(&self, ty: Type<'c>) -> usize {
        llvm!(LLVMABIAlignmentOfType(self.layout(), ty.raw)) as usize
    }

    /// The members of a struct, an array or a vector, each with its offset.
    pub fn members(&self, ty: Type<'c>) -> Option<Vec<(usize, Type<'c>)>> {
        let offset = |position: usize, member: Type<'c>| match ty.kind() {
            super::TypeKind::Struct => {
                llvm!(LLVMOffsetOfElement(self.layout(), ty.raw, position as u32)) as usize
            }
            _ => position * self.size_of(member),
        };
        Some(ty.members()?.into_iter().enumerate().map(|(at, member)| (offset(at, member), member)).collect())
    }
}
