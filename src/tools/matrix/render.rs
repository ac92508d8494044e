//! The outcomes as a table, and as JUnit XML.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, Status};
use crate::support::table;

const LINES_OF_LOG: usize = 60;

impl Outcome {
    pub fn summary(&self) -> String {
        match self.status {
            Status::Passed if self.detail.is_empty() => format!("passed on {}", self.devices.join(", ")),
            Status::Passed => format!("passed on {}; {}", self.devices.join(", "), self.detail),
            Status::NotRun => format!("built, not run: {}", self.detail),
            Status::Failed => format!("FAILED: {}", self.detail),
        }
    }

    /// From just before its first error, which a parallel build may follow with pages of progress.
    pub fn excerpt(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<&str> = log.split_inclusive('\n').collect();
        let first_error =
            lines.iter().position(|line| line.contains("error: ")).map(|at| at.saturating_sub(5));
        let start = first_error.unwrap_or(lines.len().saturating_sub(LINES_OF_LOG));
        lines.into_iter().skip(start).take(LINES_OF_LOG).collect()
    }
}

pub fn table(outcomes: &[Outcome]) -> String {
    let seconds = |time: f64| if time > 0.0 { format!("{time:.1} s") } else { "-".into() };
    let row = |outcome: &Outcome| {
        let sizes =
            outcome.image_bytes.iter().map(|(target, &size)| format!("{target} {}", HumanBytes(size)));
        let sizes = sizes.collect::<Vec<_>>().join("\n");
        [
            outcome.cell.name.clone(),
            seconds(outcome.build_seconds),
            seconds(outcome.test_seconds),
            sizes,
            outcome.summary(),
        ]
    };
    table::render(["Cell", "Build", "Test", "Images", "Result"], outcomes.iter().map(row))
}

/// One test case for each cell. One that was not run counts as skipped.
pub fn junit(outcomes: &[Outcome], elapsed: Duration) -> Result<String> {
    let mut suite = TestSuite::new("matrix");
    for outcome in outcomes {
        let mut status = match outcome.status {
            Status::Passed => TestCaseStatus::success(),
            Status::NotRun => TestCaseStatus::skipped(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        status.set_message(outcome.summary());
        if outcome.status == Status::Failed {
            status.set_description(outcome.excerpt());
        }
        let mut case = TestCase::new(&outcome.cell.name, status);
        case.set_classname("matrix")
            .set_time(Duration::from_secs_f64(outcome.build_seconds + outcome.test_seconds));
        suite.add_test_case(case);
    }
    suite.set_time(elapsed);
    let mut report = Report::new("sycl-offload matrix");
    Ok(report.set_time(elapsed).add_test_suite(suite).to_string()?)
}
