//! The headers that a shortcut may rely on: the standard library's, SYCL's, and the libraries' that we pin.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Search, is_generated};
use crate::context::Build;
use crate::plan::cc1::Cc1;
use crate::support::words::listed;

/// The headers of C++, of C, of POSIX and of the compiler that may be included in any order.
pub const STANDARD_HEADERS: &[&str] = &[
    "algorithm", "any", "array", "atomic", "barrier", "bit", "bitset", "charconv", "chrono", "codecvt",
    "compare", "complex", "concepts", "condition_variable", "coroutine", "deque", "exception", "execution",
    "expected", "filesystem", "format", "forward_list", "fstream", "functional", "future",
    "initializer_list", "iomanip", "ios", "iosfwd", "iostream", "istream", "iterator", "latch", "limits",
    "list", "locale", "map", "memory", "memory_resource", "mutex", "new", "numbers", "numeric", "optional",
    "ostream", "queue", "random", "ranges", "ratio", "regex", "scoped_allocator", "semaphore", "set",
    "shared_mutex", "source_location", "span", "sstream", "stack", "stdexcept", "stop_token", "streambuf",
    "string", "string_view", "syncstream", "system_error", "thread", "tuple", "type_traits", "typeindex",
    "typeinfo", "unordered_map", "unordered_set", "utility", "valarray", "variant", "vector", "version",
    "cassert", "cctype", "cerrno", "cfenv", "cfloat", "cinttypes", "ciso646", "climits", "clocale", "cmath",
    "csetjmp", "csignal", "cstdarg", "cstdbool", "cstddef", "cstdint", "cstdio", "cstdlib", "cstring",
    "ctime", "cuchar", "cwchar", "cwctype", "assert.h", "ctype.h", "errno.h", "fenv.h", "float.h",
    "inttypes.h", "limits.h", "locale.h", "math.h", "setjmp.h", "signal.h", "stdarg.h", "stdbool.h",
    "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "time.h", "wchar.h", "wctype.h", "alloca.h",
    "cxxabi.h", "dirent.h", "dlfcn.h", "execinfo.h", "fcntl.h", "getopt.h", "glob.h", "libgen.h", "malloc.h",
    "memory.h", "omp.h", "poll.h", "pthread.h", "sched.h", "semaphore.h", "strings.h", "unistd.h",
    "sys/file.h", "sys/mman.h", "sys/resource.h", "sys/stat.h", "sys/time.h", "sys/times.h", "sys/types.h",
    "sys/utsname.h", "sys/wait.h", "bits/stdc++.h", "immintrin.h", "x86intrin.h", "xmmintrin.h",
    "emmintrin.h",
];

/// The one library that the standard library and oneDPL include if they find it.
const OPTIONAL: [&str; 2] = ["tbb", "oneapi/tbb"];

/// Whose text a file is. A header that the closed set includes belongs to its includer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// Anything outside the closed set, system headers included.
    User,
    Standard,
    /// SYCL or a pinned library.
    Pinned,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// With its name under `include/sycl`.
    Sycl(PathBuf),
    /// With the name by which it is included.
    Library(PathBuf),
    /// In a folder that the stock driver adds, with each name by which it may be included.
    Standard(Vec<PathBuf>),
    Elsewhere,
}

/// Goes by real folders, so it does not matter how a path is spelt.
pub struct ClosedSet {
    sycl: PathBuf,
    libraries: Vec<PathBuf>,
    standard: Vec<PathBuf>,
    real_folders: HashMap<PathBuf, Option<PathBuf>>,
}

fn is_standard(name: &Path) -> bool {
    listed(STANDARD_HEADERS, &name.to_string_lossy())
}

impl ClosedSet {
    pub fn of(build: &Build, cc1: &Cc1) -> Self {
        let toolchain = &build.driver.toolchain;
        Self::new(&toolchain.root, &toolchain.home.libraries(), &Search::of(cc1))
    }

    /// `libraries` are the roots of the pinned ones.
    pub(super) fn new(toolchain: &Path, libraries: &[PathBuf], search: &Search) -> Self {
        let sycl = toolchain.join("include/sycl");
        // Whatever is installed by hand goes to `/usr/local`.
        let standard = search.standard_folders().filter(|folder| !folder.ends_with("local/include"));
        Self {
            sycl: fs::canonicalize(&sycl).unwrap_or(sycl),
            libraries: libraries.iter().map(|root| root.join("include")).collect(),
            standard: standard.flat_map(fs::canonicalize).collect(),
            real_folders: HashMap::new(),
        }
    }

    pub fn place(&mut self, file: &Path) -> Place {
        let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Place::Elsewhere };
        let real = self.real_folders.entry(folder.into()).or_insert_with(|| fs::canonicalize(folder).ok());
        let Some(file) = real.as_ref().map(|folder| folder.join(name)) else { return Place::Elsewhere };
        let under = |folder: &PathBuf| file.strip_prefix(folder).ok().map(Path::to_owned);
        if let Some(name) = under(&self.sycl) {
            return Place::Sycl(name);
        }
        if let Some(name) = self.libraries.iter().find_map(under) {
            return Place::Library(name);
        }
        let names = Vec::from_iter(self.standard.iter().filter_map(under));
        let is_optional = |name: &PathBuf| OPTIONAL.iter().any(|folder| name.starts_with(folder));
        if names.is_empty() || names.iter().any(is_optional) {
            Place::Elsewhere
        } else {
            Place::Standard(names)
        }
    }

    /// What to put between angle brackets for a file that is not the user's.
    pub fn include_name(&mut self, file: &Path) -> Option<PathBuf> {
        match self.place(file) {
            Place::Sycl(name) => {
                Some(name.strip_prefix("stl_wrappers").map_or(Path::new("sycl").join(&name), Path::to_owned))
            }
            Place::Library(name) => Some(name),
            Place::Standard(names) => names.into_iter().find(|name| is_standard(name)),
            Place::Elsewhere => None,
        }
    }

    pub fn owner(&mut self, file: &Path, includer: Owner) -> Owner {
        match (self.place(file), includer) {
            _ if is_generated(file) => Owner::Standard,
            (Place::Elsewhere, _) => Owner::User,
            (_, Owner::Standard | Owner::Pinned) => includer,
            (Place::Sycl(name), _) if name.strip_prefix("stl_wrappers").is_ok_and(is_standard) => {
                Owner::Standard
            }
            (Place::Sycl(_) | Place::Library(_), _) => Owner::Pinned,
            (Place::Standard(names), _) if names.iter().any(|name| is_standard(name)) => Owner::Standard,
            (Place::Standard(_), _) => Owner::User,
        }
    }
}
