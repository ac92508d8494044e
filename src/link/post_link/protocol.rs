//! What the driver asks of a post-link process, and what comes back. Both are JSON files in the
//! target's folder, and file names in them are relative to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::cache;
use crate::formats::properties::Properties;
use crate::ir::llvm::LibLlvm;
use crate::ir::passes::device_globals::StandIn;
use crate::ir::passes::requirements::Features;
use crate::ir::passes::spec_constants::Constant;
use crate::plan::stock::PostLinkFlags;
use crate::plan::target::Target;
use crate::plan::vendor::Tuning;
use crate::support::diag::Diagnostic;

/// The names of a request and of its report. A post-link runs again if it must meet other architectures' terms.
pub fn file_names(round: usize) -> [String; 2] {
    ["request", "report"]
        .map(|name| if round == 0 { format!("{name}.json") } else { format!("{name}~{round}.json") })
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    pub libllvm: LibLlvm,
    pub objects: Vec<Object>,
    pub options: PostLinkFlags,
    pub tunings: Vec<Tuning>,
    /// `llvm-link` with its flags and the device libraries.
    pub library_link: Vec<OsString>,
    /// Bitcode libraries that the back end links by itself.
    pub back_end_libraries: Vec<OsString>,
    /// Stock's post-link with its flags, for the code that only it can lower.
    pub stock_post_link: Vec<OsString>,
    /// The release is not known to take our images, so each is compared with what that tool makes.
    pub checks_against_stock: bool,
    pub shared_libraries: Vec<SharedLibrary>,
    /// The images are for a shared library, whose imports the program may supply.
    pub builds_shared_library: bool,
    pub cache: Option<cache::Config>,
    pub verbose: bool,
    /// Empty unless the vendor's architectures would otherwise make unlike images.
    pub agreement: Vec<Terms>,
    /// What the ids of image-scope globals end with.
    pub id_suffix: String,
    /// Counts from 0.
    pub round: usize,
}

/// What one image must be like for each architecture that shares it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Each with the arguments that it omits.
    pub kernels: BTreeMap<String, Vec<bool>>,
    pub constants: Vec<Constant>,
    /// By id, the device globals that it has, whether or not its kernels use them.
    pub globals: BTreeMap<String, Option<StandIn>>,
}

impl Request {
    /// With no objects and no libraries.
    pub fn new(target: Target, libllvm: LibLlvm) -> Self {
        Self {
            target,
            libllvm,
            objects: Vec::new(),
            options: PostLinkFlags::default(),
            tunings: Vec::new(),
            library_link: Vec::new(),
            back_end_libraries: Vec::new(),
            stock_post_link: Vec::new(),
            checks_against_stock: false,
            shared_libraries: Vec::new(),
            builds_shared_library: false,
            cache: None,
            verbose: false,
            agreement: Vec::new(),
            id_suffix: String::new(),
            round: 0,
        }
    }

    /// Only the just-in-time compilers link images to each other at run time.
    pub fn links_at_run_time(&self) -> bool {
        self.options.native_constants
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    /// The user's name for it, such as `lib.a(member.o)`.
    pub name: String,
    pub file: String,
    /// An archive member that the host linker left out. It brings no kernels, but may define a
    /// function that only device code calls.
    pub spare: bool,
}

/// What a shared library on the link line has for this target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedLibrary {
    pub name: String,
    pub exports: Vec<String>,
    /// Device symbols of its objects, whether or not its images export them.
    pub defines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub images: Vec<PendingImage>,
    /// Every kernel, even one whose image the device cannot run.
    pub kernels: Vec<Kernel>,
    /// The ids of the device globals that no kernel uses.
    pub unused_globals: BTreeSet<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// Whether there is an error that no flag lowers.
    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(|found| found.warning.is_none())
    }

    /// Several objects may give the same image without entry points.
    pub fn add(&mut self, image: PendingImage) {
        if !(image.entry_points.is_empty() && self.images.contains(&image)) {
            self.images.push(image);
        }
    }
}

/// An image as bitcode, before its back end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingImage {
    /// The bitcode is `<name>.bc`.
    pub name: String,
    pub entry_points: Vec<String>,
    pub properties: Properties,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub object: String,
    pub features: Features,
}
