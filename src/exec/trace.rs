//! One Chrome trace with a process for each side. A job holds its steps, and a step holds clang's own trace.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Workspace;
use crate::plan::graph::{Graph, Job, JobId, Side};

/// The end of the name of a trace that a step writes.
pub const EXTENSION: &str = "trace.json";

/// When a job ran.
pub struct Span {
    pub job: JobId,
    pub time: Range<SystemTime>,
    /// Jobs in one lane do not overlap.
    pub lane: usize,
    pub how: &'static str,
    pub steps: Vec<(Job, Range<SystemTime>)>,
}

impl Span {
    pub(super) fn starting(job: JobId, lane: usize) -> Self {
        let now = SystemTime::now();
        Self { job, time: now..now, lane, how: "", steps: Vec::new() }
    }

    pub(super) fn end_step(&mut self, at: SystemTime) {
        if let Some((_, time)) = self.steps.last_mut() {
            time.end = at;
        }
    }

    /// What it is doing now.
    pub(super) fn title(&self, graph: &Graph) -> String {
        self.steps.last().map_or(&graph.jobs()[self.job], |(step, _)| step).title()
    }
}

/// Times are in microseconds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Event {
    ph: String,
    name: String,
    pid: usize,
    tid: usize,
    ts: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<usize>,
    #[serde(skip_serializing_if = "Value::is_null")]
    args: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StepTrace {
    trace_events: Vec<Event>,
    beginning_of_time: u64,
}

fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

/// `whole` is the command's name and its start. A step's own events that are shorter than `granularity` are
/// left out.
pub fn write(
    graph: &Graph,
    spans: &[Span],
    whole: (&str, SystemTime),
    granularity: u64,
    workspace: &Workspace,
    to: &Path,
) -> Result<()> {
    let (jobs, origin) = (graph.jobs(), microseconds(whole.1));
    let sides =
        Vec::from_iter(jobs.iter().map(|job| &job.side).chain([&Side::Host]).collect::<BTreeSet<_>>());
    let pid = |side: &Side| 1 + sides.partition_point(|other| *other < side);
    let event = |name: String, side: &Side, tid: usize, time: &Range<SystemTime>| {
        let [ts, end] = [time.start, time.end].map(|time| microseconds(time).saturating_sub(origin));
        Event {
            ph: "X".into(),
            name,
            pid: pid(side),
            tid,
            ts,
            dur: Some(end.saturating_sub(ts)),
            ..Event::default()
        }
    };

    // A compile's trace has tens of thousands of events, so they are not all held at once.
    let path = workspace.path().join(EXTENSION);
    let mut out = BufWriter::new(File::create(&path)?);
    write!(out, "{{\"beginningOfTime\":{origin},\"traceEvents\":[")?;
    serde_json::to_writer(&mut out, &event(whole.0.into(), &Side::Host, 0, &(whole.1..SystemTime::now())))?;
    let mut add = |event: Event| {
        out.write_all(b",\n")?;
        anyhow::Ok(serde_json::to_writer(&mut out, &event)?)
    };
    for side in &sides {
        let args = json!({ "name": side.to_string() });
        add(Event { ph: "M".into(), name: "process_name".into(), pid: pid(side), args, ..Event::default() })?;
    }
    for span in spans {
        let (job, tid) = (&jobs[span.job], span.lane + 1);
        let args = json!({ "how": span.how });
        add(Event { cat: Some("step".into()), args, ..event(job.title(), &job.side, tid, &span.time) })?;
        for (step, time) in &span.steps {
            let name = format!("{}: {}", step.tool(), step.phase);
            add(Event { cat: Some("process".into()), ..event(name, &job.side, tid, time) })?;
            let written = step.writes().find(|file| file.name.ends_with(EXTENSION));
            let Some(Ok(file)) = written.map(|file| File::open(workspace.path_of(file))) else { continue };
            let trace: StepTrace = serde_json::from_reader(BufReader::new(file))?;
            let offset = trace.beginning_of_time.saturating_sub(origin);
            // The totals all start at zero, and would hide the real events.
            let is_shown = |event: &Event| {
                event.ph != "M"
                    && event.dur.is_none_or(|length| length >= granularity)
                    && !event.name.starts_with("Total ")
            };
            for inner in trace.trace_events.into_iter().filter(is_shown) {
                add(Event {
                    pid: pid(&job.side),
                    tid,
                    ts: inner.ts + offset,
                    id: inner.id.and(Some(span.job)),
                    ..inner
                })?;
            }
        }
    }
    out.write_all(b"]}\n")?;
    out.flush()?;
    workspace.publish(File::open(path)?, to)
}
