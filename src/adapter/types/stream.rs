//! How work is described to a stream or a graph.

#[derive(Clone, Copy, Default)]
pub struct StreamOptions {
    /// Whether it takes turns with the driver's default stream.
    pub blocking: bool,
    pub urgent: bool,
}

/// The work-groups of a launch, and the work-items of each.
#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

/// Which of a launch's work-groups must run at the same time.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grouping {
    /// All of them.
    pub is_cooperative: bool,
    /// Those of each box of this size.
    pub cluster: Option<[u32; 3]>,
}

/// A graph's nodes are numbered in the order in which they were added.
pub type Node = usize;
