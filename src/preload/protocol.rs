//! What the driver and the library in clang agree on. Both crates have this file.
//!
//! A request is a folder. Its other files are those that the compile knows as `/sycl-NAME`.

/// Names the request of a process that is started anew. A snapshot reads that name from its socket, up to a NUL.
pub const VARIABLE: &str = "SYCL_OFFLOAD_SNAPSHOT_REQUEST";
/// A snapshot's first byte to a client. The second is the compile's exit status.
pub const READY: u8 = b'r';

pub const PAGE: usize = 4096;
/// The length of every text. Clang maps a file, and does not copy it, unless it ends with a page.
pub const TEXT_LENGTH: usize = 512 * PAGE - 1;
/// The number of line feeds in every text, so that clang's table of one text's lines has room for another's.
pub const LINE_ENDS: usize = 1 << 16;
/// How the path of a file starts that exists only in a request.
pub const GENERATED: &str = "/sycl-";
/// The same for those that clang only writes. It creates some of them when it starts, and opens each again at its end.
pub const OUTPUT: &str = "/sycl-output-";
/// Followed by a number, it names an empty header by which a text shows how far clang has come.
pub const MILESTONE: &str = "/sycl-milestone-";
/// The length of a unique prefix.
pub const PREFIX_LENGTH: usize = 19;

/// The path under which clang asks for the source.
pub const SOURCE_NAME: &str = "source-name";
/// What it gets. The first page is blank, and clang has made its table of lines by milestone 0.
pub const TEXT: &str = "text";
/// The generated files that may be read before a snapshot is taken, one on each line. Its name depends on their content.
pub const OPENINGS: &str = "openings";
pub const UNIQUE_PREFIX: &str = "unique-prefix";
/// A link to the folder in which the compile runs.
pub const CURRENT_FOLDER: &str = "current-folder";
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";

/// The abstract socket at which a new snapshot is to listen. Without this file, none is wanted.
pub const SOCKET: &str = "socket";
/// The number of the milestone at which to take it.
pub const LAST_MILESTONE: &str = "last-milestone";
/// How much of the text clang may read until then, in whole pages.
pub const LEADING_LENGTH: &str = "leading-length";
/// How many bytes all of this user's snapshots may hold.
pub const MEMORY_SHARE: &str = "memory-share";
/// A link to a file in the cache. The snapshot leaves when that file is gone.
pub const ANCHOR: &str = "anchor";
/// Before it gives up, the library writes here the first milestone at which no snapshot can be taken.
pub const SPOILT: &str = "spoilt";
