//! What we need to know about clang's flags. Clang itself interprets all the rest.

use crate::support::words::listed;

/// Flags whose value is the next word. A value that we took for an input would end up on the
/// linker's line, which the link recipe checks.
const SEPARATE: &[&str] = &[
    "-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT", "-T", "-U", "-b", "-e", "-l", "-o",
    "-u", "-x", "-z", "-arch", "-ccc-gcc-name", "-ccc-install-dir", "-cxx-isystem", "-dependency-dot",
    "-dependency-file", "-dumpdir", "-fdebug-compilation-dir", "-fmodules-user-build-path",
    "-fsycl-default-sub-group-size", "-gen-cdb-fragment-path", "-idirafter", "-iframework", "-imacros",
    "-imultilib", "-include", "-include-pch", "-iprefix", "-iquote", "-isysroot", "-isystem",
    "-isystem-after", "-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot", "-meabi",
    "-mllvm", "-mllvm-lto", "-mthread-model", "-module-dependency-dir", "-pc", "-resource-dir", "-rpath",
    "-serialize-diagnostics", "-stdlib++-isystem", "-target", "-vfsoverlay", "-working-directory",
    "-Xanalyzer", "-Xassembler", "-Xclang", "-Xclangas", "-Xcuda-fatbinary", "-Xcuda-ptxas", "-Xlinker",
    "-Xpreprocessor", "-Xs", "--config", "--define-macro", "--for-linker", "--include",
    "--include-directory", "--language", "--library-directory", "--output", "--param", "--prefix", "--rtlib",
    "--serialize-diagnostics", "--std", "--stdlib", "--sysroot", "--undefine-macro",
];

/// The same, for flags that may have a triple or an architecture joined to them.
const SEPARATE_FAMILIES: &[&str] = &[
    "-Xarch_", "-Xdevice-post-link", "-Xoffload-linker", "-Xopenmp-target", "-Xspirv-to-ir-wrapper",
    "-Xspirv-translator", "-Xsycl-target-",
];

const STOPS_BEFORE_LINKING: &[&str] = &[
    "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-fsycl-device-only", "-emit-ast", "--analyze",
    "--assemble", "--compile", "--dependencies", "--precompile", "--preprocess", "--user-dependencies",
];

/// Flags that print something and build nothing.
const QUERIES: &[&str] = &[
    "--version", "--help*", "-help", "--autocomplete*", "-print-*", "--print-*", "-dumpmachine",
    "-dumpversion", "-ccc-print-*", "-fdriver-only", "-fsycl-help*",
];

/// Flags that send the whole command to the stock driver.
const STOCK_ONLY: &[&str] = &[
    "--offload-new-driver", "--rsp-quoting=windows", "-working-directory*", "-foffload-lto*",
    "-fopenmp-targets=*", "-fsyclbin*", "-fsycl-device-obj=spirv", "-fsycl-embed-ir",
    "-fsycl-force-target=*", "-fsycl-link=*", "-fsycl-use-spirv-backend-for-spirv-gen",
];

/// Flags that only we know, apart from job counts and warnings.
const OURS: &[&str] = &[
    "--no-offload-cache", "--offload-cache-explain", "--offload-pch=*", "--offload-all-passes",
    "--no-offload-snapshots", "--no-offload-tuning",
];

const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cp", "cpp", "cxx", "c++", "C", "CC", "CPP", "CXX", "C++", "i", "ii", "s", "S", "sx", "asm",
    "m", "mm", "M", "cu", "hip", "cl", "ll", "bc", "cppm", "ccm", "cxxm", "c++m", "iim", "pcm", "ast",
];

const HEADER_EXTENSIONS: &[&str] = &["h", "hh", "hpp", "hxx", "H"];

pub fn takes_next_word(flag: &str) -> bool {
    listed(SEPARATE, flag) || SEPARATE_FAMILIES.iter().any(|family| flag.starts_with(family))
}

pub fn stops_before_linking(flag: &str) -> bool {
    listed(STOPS_BEFORE_LINKING, flag)
}

pub fn is_ours(flag: &str) -> bool {
    listed(OURS, flag)
}

pub fn is_query(flag: &str) -> bool {
    listed(QUERIES, flag)
}

pub fn is_stock_only(flag: &str) -> bool {
    listed(STOCK_ONLY, flag)
}

pub fn is_source_extension(extension: &str) -> bool {
    listed(SOURCE_EXTENSIONS, extension)
}

pub fn is_header_extension(extension: &str) -> bool {
    listed(HEADER_EXTENSIONS, extension)
}
