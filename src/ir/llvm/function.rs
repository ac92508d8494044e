//! What only functions have: parameters, attributes and a body.

use super::ffi::{self, Ref, api, llvm};
use super::{Module, Type, Value};

/// `LLVMAttributeIndex`: the function itself. The result is 0, and parameters count from 1.
pub(super) const WHOLE_FUNCTION: u32 = u32::MAX;

const SPIR_FUNCTION: u32 = 75;
/// `ptx_kernel`, `spir_kernel` and `amdgpu_kernel`.
const KERNEL_CONVENTIONS: [u32; 3] = [71, 76, 91];

impl<'c> Value<'c> {
    fn function(self) -> Ref {
        assert!(self.is_function());
        self.raw
    }

    pub fn is_kernel(self) -> bool {
        self.is_function()
            && !self.is_declaration()
            && KERNEL_CONVENTIONS.contains(&llvm!(LLVMGetFunctionCallConv(self.raw)))
    }

    pub fn is_variadic(self) -> bool {
        llvm!(LLVMIsFunctionVarArg(llvm!(LLVMGlobalGetValueType(self.function())))) != 0
    }

    pub fn use_spir_convention(self) {
        llvm!(LLVMSetFunctionCallConv(self.function(), SPIR_FUNCTION));
    }

    pub fn parameters(self) -> Vec<Self> {
        let positions = 0..llvm!(LLVMCountParams(self.function()));
        positions.map(|position| Self::new(llvm!(LLVMGetParam(self.raw, position)))).collect()
    }

    pub fn result_type(self) -> Type<'c> {
        Type::new(llvm!(LLVMGetReturnType(llvm!(LLVMGlobalGetValueType(self.function())))))
    }

    fn raw_blocks(self) -> impl Iterator<Item = Ref> {
        ffi::walk(llvm!(LLVMGetFirstBasicBlock(self.function())), api().LLVMGetNextBasicBlock)
    }

    /// The blocks, as the values that branches use.
    pub fn blocks(self) -> impl Iterator<Item = Self> {
        self.raw_blocks().map(Self::new)
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        let of_block = |block| ffi::walk(llvm!(LLVMGetFirstInstruction(block)), api().LLVMGetNextInstruction);
        self.raw_blocks().flat_map(of_block).map(Self::new)
    }

    /// The function that holds this instruction.
    pub fn parent(self) -> Option<Self> {
        self.is_instruction()
            .then(|| Self::new(llvm!(LLVMGetBasicBlockParent(llvm!(LLVMGetInstructionParent(self.raw))))))
    }

    /// Whether an `alloca` is made once and has a constant size.
    pub fn has_fixed_place(self) -> bool {
        assert!(self.is_instruction());
        let entry = self.parent().and_then(|function| function.raw_blocks().next());
        entry == Some(llvm!(LLVMGetInstructionParent(self.raw)))
            && self.operand(0).and_then(Self::bits).is_some()
    }

    fn string_attribute(self, index: u32, name: &str) -> Option<String> {
        let found = llvm!(LLVMGetStringAttributeAtIndex(
            self.function(),
            index,
            name.as_ptr().cast(),
            name.len() as u32
        ));
        let mut length = 0;
        let start = (!found.is_null()).then(|| llvm!(LLVMGetStringAttributeValue(found, &mut length)))?;
        Some(ffi::text(start, length as usize))
    }

    fn set_string_attribute(self, index: u32, name: &str, value: &str) {
        let (key, text) = (name.as_ptr().cast(), value.as_ptr().cast());
        let attribute = llvm!(LLVMCreateStringAttribute(
            self.context(),
            key,
            name.len() as u32,
            text,
            value.len() as u32
        ));
        llvm!(LLVMAddAttributeAtIndex(self.function(), index, attribute));
    }

    /// A function's string attribute. Other values have none that the C API shows.
    pub fn attribute(self, name: &str) -> Option<String> {
        if self.is_function() { self.string_attribute(WHOLE_FUNCTION, name) } else { None }
    }

    pub fn set_attribute(self, name: &str, value: &str) {
        self.set_string_attribute(WHOLE_FUNCTION, name, value);
    }

    /// One of LLVM's own attributes, such as `sret`.
    fn own_attribute(self, index: u32, name: &str) -> Option<Ref> {
        let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        Some(llvm!(LLVMGetEnumAttributeAtIndex(self.function(), index, kind))).filter(|it| !it.is_null())
    }

    /// For one of LLVM's own, such as `convergent`.
    pub fn has_attribute(self, name: &str) -> bool {
        self.own_attribute(WHOLE_FUNCTION, name).is_some()
    }

    /// The bits of its `memory` attribute.
    pub(super) fn memory_effects(self) -> Option<u64> {
        self.own_attribute(WHOLE_FUNCTION, "memory").map(|found| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// Whether it has `memory(none)`.
    pub fn touches_no_memory(self) -> bool {
        self.memory_effects() == Some(0)
    }

    /// Removes a string attribute, or one of LLVM's own such as `memory`.
    pub fn remove_attribute(self, name: &str) {
        match llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len())) {
            0 => llvm!(LLVMRemoveStringAttributeAtIndex(
                self.function(),
                WHOLE_FUNCTION,
                name.as_ptr().cast(),
                name.len() as u32
            )),
            kind => llvm!(LLVMRemoveEnumAttributeAtIndex(self.function(), WHOLE_FUNCTION, kind)),
        }
    }

    /// The position of the parameter that has this string attribute.
    pub fn marked_parameter(self, name: &str) -> Option<usize> {
        (0..self.parameters().len())
            .find(|&position| self.string_attribute(position as u32 + 1, name).is_some())
    }

    pub fn mark_parameter(self, position: usize, name: &str) {
        self.set_string_attribute(position as u32 + 1, name, "");
    }

    /// Whether a parameter has one of LLVM's own attributes.
    pub fn parameter_has(self, position: usize, name: &str) -> bool {
        self.own_attribute(position as u32 + 1, name).is_some()
    }

    /// The bytes to which a parameter's pointer is aligned.
    pub fn parameter_alignment(self, position: usize) -> u64 {
        self.own_attribute(position as u32 + 1, "align")
            .map_or(1, |found| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// The type that the function returns through its first parameter.
    pub fn returned_by_pointer(self) -> Option<Type<'c>> {
        self.own_attribute(1, "sret").map(|attribute| Type::new(llvm!(LLVMGetTypeAttributeValue(attribute))))
    }
}

