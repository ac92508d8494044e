//! Which job runs next: of those that are ready, the one with the longest chain after it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::plan::graph::{File, Graph, JobId};

/// The jobs that have not started, in the order in which they should.
#[derive(Default)]
pub struct Queue {
    entries: Vec<Entry>,
    ready: BTreeSet<(Reverse<u64>, JobId)>,
}

#[derive(Default)]
struct Entry {
    /// The cost of the longest chain that starts here.
    chain: u64,
    unmet: usize,
    needed_by: Vec<JobId>,
    done: bool,
}

impl Queue {
    /// Takes in the jobs that the graph has gained.
    pub fn admit(&mut self, graph: &Graph) {
        let new = self.entries.len()..graph.jobs().len();
        self.entries.resize_with(new.end, Entry::default);
        for id in new.clone().rev() {
            let chain = self.entries[id].chain + graph.jobs()[id].phase.cost();
            self.entries[id].chain = chain;
            for &need in graph.needs(id) {
                if !self.entries[need].done {
                    self.entries[id].unmet += 1;
                    let need = &mut self.entries[need];
                    need.needed_by.push(id);
                    need.chain = need.chain.max(chain);
                }
            }
        }
        new.for_each(|id| self.offer(id));
    }

    fn offer(&mut self, id: JobId) {
        let Entry { unmet, chain, .. } = self.entries[id];
        if unmet == 0 {
            self.ready.insert((Reverse(chain), id));
        }
    }

    pub fn peek(&self) -> Option<JobId> {
        self.ready.first().map(|&(_, id)| id)
    }

    pub fn pop(&mut self) {
        self.ready.pop_first();
    }

    pub fn finish(&mut self, id: JobId) {
        self.entries[id].done = true;
        self.unblock(id, |_| true);
    }

    /// A running job has finished these files.
    pub fn release(&mut self, graph: &Graph, id: JobId, files: &[File]) {
        let is_missing = |file: &File| graph.writer(file) == Some(id) && !files.contains(file);
        self.unblock(id, |next| !graph.jobs()[next].reads().any(is_missing));
    }

    fn unblock(&mut self, id: JobId, is_served: impl Fn(JobId) -> bool) {
        for next in Vec::from_iter(self.entries[id].needed_by.extract_if(.., |next| is_served(*next))) {
            self.entries[next].unmet -= 1;
            self.offer(next);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::plan::graph::{Arg, Job, Phase, Side};

    fn add(graph: &mut Graph, needs: &[JobId]) {
        let file = |id: JobId| Side::Host.file(id.to_string());
        let mut args: Vec<Arg> = needs.iter().map(|&need| Arg::input(&file(need))).collect();
        args.push(Arg::output(&file(graph.jobs().len())));
        graph.add(Job::new(Side::Host, Phase::BackEnd, "tool", args)).unwrap();
    }

    #[test]
    fn the_longest_chain_starts_first() {
        let mut graph = Graph::default();
        [&[][..], &[], &[1], &[0, 2]].iter().for_each(|needs| add(&mut graph, needs));
        let mut queue = Queue::default();
        queue.admit(&graph);
        assert_eq!(queue.peek(), Some(1));
    }

    #[test]
    fn a_released_file_starts_only_the_jobs_that_need_no_other() {
        let (mut graph, mut queue) = (Graph::default(), Queue::default());
        let [early, late] = ["early", "late"].map(|name| Side::Host.file(name));
        for args in [
            vec![Arg::output(&early), Arg::output(&late)],
            vec![Arg::input(&early), Arg::input(&late)],
            vec![Arg::input(&early)],
        ] {
            graph.add(Job::new(Side::Host, Phase::BackEnd, "tool", args)).unwrap();
        }
        queue.admit(&graph);
        let start =
            |queue: &mut Queue| Vec::from_iter(std::iter::from_fn(|| queue.peek().inspect(|_| queue.pop())));
        assert_eq!(start(&mut queue), [0]);
        queue.release(&graph, 0, &[early]);
        assert_eq!(start(&mut queue), [2]);
        queue.finish(0);
        assert_eq!(start(&mut queue), [1]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_growing_graph_runs_each_job_once_after_its_needs(
            batches in prop::collection::vec(prop::collection::vec(any::<[usize; 2]>(), 1..6), 1..8),
        ) {
            let (mut graph, mut queue, mut order) = (Graph::default(), Queue::default(), Vec::new());
            let mut batches = batches.into_iter();
            loop {
                for picks in batches.next().unwrap_or_default() {
                    let count = graph.jobs().len();
                    let needs = picks.iter().map(|pick| pick % (2 * count + 1));
                    add(&mut graph, &needs.filter(|&need| need < count).collect::<Vec<_>>());
                }
                queue.admit(&graph);
                let Some(id) = queue.peek() else { break };
                prop_assert!(graph.needs(id).iter().all(|need| order.contains(need)));
                order.push(id);
                queue.pop();
                queue.finish(id);
            }
            order.sort_unstable();
            prop_assert_eq!(order, (0..graph.jobs().len()).collect::<Vec<_>>());
        }
    }
}
