//! Metadata. As in the C API, a node is a [`Value`], and so is each of its operands.

use std::ptr::null_mut;

use super::ffi::{self, Ref, c_string, llvm};
use super::{Context, Module, Value};

impl Context {
    pub fn string(&self, text: &str) -> Value<'_> {
        let string = llvm!(LLVMMDStringInContext2(self.raw, text.as_ptr().cast(), text.len()));
        Value::new(llvm!(LLVMMetadataAsValue(self.raw, string)))
    }

    pub fn node<'c>(&'c self, items: &[Value<'c>]) -> Value<'c> {
        Value::new(llvm!(LLVMMetadataAsValue(self.raw, node(self.raw, items))))
    }
}

fn node(context: Ref, items: &[Value]) -> Ref {
    let items: Vec<Ref> = items.iter().map(|item| llvm!(LLVMValueAsMetadata(item.raw))).collect();
    llvm!(LLVMMDNodeInContext2(context, items.as_ptr(), items.len()))
}

impl<'c> Value<'c> {
    fn kind_id(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32))
    }

    fn owner(self) -> Ref {
        assert!(self.is_function() || self.is_variable());
        self.raw
    }

    pub(super) fn attachments(self) -> Vec<(u32, Ref)> {
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.owner(), &mut count));
        let entry = |at| {
            (
                llvm!(LLVMValueMetadataEntriesGetKind(entries, at)),
                llvm!(LLVMValueMetadataEntriesGetMetadata(entries, at)),
            )
        };
        let attachments = (0..count as u32).map(entry).collect();
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        attachments
    }

    /// The operands of the node that a function or a variable has under this name.
    pub fn metadata(self, name: &str) -> Option<Vec<Self>> {
        let wanted = self.kind_id(name);
        let (_, node) = self.attachments().into_iter().find(|&(kind, _)| kind == wanted)?;
        Some(Self::new(llvm!(LLVMMetadataAsValue(self.context(), node))).items())
    }

    /// Takes the items, since as a value a node of one constant decays to that constant.
    pub fn set_metadata(self, name: &str, items: &[Self]) {
        llvm!(LLVMGlobalSetMetadata(self.owner(), self.kind_id(name), node(self.context(), items)));
    }

    pub fn remove_metadata(self, name: &str) {
        llvm!(LLVMGlobalEraseMetadata(self.owner(), self.kind_id(name)));
    }

    /// Whether an instruction has metadata of this name.
    pub fn has_annotation(self, name: &str) -> bool {
        assert!(self.is_instruction());
        !llvm!(LLVMGetMetadata(self.raw, self.kind_id(name))).is_null()
    }

    /// The operands of that node.
    pub fn annotation(self, name: &str) -> Vec<Self> {
        assert!(self.is_instruction());
        Self::nullable(llvm!(LLVMGetMetadata(self.raw, self.kind_id(name)))).map_or(Vec::new(), Self::items)
    }

    pub fn annotate(self, name: &str, items: &[Self]) {
        self.set_annotation(name, node(self.context(), items));
    }

    /// Gives the branch that ends a loop these properties. The node names itself first.
    pub fn set_loop_properties(self, properties: &[Self]) {
        let itself = llvm!(LLVMTemporaryMDNode(self.context(), std::ptr::null(), 0));
        let items = Vec::from_iter(
            [itself].into_iter().chain(properties.iter().map(|it| llvm!(LLVMValueAsMetadata(it.raw)))),
        );
        let whole = llvm!(LLVMMDNodeInContext2(self.context(), items.as_ptr(), items.len()));
        llvm!(LLVMMetadataReplaceAllUsesWith(itself, whole));
        self.set_annotation("llvm.loop", whole);
    }

    fn set_annotation(self, name: &str, node: Ref) {
        assert!(self.is_instruction());
        llvm!(LLVMSetMetadata(
            self.raw,
            self.kind_id(name),
            llvm!(LLVMMetadataAsValue(self.context(), node))
        ));
    }

    pub fn remove_annotation(self, name: &str) {
        assert!(self.is_instruction());
        llvm!(LLVMSetMetadata(self.raw, self.kind_id(name), std::ptr::null_mut()));
    }

    fn is_node(self) -> bool {
        !llvm!(LLVMIsAMDNode(self.raw)).is_null()
    }

    /// A node's operands, of which those that named an erased value are `None`.
    pub fn slots(self) -> Vec<Option<Self>> {
        let mut slots =
            vec![
                null_mut();
                if self.is_node() { llvm!(LLVMGetMDNodeNumOperands(self.raw)) as usize } else { 0 }
            ];
        if !slots.is_empty() {
            llvm!(LLVMGetMDNodeOperands(self.raw, slots.as_mut_ptr()));
        }
        slots.into_iter().map(Self::nullable).collect()
    }

    pub fn items(self) -> Vec<Self> {
        self.slots().into_iter().flatten().collect()
    }

    pub fn as_string(self) -> Option<String> {
        let mut length = 0;
        let start = llvm!(LLVMGetMDString(self.raw, &mut length));
        (!start.is_null()).then(|| ffi::text(start, length as usize))
    }
}

impl<'c> Module<'c> {
    /// The nodes of a module-level list such as `!llvm.ident`.
    pub fn rows(&self, list: &str) -> Vec<Value<'c>> {
        let name = c_string(list);
        let mut rows =
            vec![null_mut(); llvm!(LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr())) as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), rows.as_mut_ptr()));
        rows.into_iter().map(Value::new).collect()
    }

    pub fn set_rows(&self, list: &str, rows: &[Value<'c>]) {
        let old = llvm!(LLVMGetNamedMetadata(self.raw, list.as_ptr().cast(), list.len()));
        if !old.is_null() {
            llvm!(_ZN4llvm11NamedMDNode15eraseFromParentEv(old));
        }
        for row in rows {
            assert!(row.is_node());
            llvm!(LLVMAddNamedMetadataOperand(self.raw, c_string(list).as_ptr(), row.raw));
        }
    }
}
