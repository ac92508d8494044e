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
/// How the path of a file starts that exists only in a request.
pub const GENERATED: &str = "/sycl-";
/// The same for those that clang only writes. It creates some of them when it starts, and opens each again at its end.
pub const OUTPUT: &str = "/sycl-output-";
/// The only one that may be read before a snapshot is taken. The snapshot's name depends on it.
pub const OPENING: &str = "/sycl-integration-header.h";
/// Followed by a number, it names an empty header by which a text shows how far clang has come.
pub const MILESTONE: &str = "/sycl-milestone-";
/// The length of a unique prefix.
pub const PREFIX_LENGTH: usize = 19;

/// The path under which clang asks for the source.
pub const SOURCE_NAME: &str = "source-name";
/// What it gets. The first page is blank.
pub const TEXT: &str = "text";
pub const UNIQUE_PREFIX: &str = "unique-prefix";
/// A link to the folder in which the compile runs.
pub const CURRENT_FOLDER: &str = "current-folder";
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";

/// The abstract socket at which a new snapshot is to listen. Without this file, none is wanted.
pub const SOCKET: &str = "socket";
/// The start of the text, with milestones from 0 on. The snapshot is taken at the last.
pub const LEADING_TEXT: &str = "leading-text";
pub const LAST_MILESTONE: &str = "last-milestone";
/// How many bytes all of this user's snapshots may hold.
pub const MEMORY_SHARE: &str = "memory-share";
/// A link to a file in the cache. The snapshot leaves when that file is gone.
pub const ANCHOR: &str = "anchor";
/// Before it gives up, the library writes here the first milestone at which no snapshot can be taken.
pub const SPOILT: &str = "spoilt";
