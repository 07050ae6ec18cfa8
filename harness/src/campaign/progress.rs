//! Tells how far a campaign is.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use gclab_report::record::Status;
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Writes a line to standard error. A closed or full log is no reason to lose a campaign.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A bar without a ticker, so that it is drawn only between runs and takes no processor from them.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(steps: usize) -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {left} left  {wide_msg}")?.with_key(
            "left",
            |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = out.write_str(&time_left(state.elapsed(), state.pos(), state.len().unwrap_or(0)));
            },
        );
        Ok(Self(ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)))
    }

    pub fn start(&self, step: String) {
        self.0.set_message(step);
    }

    /// Ends the step that was started. A terminal gets a line for each failure; a log, which has no bar,
    /// gets one for each step.
    pub fn ran(&self, what: &str, status: Status) {
        let Self(bar) = self;
        bar.inc(1);
        let line = format!("{}, {what}: {status}", bar.message());
        if bar.is_hidden() {
            let (done, steps) = (bar.position(), bar.length().unwrap_or(0));
            say(&format!("[{done}/{steps}, {} left] {line}", time_left(bar.elapsed(), done, steps)));
        } else if status != Status::Ok {
            bar.println(line);
        }
    }
}

/// From the mean of all steps so far, since neighbouring ones differ too much for a moving average.
fn time_left(elapsed: Duration, done: u64, steps: u64) -> String {
    if done == 0 {
        return "unknown time".to_owned();
    }
    let seconds = elapsed.as_secs_f64() * steps.saturating_sub(done) as f64 / done as f64;
    humantime::format_duration(Duration::from_secs(seconds.ceil() as u64)).to_string()
}
