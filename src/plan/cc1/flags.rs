//! The front end's flags that we understand. A compile with any other still runs, but plainly: it is
//! not cached, has no precompiled header, and stays on this machine.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::support::words::listed;

/// The kind of folder that headers are looked for in, in the order of the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Quoted,
    User,
    System,
    /// A folder that the stock driver adds: the toolchain's, or the standard library's.
    Standard,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// What to make.
    Action,
    /// Names a file that the driver collects.
    Output,
    /// Names a file that the front end writes for the user by itself.
    SideOutput,
    Depfile,
    /// Says something of this one source or command, and names nothing to read or write.
    Label,
    Macro,
    Folder(Origin),
    /// Names text that is read besides the source.
    Forced,
    /// Names one of the toolchain's bitcode libraries.
    Library,
    /// Names a file that is read whole.
    Data,
    Warning,
    /// Changes the code or the messages, and names no file.
    Option,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Alone,
    /// The value is the next word.
    Separate,
    /// The value is the rest of the word.
    Joined,
}

/// A name that ends in `=` has a joined value, and one that ends in `:` a separate one. One that ends
/// in `~` may have either.
const TABLE: [(Role, &[&str]); 17] = [
    (Role::Unknown, &["-include-pch:", "-dependency-dot:"]),
    (
        Role::Action,
        &["-emit-obj", "-emit-llvm-bc", "-emit-llvm", "-emit-pch", "-S", "-E", "-Eonly", "-fsyntax-only"],
    ),
    (Role::Output, &["-o:", "-fsycl-int-header=", "-fsycl-int-footer="]),
    (
        Role::SideOutput,
        &[
            "-split-dwarf-output:", "-serialize-diagnostic-file:", "-opt-record-file:", "-stack-usage-file:",
            "-coverage-notes-file=",
        ],
    ),
    (
        Role::Depfile,
        &[
            "-dependency-file:", "-dependency-filter:", "-MT:", "-MP", "-MV", "-MG", "-sys-header-deps",
            "-module-file-deps",
        ],
    ),
    (
        Role::Label,
        &[
            "-main-file-name:", "-full-main-file-name:", "-dumpdir:", "-dwarf-debug-flags:",
            "-record-command-line:", "-split-dwarf-file:", "-coverage-data-file=", "-object-file-name=",
            "-fsycl-unique-prefix=", "-cuid=", "-v", "-fdebug-compilation-dir=",
            "-fcoverage-compilation-dir=",
        ],
    ),
    (Role::Macro, &["-D~", "-U~"]),
    (Role::Folder(Origin::Quoted), &["-iquote~"]),
    (Role::Folder(Origin::User), &["-I~"]),
    (
        Role::Folder(Origin::System),
        &["-isystem~", "-cxx-isystem:", "-c-isystem:", "-objc-isystem:", "-objcxx-isystem:"],
    ),
    (Role::Folder(Origin::Standard), &["-internal-isystem:", "-internal-externc-isystem:"]),
    (Role::Folder(Origin::After), &["-idirafter~"]),
    (
        Role::Forced,
        &["-include:", "-imacros:", "-include-internal-header:", "-include-internal-footer:", "-remap-file:"],
    ),
    (Role::Library, &["-mlink-builtin-bitcode:"]),
    (
        Role::Data,
        &[
            "-fsanitize-ignorelist=", "-fsanitize-system-ignorelist=", "-fsanitize-coverage-allowlist=",
            "-fsanitize-coverage-ignorelist=", "-fprofile-instrument-use-path=", "-fprofile-sample-use=",
            "-fprofile-list=", "-fprofile-remapping-file=", "-fdepfile-entry=", "-mlink-bitcode-file:",
        ],
    ),
    (Role::Warning, &["-w", "-pedantic", "-pedantic-errors"]),
    (
        Role::Option,
        &[
            "-x:", "-triple:", "-aux-triple:", "-target-cpu:", "-aux-target-cpu:", "-tune-cpu:",
            "-target-abi:", "-target-feature:", "-aux-target-feature:", "-mrelocation-model:", "-pic-level:",
            "-resource-dir:", "-isysroot:", "-ferror-limit:", "-stack-protector:",
            "-stack-protector-buffer-size:", "-mthread-model:", "-mfpmath:", "-function-alignment:",
            "-fsycl-default-sub-group-size:", "-source-date-epoch:", "-fdiagnostics-format:",
            "-fdiagnostics-show-category:", "-ftabstop:", "-fbracket-depth:", "-opt-record-format:",
            "-default-function-attr:", "-mllvm:", "-pthread", "-pic-is-pie", "-emit-llvm-uselists",
            "-disable-free", "-clear-ast-before-backend", "-disable-llvm-verifier", "-disable-llvm-passes",
            "-disable-red-zone", "-disable-O0-optnone", "-discard-value-names", "-no-integrated-as",
            "-vectorize-loops", "-vectorize-slp", "-relaxed-aliasing", "-no-struct-path-tbaa",
            "-no-pointer-tbaa", "-nostdsysteminc", "-nostdinc++", "-nobuiltininc", "-undef", "-pg", "-P",
            "-C", "-CC", "-dD", "-dM", "-Qn", "-debug-info-macro", "-debug-forward-template-params",
            "-gno-column-info", "-ggnu-pubnames", "-gpubnames", "-gkey-instructions", "-gstrict-dwarf",
            "-gdwarf32", "-gdwarf64", "-gno-inline-line-tables", "-static-define", "-std=", "-sycl-std=",
            "-stdlib=", "--dependent-lib=", "-debug-info-kind=", "-dwarf-version=", "-debugger-tuning=",
            "-compress-debug-sections=", "--compress-debug-sections=", "-gsimple-template-names=",
            "-target-sdk-version=", "-complex-range=", "-coverage-version=", "-mframe-pointer=", "-mcmodel=",
            "-mlarge-data-threshold=", "-mprefer-vector-width=", "-mGLOB_imf_attr=",
            "-mcode-object-version=", "-mrecip=", "-mstack-alignment=", "-mfunction-return=", "-mauto-arch=",
            "-fsycl-range-rounding=", "-fsycl-targets=", "-fclang-abi-compat=", "-fgnuc-version=",
            "-funwind-tables=", "-ffp-contract=", "-ffp-eval-method=", "-ffp-exception-behavior=",
            "-ffp-accuracy=", "-ffp-builtin-accuracy=", "-fdenormal-fp-math=", "-fdenormal-fp-math-f32=",
            "-fbfloat16-excess-precision=", "-ffloat16-excess-precision=", "-fcomplex-arithmetic=",
            "-fdebug-prefix-map=", "-fmacro-prefix-map=", "-fcoverage-prefix-map=", "-fvisibility=",
            "-ftype-visibility=", "-fcf-protection=", "-fmessage-length=", "-ftemplate-depth=",
            "-ftemplate-backtrace-limit=", "-fconstexpr-depth=", "-fconstexpr-steps=",
            "-fconstexpr-backtrace-limit=", "-fbracket-depth=", "-foperator-arrow-depth=",
            "-fmacro-backtrace-limit=", "-fcaret-diagnostics-max-lines=", "-fshow-overloads=",
            "-fspell-checking-limit=", "-fopenmp-version=", "-fveclib=", "-faltmathlib=", "-flto=",
            "-ftls-model=", "-fstrict-flex-arrays=", "-ftrivial-auto-var-init=",
            "-fdiagnostics-hotness-threshold=", "-fimf-precision=", "-falign-loops=", "-fbinutils-version=",
            "-fpack-struct=", "-fmax-type-align=", "-fnew-alignment=", "-flax-vector-conversions=",
            "-fwchar-type=", "-fzero-call-used-regs=", "-fpatchable-function-entry=",
            "-fextend-variable-liveness=", "-floopopt-pipeline=", "-fintel-compatibility-disable=",
            "-fintel-compatibility-enable=", "-fprofile-instrument=", "-fprofile-instrument-path=",
            "-fprofile-update=", "-fsanitize=", "-fsanitize-recover=", "-fsanitize-trap=",
            "-fsanitize-merge=", "-fsanitize-coverage-type=", "-fsanitize-address-use-after-return=",
            "-fsanitize-memory-track-origins=",
        ],
    ),
];