/// One of the parameters of a function that replaces another.
#[derive(Clone, Copy)]
pub enum Parameter<'c> {
    /// The old function's, by its position there.
    Kept(usize),
    Added(Type<'c>),
}

impl<'c> Module<'c> {
    /// Replaces a function that nothing calls by one with other parameters. One that goes must be unused.
    pub fn with_parameters(&self, old: Value<'c>, parameters: &[Parameter<'c>]) -> Value<'c> {
        let (before, mut moves) = (old.parameters(), Vec::new());
        let types = Vec::from_iter(parameters.iter().enumerate().map(|(to, parameter)| match *parameter {
            Parameter::Kept(from) => {
                moves.push((from, to));
                before[from].ty()
            }
            Parameter::Added(ty) => ty,
        }));
        let name = old.name();
        old.set_name("");
        let new = self.declare(&name, old.result_type().from_parameters(&types));
        new.set_linkage(old.linkage());
        llvm!(LLVMSetVisibility(new.raw, llvm!(LLVMGetVisibility(old.raw))));
        llvm!(LLVMSetFunctionCallConv(new.raw, llvm!(LLVMGetFunctionCallConv(old.raw))));
        let of_parameters = moves.iter().map(|&(from, to)| (from as u32 + 1, to as u32 + 1));
        for (from, to) in of_parameters.chain([(0, 0), (WHOLE_FUNCTION, WHOLE_FUNCTION)]) {
            let mut attributes =
                vec![std::ptr::null_mut(); llvm!(LLVMGetAttributeCountAtIndex(old.raw, from)) as usize];
            llvm!(LLVMGetAttributesAtIndex(old.raw, from, attributes.as_mut_ptr()));
            attributes
                .into_iter()
                .for_each(|attribute| llvm!(LLVMAddAttributeAtIndex(new.raw, to, attribute)));
        }
        old.attachments()
            .into_iter()
            .for_each(|(kind, node)| llvm!(LLVMGlobalSetMetadata(new.raw, kind, node)));

        for block in old.raw_blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block));
            llvm!(LLVMAppendExistingBasicBlock(new.raw, block));
        }
        let after = new.parameters();
        for (from, to) in moves {
            before[from].replace_uses(after[to]);
            after[to].set_name(&before[from].name());
        }
        // Metadata such as `!spirv.ExecutionMode` follows.
        old.replace_uses(new);
        old.erase();
        new
    }
}
