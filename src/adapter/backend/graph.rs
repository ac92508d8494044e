//! A graph and its one executable. The driver lets only one thread use either, hence `&mut self`.

use std::sync::Arc;

use super::{Gpu, Launch, Module, Stream};
use crate::api::{self, NewNode, handle, output};
use crate::types::{Error, Native, Node, Operation, Result, Work, ensure};
use crate::vendor;

pub struct Graph {
    gpu: &'static Gpu,
    handle: handle::Graph,
    executable: Option<handle::Executable>,
    nodes: Vec<handle::Node>,
    /// The module of every kernel that a node has had, which must stay loaded as long as the graph lives.
    modules: Vec<Arc<Module>>,
}

impl Graph {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.activate()?;
        let handle = output(|graph| api::create_graph(graph, 0))?;
        Ok(Self { gpu, handle, executable: None, nodes: Vec::new(), modules: Vec::new() })
    }

    pub fn native(&self) -> Native {
        self.handle.into()
    }

    pub fn last_node(&self) -> Option<Node> {
        self.nodes.len().checked_sub(1)
    }

    fn node(&self, node: Node) -> Result<handle::Node> {
        self.nodes.get(node).copied().ok_or(Error::InvalidValue)
    }

    fn keep(&mut self, module: &Arc<Module>) {
        if !self.modules.iter().any(|kept| Arc::ptr_eq(kept, module)) {
            self.modules.push(Arc::clone(module));
        }
    }

    fn add(&mut self, after: &[Node], make: impl FnOnce(NewNode) -> Result) -> Result<Node> {
        ensure(self.executable.is_none(), Error::WrongState)?;
        self.gpu.activate()?;
        // The driver refuses a dependency that is given twice.
        let mut after = after.to_vec();
        after.sort_unstable();
        after.dedup();
        let after = after.into_iter().map(|node| self.node(node)).collect::<Result<Vec<_>>>()?;
        let first = if after.is_empty() { std::ptr::null() } else { after.as_ptr() };
        self.nodes.push(output(|node| make((node, self.handle, first, after.len())))?);
        Ok(self.nodes.len() - 1)
    }

    pub fn add_empty(&mut self, after: &[Node]) -> Result<Node> {
        // SAFETY: `add` passes its own graph and nodes.
        self.add(after, |(node, graph, after, count)| unsafe {
            api::add_empty_node(node, graph, after, count)
        })
    }

    pub fn add_operation(&mut self, after: &[Node], operation: &Operation) -> Result<Node> {
        if let Work::Copy { size: 0, .. } = operation.work() {
            return self.add_empty(after);
        }
        let device = &self.gpu.device;
        // SAFETY: `add` passes its own graph and nodes. The memory is not touched until a launch.
        self.add(after, |node| unsafe { vendor::add_work(node, device, operation.work()) })
    }

    pub fn add_kernel(&mut self, after: &[Node], launch: &Launch) -> Result<Node> {
        self.keep(&launch.function.module);
        launch.with_node(|kernel| {
            // SAFETY: `add` passes its own graph and nodes, and `with_node` arguments that can be read.
            self.add(after, |node| unsafe { vendor::add_kernel(node, kernel) })
        })
    }

    /// Adds a copy of `child`.
    pub fn add_graph(&mut self, after: &[Node], child: &mut Graph) -> Result<Node> {
        for module in &child.modules {
            self.keep(module);
        }
        // SAFETY: `add` passes its own graph and nodes, and no other thread has the child.
        self.add(after, |(node, graph, after, count)| unsafe {
            api::add_child_node(node, graph, after, count, child.handle)
        })
    }

    pub fn instantiate(&mut self) -> Result {
        ensure(self.executable.is_none(), Error::WrongState)?;
        self.gpu.activate()?;
        // SAFETY: no other thread has the graph.
        self.executable = Some(output(|made| unsafe { api::instantiate(made, self.handle, 0) })?);
        Ok(())
    }

    fn executable(&self) -> Result<handle::Executable> {
        self.gpu.activate()?;
        self.executable.ok_or(Error::WrongState)
    }

    /// Like [`Graph::set_enabled`], this changes only the launches that follow.
    pub fn set_kernel(&mut self, node: Node, launch: &Launch) -> Result {
        self.keep(&launch.function.module);
        let (executable, node) = (self.executable()?, self.node(node)?);
        // SAFETY: no other thread has the graph, and `with_node` passes arguments that can be read.
        launch.with_node(|kernel| unsafe { vendor::set_kernel(executable, node, kernel) })
    }

    pub fn set_enabled(&mut self, node: Node, enabled: bool) -> Result {
        // SAFETY: no other thread has the graph.
        unsafe { api::enable_node(self.executable()?, self.node(node)?, enabled.into()) }
    }

    /// # Safety
    ///
    /// The spans of all its operations must still be valid, and each of its kernels must meet the
    /// terms of [`Launch::start`].
    pub unsafe fn launch(&mut self, stream: &Stream) -> Result {
        // SAFETY: no other thread has the graph, and the caller answers for its nodes.
        unsafe { api::launch_graph(self.executable()?, stream.enter()?) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let destroy = || {
            self.gpu.activate()?;
            if let Some(executable) = self.executable {
                self.gpu.prepare_to_destroy()?;
                // SAFETY: this is the only owner, and a launch that is under way will finish.
                unsafe { api::destroy_executable(executable) }?;
            }
            // SAFETY: this is the only owner.
            unsafe { api::destroy_graph(self.handle) }
        };
        let _ = destroy();
    }
}
