//! `-ftime-trace`: one Chrome trace with a process for each target, and each pass's own trace
//! inside its step.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Build;
use crate::args::Invocation;
use crate::graph::Side;
use crate::plan::pass;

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
struct PassTrace {
    trace_events: Vec<Event>,
    beginning_of_time: u64,
}

/// As with clang, `-c` puts it beside the object. A link's has a name that no user's file has.
pub fn destination(invocation: &Invocation) -> Option<PathBuf> {
    let named = invocation.last("-ftime-trace=").map(Path::new);
    let output = invocation.output().filter(|path| !path.starts_with("/dev") && *path != Path::new("-"));
    let default = match invocation.links() {
        true => [output.unwrap_or(Path::new("a.out")).as_os_str(), ".time-trace.json".as_ref()]
            .join("".as_ref())
            .into(),
        false => output.or(invocation.sources().next()?.file_name().map(Path::new))?.with_extension("json"),
    };
    match named {
        Some(folder) if folder.is_dir() => Some(folder.join(default.file_name()?)),
        Some(file) => Some(file.to_owned()),
        None => invocation.has("-ftime-trace").then_some(default),
    }
}

fn microseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

impl Build<'_> {
    pub(super) fn write_trace(&self, started: SystemTime) -> Result<()> {
        let Some(destination) = destination(&self.driver.invocation).filter(|_| !self.driver.is_dry_run())
        else {
            return Ok(());
        };
        let (jobs, origin) = (self.executor.graph.jobs(), microseconds(started));
        let sides =
            Vec::from_iter(jobs.iter().map(|job| &job.side).chain([&Side::Host]).collect::<BTreeSet<_>>());
        let pid = |side: &Side| 1 + sides.partition_point(|other| *other < side);
        let span = |name: String, side: &Side, tid: usize, start: SystemTime, end: SystemTime| {
            let [ts, end] = [start, end].map(|time| microseconds(time).saturating_sub(origin));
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

        // A pass's trace has tens of thousands of events, so they are not all held at once.
        let path = self.workspace.path().join("trace.json");
        let mut out = BufWriter::new(File::create(&path)?);
        write!(out, "{{\"beginningOfTime\":{origin},\"traceEvents\":[")?;
        serde_json::to_writer(
            &mut out,
            &span(self.driver.reporter.program.into(), &Side::Host, 0, started, SystemTime::now()),
        )?;
        let mut add = |event: Event| {
            anyhow::Ok(serde_json::to_writer(out.write_all(b",\n").map(|()| &mut out)?, &event)?)
        };
        for side in &sides {
            let args = json!({ "name": side.to_string() });
            add(Event {
                ph: "M".into(),
                name: "process_name".into(),
                pid: pid(side),
                args,
                ..Event::default()
            })?;
        }
        for step in &self.executor.spans {
            let (job, tid) = (&jobs[step.job], step.lane + 1);
            let event = span(job.title(), &job.side, tid, step.time.start, step.time.end);
            add(Event { cat: Some("step".into()), args: json!({ "how": step.how }), ..event })?;
            let Some(Ok(file)) = pass::trace_file(job).map(|file| File::open(self.path_of(&file))) else {
                continue;
            };
            let trace: PassTrace = serde_json::from_reader(BufReader::new(file))?;
            let offset = trace.beginning_of_time.saturating_sub(origin);
            // The totals all start at zero, and would hide the real events.
            for event in trace
                .trace_events
                .into_iter()
                .filter(|event| event.ph != "M" && !event.name.starts_with("Total "))
            {
                add(Event {
                    pid: pid(&job.side),
                    tid,
                    ts: event.ts + offset,
                    id: event.id.and(Some(step.job)),
                    ..event
                })?;
            }
        }
        out.write_all(b"]}\n")?;
        out.flush()?;
        self.workspace.publish(fs::File::open(path)?, &destination)
    }
}
