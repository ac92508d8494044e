//! The declarations that we use, and the loading of the library.
//!
//! C enums arrive as integers: an unknown value in a Rust enum would be undefined behaviour.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
type Text = *const c_char;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _library: libloading::Library,
        }

        impl Api {
            unsafe fn bind(library: libloading::Library) -> Result<Self, libloading::Error> {
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library }) }
            }
        }
    };
}

api! {
    LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    LLVMDisposeMessage(*mut c_char);
    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoDescription(Ref) -> *mut c_char;
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMDisposeMemoryBuffer(Ref);
    LLVMGetBufferStart(Ref) -> Text;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut *mut c_char) -> c_int;
    LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> c_int;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMPrintModuleToString(Ref) -> *mut c_char;
    LLVMVerifyModule(Ref, c_int, *mut *mut c_char) -> c_int;
    LLVMStripModuleDebugInfo(Ref) -> c_int;
    LLVMIsGlobalConstant(Ref) -> c_int;
    LLVMIsFunctionVarArg(Ref) -> c_int;
    LLVMModuleCreateWithNameInContext(Text, Ref) -> Ref;
    LLVMSetSourceFileName(Ref, Text, usize);
    LLVMCloneModule(Ref) -> Ref;
    LLVMDisposeModule(Ref);
    LLVMLinkModules2(Ref, Ref) -> c_int;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> *mut c_char;
    LLVMGetDataLayoutStr(Ref) -> Text;
    LLVMSetDataLayout(Ref, Text);
    LLVMGetModuleDataLayout(Ref) -> Ref;
    LLVMABISizeOfType(Ref, Ref) -> u64;
    LLVMStoreSizeOfType(Ref, Ref) -> u64;
    LLVMABIAlignmentOfType(Ref, Ref) -> c_uint;
    LLVMOffsetOfElement(Ref, Ref, c_uint) -> u64;
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMGetFirstGlobalAlias(Ref) -> Ref;
    LLVMGetNextGlobalAlias(Ref) -> Ref;
    LLVMGetNamedFunctionWithLength(Ref, Text, usize) -> Ref;
    LLVMGetNamedGlobalWithLength(Ref, Text, usize) -> Ref;
    LLVMAddFunction(Ref, Text, Ref) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    LLVMDeleteFunction(Ref);
    LLVMDeleteGlobal(Ref);
    LLVMGetTypeKind(Ref) -> c_int;
    LLVMGetTypeContext(Ref) -> Ref;
    LLVMPrintTypeToString(Ref) -> *mut c_char;
    LLVMVoidTypeInContext(Ref) -> Ref;
    LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    LLVMGetIntTypeWidth(Ref) -> c_uint;
    LLVMPointerTypeInContext(Ref, c_uint) -> Ref;
    LLVMGetPointerAddressSpace(Ref) -> c_uint;
    LLVMCountStructElementTypes(Ref) -> c_uint;
    LLVMStructGetTypeAtIndex(Ref, c_uint) -> Ref;
    LLVMGetElementType(Ref) -> Ref;
    LLVMGetArrayLength2(Ref) -> u64;
    LLVMGetVectorSize(Ref) -> c_uint;
    LLVMFunctionType(Ref, *const Ref, c_uint, c_int) -> Ref;
    LLVMGetReturnType(Ref) -> Ref;
    LLVMConstInt(Ref, u64, c_int) -> Ref;
    LLVMConstNull(Ref) -> Ref;
    LLVMGetUndef(Ref) -> Ref;
    LLVMConstArray2(Ref, *const Ref, u64) -> Ref;
    LLVMConstBitCast(Ref, Ref) -> Ref;
    LLVMConstPointerCast(Ref, Ref) -> Ref;
    LLVMConstIntGetZExtValue(Ref) -> u64;
    LLVMConstIntGetSExtValue(Ref) -> i64;
    LLVMGetAggregateElement(Ref, c_uint) -> Ref;
    LLVMGetConstOpcode(Ref) -> c_int;
    LLVMTypeOf(Ref) -> Ref;
    LLVMGetValueKind(Ref) -> c_int;
    LLVMGetValueName2(Ref, *mut usize) -> Text;
    LLVMSetValueName2(Ref, Text, usize);
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMIsAUser(Ref) -> Ref;
    LLVMGetNumOperands(Ref) -> c_int;
    LLVMGetOperand(Ref, c_uint) -> Ref;
    LLVMSetOperand(Ref, c_uint, Ref);
    LLVMIsDeclaration(Ref) -> c_int;
    LLVMGetLinkage(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);
    LLVMGetVisibility(Ref) -> c_int;
    LLVMSetVisibility(Ref, c_int);
    LLVMGetUnnamedAddress(Ref) -> c_int;
    LLVMSetComdat(Ref, Ref);
    LLVMSetSection(Ref, Text);
    LLVMGetAlignment(Ref) -> c_uint;
    LLVMSetAlignment(Ref, c_uint);
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMGetInitializer(Ref) -> Ref;
    LLVMIsAConstantDataArray(Ref) -> Ref;
    LLVMGetRawDataValues(Ref, *mut usize) -> Text;
    LLVMSetInitializer(Ref, Ref);
    LLVMGetFunctionCallConv(Ref) -> c_uint;
    LLVMSetFunctionCallConv(Ref, c_uint);
    LLVMSetInstructionCallConv(Ref, c_uint);
    LLVMCountParams(Ref) -> c_uint;
    LLVMGetParam(Ref, c_uint) -> Ref;
    LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMCreateStringAttribute(Ref, Text, c_uint, Text, c_uint) -> Ref;
    LLVMGetStringAttributeAtIndex(Ref, c_uint, Text, c_uint) -> Ref;
    LLVMGetStringAttributeValue(Ref, *mut c_uint) -> Text;
    LLVMRemoveStringAttributeAtIndex(Ref, c_uint, Text, c_uint);
    LLVMGetEnumAttributeKindForName(Text, usize) -> c_uint;
    LLVMGetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    LLVMGetCallSiteEnumAttribute(Ref, c_uint, c_uint) -> Ref;
    LLVMGetEnumAttributeValue(Ref) -> u64;
    LLVMGetTypeAttributeValue(Ref) -> Ref;
    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMGetBasicBlockParent(Ref) -> Ref;
    LLVMRemoveBasicBlockFromParent(Ref);
    LLVMAppendExistingBasicBlock(Ref, Ref);
    LLVMGetNumSuccessors(Ref) -> c_uint;
    LLVMGetSuccessor(Ref, c_uint) -> Ref;
    LLVMGetBasicBlockTerminator(Ref) -> Ref;
    LLVMGetIncomingBlock(Ref, c_uint) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMGetInstructionParent(Ref) -> Ref;
    LLVMGetInstructionOpcode(Ref) -> c_int;
    LLVMInstructionEraseFromParent(Ref);
    LLVMInstructionRemoveFromParent(Ref);
    LLVMGetVolatile(Ref) -> c_int;
    LLVMGetOrdering(Ref) -> c_int;
    LLVMGetICmpPredicate(Ref) -> c_int;
    LLVMGetFCmpPredicate(Ref) -> c_int;
    LLVMGetCalledFunctionType(Ref) -> Ref;
    LLVMGetAllocatedType(Ref) -> Ref;
    LLVMGetGEPSourceElementType(Ref) -> Ref;
    LLVMGetMDKindIDInContext(Ref, Text, c_uint) -> c_uint;
    LLVMGlobalCopyAllMetadata(Ref, *mut usize) -> Ref;
    LLVMValueMetadataEntriesGetKind(Ref, c_uint) -> c_uint;
    LLVMValueMetadataEntriesGetMetadata(Ref, c_uint) -> Ref;
    LLVMDisposeValueMetadataEntries(Ref);
    LLVMGlobalSetMetadata(Ref, c_uint, Ref);
    LLVMGlobalEraseMetadata(Ref, c_uint);
    LLVMGetMetadata(Ref, c_uint) -> Ref;
    LLVMSetMetadata(Ref, c_uint, Ref);
    LLVMMetadataAsValue(Ref, Ref) -> Ref;
    LLVMValueAsMetadata(Ref) -> Ref;
    LLVMMDStringInContext2(Ref, Text, usize) -> Ref;
    LLVMMDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    LLVMTemporaryMDNode(Ref, *const Ref, usize) -> Ref;
    LLVMMetadataReplaceAllUsesWith(Ref, Ref);
    LLVMIsAMDNode(Ref) -> Ref;
    LLVMGetMDString(Ref, *mut c_uint) -> Text;
    LLVMGetMDNodeNumOperands(Ref) -> c_uint;
    LLVMGetMDNodeOperands(Ref, *mut Ref);
    LLVMGetNamedMetadata(Ref, Text, usize) -> Ref;
    LLVMGetNamedMetadataNumOperands(Ref, Text) -> c_uint;
    LLVMGetNamedMetadataOperands(Ref, Text, *mut Ref);
    LLVMAddNamedMetadataOperand(Ref, Text, Ref);
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMDisposeBuilder(Ref);
    LLVMPositionBuilderBefore(Ref, Ref);
    LLVMInsertIntoBuilder(Ref, Ref);
    LLVMBuildArrayAlloca(Ref, Ref, Ref, Text) -> Ref;
    LLVMBuildLoad2(Ref, Ref, Ref, Text) -> Ref;
    LLVMBuildStore(Ref, Ref, Ref) -> Ref;
    LLVMBuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    LLVMBuildCast(Ref, c_int, Ref, Ref, Text) -> Ref;
    LLVMBuildPointerCast(Ref, Ref, Ref, Text) -> Ref;
    LLVMBuildBinOp(Ref, c_int, Ref, Ref, Text) -> Ref;
    LLVMGetInlineAsm(Ref, Text, usize, Text, usize, c_int, c_int, c_int, c_int) -> Ref;
    LLVMGetInlineAsmAsmString(Ref, *mut usize) -> Text;
    LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    LLVMBuildMemCpy(Ref, Ref, c_uint, Ref, c_uint, Ref) -> Ref;
    LLVMBuildInsertValue(Ref, Ref, Ref, c_uint, Text) -> Ref;
    LLVMBuildInsertElement(Ref, Ref, Ref, Ref, Text) -> Ref;
    // The C API cannot remove named metadata. This is `NamedMDNode::eraseFromParent()`.
    _ZN4llvm11NamedMDNode15eraseFromParentEv(Ref);
}

