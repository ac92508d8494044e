//! Commands that are recorded once, as a graph of the back end, and run many times.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use super::kernel::Call;
use super::{Access, Argument, Buffer, Context, Device, Kernel, NdRange, Transfer};
use crate::backend::{self, Stream};
use crate::types::{Error, Native, Node, Object, Result, Shared, ensure, lock, share};

#[derive(Clone, Copy, Default)]
pub struct GraphOptions {
    pub updatable: bool,
    /// Each command follows the one before, whatever dependencies it names.
    pub in_order: bool,
    /// This changes nothing: a queue that profiles times each run as a whole.
    pub profiling: bool,
}

pub struct Graph {
    pub device: Shared<Device>,
    pub options: GraphOptions,
    state: Mutex<State>,
}

struct State {
    raw: backend::Graph,
    kernels: BTreeMap<Node, (Shared<KernelNode>, RecordedKernel)>,
    /// The buffers of each command that has any.
    buffers: BTreeMap<Node, Vec<(Shared<Buffer>, Access)>>,
    /// All of those, each once. It is worked out again after a change.
    distinct_buffers: Option<Vec<(Shared<Buffer>, Access)>>,
}

/// How the runtime names a kernel's node when it updates it.
pub struct KernelNode(pub Node);

#[derive(Clone)]
struct RecordedKernel {
    kernel: Shared<Kernel>,
    call: Call,
    range: NdRange,
}

/// What is not given stays as it was.
pub struct KernelUpdate<'a> {
    pub node: &'a Object<KernelNode>,
    pub kernel: Option<Shared<Kernel>>,
    pub arguments: Vec<(u32, Argument<'a>)>,
    pub offset: Option<[usize; 3]>,
    pub global: Option<[usize; 3]>,
    pub local: Option<[usize; 3]>,
}

impl RecordedKernel {
    /// A grid cannot be empty. Such a node gets a grid of one work-group, and is disabled.
    fn launch(&mut self, device: &Device) -> Result<backend::Launch<'_>> {
        let mut range = self.range;
        if range.is_empty() {
            range.local = self.kernel.on(device)?.limits.required;
            range.global = range.local.unwrap_or([1; 3]);
        }
        self.kernel.prepare(device, &mut self.call, &range, 0)
    }

    fn apply(&mut self, update: KernelUpdate) -> Result {
        if let Some(other) = update.kernel.filter(|kernel| !Arc::ptr_eq(kernel, &self.kernel)) {
            (self.kernel, self.call) = (other, Call::default());
        }
        self.range = NdRange {
            offset: update.offset.unwrap_or(self.range.offset),
            global: update.global.unwrap_or(self.range.global),
            // A new range drops the old work-group size, which may not divide it.
            local: if update.global.is_some() { update.local } else { update.local.or(self.range.local) },
        };
        update.arguments.into_iter().try_for_each(|(index, value)| self.call.arguments.set(index, value))
    }
}

impl State {
    fn uses(&mut self, node: Node, buffers: Vec<(Shared<Buffer>, Access)>) {
        if !buffers.is_empty() || self.buffers.contains_key(&node) {
            self.buffers.insert(node, buffers);
            self.distinct_buffers = None;
        }
    }
}

impl Graph {
    pub fn new(context: &Context, device: Shared<Device>, options: GraphOptions) -> Result<Self> {
        context.require(&device)?;
        let (kernels, buffers, distinct_buffers) = Default::default();
        let state = State { raw: backend::Graph::new(device.gpu)?, kernels, buffers, distinct_buffers };
        Ok(Self { device, options, state: Mutex::new(state) })
    }

    pub fn native(&self) -> Native {
        lock(&self.state).raw.native()
    }

    /// Locks the graph, and gives the nodes that a new command must follow.
    fn begin(&self, after: &[Node]) -> (MutexGuard<'_, State>, Vec<Node>) {
        let state = lock(&self.state);
        let after = if self.options.in_order { Vec::from_iter(state.raw.last_node()) } else { after.into() };
        (state, after)
    }