/// Any other `-f` or `-m` flag without a value is an [`Role::Option`]. These would load code, reach
/// files, change how text is read, say something new each time, or take the next word.
const NOT_PLAIN: &[&str] = &[
    "-fplugin*", "-fpass-plugin*", "-fmodule*", "-fimplicit-module*", "-fcxx-modules", "-ftime-*",
    "-fcrash-*", "-fsave-*", "-fthin*", "-fixit*", "-foptimization-record*", "-fapinotes*", "-ftrigraphs",
    "-fms-*", "-fasm-blocks", "-fno-dollars-*", "-fno-digraphs", "-fno-raw-string-*", "-fcuda-include-*",
    "-fopenmp-host-ir-*", "-ftest-*", "-fsycl-int-*", "-module*", "-mt-migrate*", "-mlink*", "-mmlir",
];

/// What may follow `-mllvm`, which could otherwise name a log file or a plugin.
const LLVM_OPTIONS: &[&str] = &[
    "-sycl-opt", "-sycl-host", "-amdgpu-internalize-symbols", "-amdgpu-oclc-reflect-*",
    "-amdhsa-code-object-version=*", "-enable-memcpyopt-without-libcalls", "-nvptx-prec-*", "--nvptx-prec-*",
    "-paropt=*", "-loopopt=*", "-intel-*", "-disable-hir-generate-mkl-call", "-enable-gvn-hoist",
    "-x86-enable-unaligned-vector-move=*", "-x86-asm-syntax=*", "-inline-threshold=*", "-unroll-threshold=*",
    "-generate-type-units", "-generate-arange-section", "-asan-*", "-msan-*", "-tsan-*",
];