static API: OnceLock<Api> = OnceLock::new();

/// Loads libLLVM for the rest of the process's life. It must have the given major version.
pub fn load(path: &Path, major: u32) -> Result<()> {
    if API.get().is_none() {
        // SAFETY: libLLVM's initialisers only register options, and the types above are its header's.
        let api =
            unsafe { libloading::Library::new(path.as_os_str()).and_then(|library| Api::bind(library)) };
        let _ = API.set(api.with_context(|| format!("cannot load libLLVM from '{}'", path.display()))?);
    }
    let [mut found, mut minor, mut patch] = [0; 3];
    llvm!(LLVMGetVersion(&mut found, &mut minor, &mut patch));
    ensure!(
        found == major,
        "'{}' is libLLVM {found}, but the toolchain needs {major}; correct SYCL_OFFLOAD_LIBLLVM",
        path.display()
    );
    Ok(())
}

pub fn api() -> &'static Api {
    API.get().expect("libLLVM is loaded before any context is made")
}

/// Calls a function of the C API.
///
/// SAFETY: each wrapper in this module checks the kind of value that its function requires, and
/// passes live handles and buffers of the stated length.
macro_rules! llvm {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = $crate::ir::llvm::ffi::api().$name;
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}
pub(super) use llvm;

pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("names that we make up have no NUL")
}

/// Copies bytes that LLVM owns.
pub fn bytes(start: Text, length: usize) -> Vec<u8> {
    // SAFETY: LLVM gave us the pointer and the length together.
    if length == 0 {
        Vec::new()
    } else {
        unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
    }
}

pub fn text(start: Text, length: usize) -> String {
    String::from_utf8_lossy(&bytes(start, length)).into_owned()
}

pub fn terminated(start: Text) -> String {
    // SAFETY: LLVM's strings end with a NUL.
    if start.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned()
    }
}

/// Takes over a message that LLVM allocated.
pub fn message(start: *mut c_char) -> String {
    let text = terminated(start);
    llvm!(LLVMDisposeMessage(start));
    text
}

/// Walks one of LLVM's lists. It steps ahead before it yields, so the item may be erased.
pub fn walk(first: Ref, next: unsafe extern "C" fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let live = |item: Ref| (!item.is_null()).then_some(item);
    // SAFETY: `next` is the successor function of the list that `first` starts.
    std::iter::successors(live(first), move |&item| live(unsafe { next(item) }))
}