    pub fn add_empty(&self, after: &[Node]) -> Result<Node> {
        let (mut state, after) = self.begin(after);
        state.raw.add_empty(&after)
    }

    /// Gives the last of its nodes.
    pub fn add_transfer(&self, after: &[Node], transfer: &Transfer) -> Result<Node> {
        let operations = transfer.operations(self.device.gpu)?;
        let Some((first, rest)) = operations.split_first() else { return self.add_empty(after) };
        let (mut state, after) = self.begin(after);
        let first = state.raw.add_operation(&after, first)?;
        let last = rest.iter().try_fold(first, |last, next| state.raw.add_operation(&[last], next))?;
        state.uses(last, transfer.buffers().map(|(buffer, access)| (buffer.clone(), access)).collect());
        Ok(last)
    }

    /// It takes the arguments that the kernel has now.
    pub fn add_kernel(
        &self,
        after: &[Node],
        kernel: Shared<Kernel>,
        range: NdRange,
    ) -> Result<Shared<KernelNode>> {
        let call = kernel.call().clone();
        let mut recorded = RecordedKernel { kernel, call, range };
        let buffers = recorded.call.arguments.buffers().collect::<Result<_>>()?;
        let (mut state, after) = self.begin(after);
        let node = share(KernelNode(state.raw.add_kernel(&after, &recorded.launch(&self.device)?)?));
        state.uses(node.0, buffers);
        state.kernels.insert(node.0, (Arc::clone(&node), recorded));
        Ok(node)
    }

    /// `child` holds what the program added through the driver itself.
    pub fn add_graph(&self, after: &[Node], child: &Graph) -> Result<Node> {
        ensure(!std::ptr::eq(self, child), Error::InvalidValue)?;
        let (mut state, after) = self.begin(after);
        state.raw.add_graph(&after, &mut lock(&child.state).raw)
    }

    pub fn finalize(&self) -> Result {
        let State { raw, kernels, .. } = &mut *lock(&self.state);
        raw.instantiate()?;
        for (&node, (_, kernel)) in kernels.iter() {
            if kernel.range.is_empty() {
                raw.set_enabled(node, false)?;
            }
        }
        Ok(())
    }

    /// Runs that were submitted before keep the old values.
    pub fn update(&self, update: KernelUpdate) -> Result {
        ensure(self.options.updatable, Error::WrongState)?;
        let (state, node) = (&mut *lock(&self.state), update.node.0);
        let found = state.kernels.get_mut(&node).filter(|(own, _)| std::ptr::eq(&**own, update.node));
        let (_, recorded) = found.ok_or(Error::InvalidValue)?;
        // An update that is refused changes nothing.
        let mut changed = recorded.clone();
        changed.apply(update)?;
        let buffers = changed.call.arguments.buffers().collect::<Result<_>>()?;
        state.raw.set_kernel(node, &changed.launch(&self.device)?)?;
        if changed.range.is_empty() != recorded.range.is_empty() {
            state.raw.set_enabled(node, !changed.range.is_empty())?;
        }
        *recorded = changed;
        state.uses(node, buffers);
        Ok(())
    }

    /// Brings the buffers to the GPU, and has `launch` start the back end's graph.
    pub fn run(&self, stream: &Stream, launch: impl FnOnce(&mut backend::Graph) -> Result) -> Result {
        ensure(stream.gpu.index == self.device.index(), Error::WrongDevice)?;
        let State { raw, buffers, distinct_buffers, .. } = &mut *lock(&self.state);
        let distinct = distinct_buffers.get_or_insert_with(|| {
            let mut all = Vec::from_iter(buffers.values().flatten().cloned());
            all.sort_by_key(|(buffer, access)| (Arc::as_ptr(buffer), *access));
            all.dedup_by_key(|(buffer, access)| (Arc::as_ptr(buffer), *access));
            all
        });
        distinct.iter().try_for_each(|(buffer, access)| buffer.bring_to(stream, *access))?;
        launch(raw)
    }
}