static SPELLINGS: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
    TABLE.iter().flat_map(|&(role, names)| names.iter().map(move |&name| (name, role))).collect()
});

pub fn is_bare(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "+-_.".contains(c))
}

/// The flag that a word is or starts with.
pub fn identify(word: &str) -> (&str, Shape, Role) {
    let role = |name: &str, mark: &str| SPELLINGS.get(&*[name, mark].concat()).copied();
    if let Some(role) = role(word, ":").or(role(word, "~")) {
        return (word, Shape::Separate, role);
    }
    if let Some(name) = word.find('=').map(|end| &word[..=end])
        && let Some(role) = role(name, "")
    {
        return (name, Shape::Joined, role);
    }
    let mut starts = ["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter"].into_iter();
    if let Some(name) = starts.find(|name| word.starts_with(name) && word != "-isystem-after") {
        return (name, Shape::Joined, role(name, "~").unwrap_or(Role::Unknown));
    }
    let role = match role(word, "").filter(|_| !word.ends_with([':', '~'])) {
        Some(role) => role,
        None if word.starts_with("-W") => Role::Warning,
        None if listed(&["-f*", "-m*", "-O*"], word) && is_bare(word) && !listed(NOT_PLAIN, word) => {
            Role::Option
        }
        None => Role::Unknown,
    };
    (word, Shape::Alone, role)
}

/// Whether a known flag with this value does only what its role says.
pub fn is_plain_value(name: &str, role: Role, value: &str) -> bool {
    match role {
        // The system root would be put before these.
        Role::Folder(_) => !value.starts_with('=') && !value.starts_with("$SYSROOT"),
        _ if name == "-mllvm" => listed(LLVM_OPTIONS, value) && value.split('=').all(is_bare),
        _ => true,
    }
}
