//! `gclab verify`.

use std::fmt::Write;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use clap::value_parser;
use gclab_report::text::{counted, slug};
use gclab_verify::scenario::{BUNDLED, FIELD_NAMES, Scenario};
use gclab_verify::{
    Bounds, Check, Counterexample, Progress, Report, Subjects, SuiteReport, Tier, Verdict, Weakening,
};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{Error, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Barriers, collectors, protocols or controls; without any, all checks
    names: Vec<String>,
    /// Larger sets, which take several times as long
    #[arg(long)]
    deep: bool,
    /// Drop each fence and relax each ordering in turn, and say which are needed
    #[arg(long)]
    weaken: bool,
    /// Print one line of JSON per check
    #[arg(long)]
    json: bool,
    /// Name the checks, without running any
    #[arg(long)]
    list: bool,
    /// Check this one scenario: a YAML file, or the bundled `triangle`
    #[arg(long, value_name = "FILE", requires = "names", conflicts_with_all = ["objects", "fields", "operations", "deep"])]
    scenario: Option<PathBuf>,
    /// Draw each counterexample into DIR/NAME.svg
    #[arg(long, value_name = "DIR")]
    svg: Option<PathBuf>,
    /// Save each counterexample as DIR/NAME.yaml, for --scenario
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// The most objects in a generated heap
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=6))]
    objects: Option<u8>,
    /// Fields per object
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=FIELD_NAMES.len() as i64))]
    fields: Option<u8>,
    /// The most operations of each mutator, as in `4` or `3+2`
    #[arg(long, value_name = "N[+N]", value_delimiter = '+', value_parser = value_parser!(u8).range(0..=8))]
    operations: Option<Vec<u8>>,
    /// How often loom may preempt a thread
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(0..=100))]
    preemptions: Option<u8>,
    /// Sample a larger set down to about this many scenarios
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    max_scenarios: Option<u32>,
    /// Give up on a scenario after this many executions, which makes the check inconclusive
    #[arg(long, value_name = "N")]
    max_executions: Option<u64>,
}

const CLAIM: &str = "\
O:F:N is up to O objects of F fields, and up to N operations per mutator. `safe` holds under x86-TSO within
those bounds, and says that loom found no fault under weaker ordering. It is no proof for larger programs, C11 or ARM.
";

pub fn verify(arguments: &Arguments, subjects: &Subjects) -> Result<ExitCode, Error> {
    let bounds = arguments.bounds().map_err(Error::BadInput)?;
    let checks = arguments.select(subjects.checks(&bounds)).map_err(Error::BadInput)?;
    if arguments.list {
        let line = |check: &Check| format!("{:32} {:8} {}\n", check.name, check.expected, check.summary);
        return print(&checks.iter().map(line).collect::<String>()).map(|()| ExitCode::SUCCESS);
    }
    let mut failed = Vec::new();
    for check in &checks {
        let bar = Bar::new(&check.name);
        let report = check.run(&bar);
        let weakenings: Vec<_> = (arguments.weaken && report.verdict == Verdict::Safe)
            .then(|| check.weaken(&report, &bar))
            .into_iter()
            .flatten()
            .collect();
        bar.0.finish_and_clear();
        let wanted = if arguments.names.is_empty() { check.expected } else { Verdict::Safe };
        failed.extend((report.verdict != wanted).then_some(check.name.as_str()));
        print(&if arguments.json {
            json_line(check, &report, &weakenings)
        } else {
            text(check, &report, wanted, &weakenings)
        })?;
        report
            .counterexample
            .iter()
            .try_for_each(|found| arguments.keep(check, found))
            .map_err(Error::Failed)?;
    }
    if !arguments.json {
        let outcome = if failed.is_empty() {
            "Every verdict is as it should be.".into()
        } else {
            format!("Failed: {}", failed.join(", "))
        };
        print(&format!("{CLAIM}{outcome}\n"))?;
    }
    Ok(if failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    fn bounds(&self) -> anyhow::Result<Bounds> {
        if self.operations.as_ref().is_some_and(|operations| operations.len() > 3) {
            bail!("--operations: at most 3 mutators can be checked");
        }
        let tier = match (self.deep, self.weaken) {
            (false, true) => Tier::Weakening,
            (true, false) => Tier::Deep,
            _ => Tier::Default,
        };
        Ok(Bounds {
            tier,
            objects: self.objects.map(usize::from),
            fields: self.fields.map(usize::from),
            operations: self
                .operations
                .as_ref()
                .map(|counts| counts.iter().copied().map(usize::from).collect()),
            preemptions: self.preemptions,
            max_scenarios: self.max_scenarios.map(|most| most as usize),
            max_executions: self.max_executions,
            scenario: self
                .scenario
                .as_deref()
                .map(|path| read_scenario(path).context(path.display().to_string()))
                .transpose()?,
        })
    }

    fn select(&self, all: Vec<Check>) -> anyhow::Result<Vec<Check>> {
        let find = |name: &String| {
            all.iter().find(|check| check.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
                let distance = |check: &&Check| strsim::damerau_levenshtein(&check.name, &name.to_lowercase());
                let nearest = all.iter().min_by_key(distance).map_or("", |check| &check.name);
                anyhow!("there is no check `{name}`; the nearest is `{nearest}`, and `gclab verify --list` names all")
            })
        };
        if self.names.is_empty() { Ok(all) } else { self.names.iter().map(find).collect() }
    }

    fn keep(&self, check: &Check, counterexample: &Counterexample) -> anyhow::Result<()> {
        let scenario = counterexample
            .scenario
            .as_ref()
            .map(|scenario| format!("# {}\n{scenario}", counterexample.fault.replace('\n', " ")));
        for (folder, extension, contents) in
            [(&self.svg, "svg", counterexample.svg(&check.name)), (&self.save, "yaml", scenario)]
        {
            let (Some(folder), Some(contents)) = (folder, contents) else { continue };
            let path = unused_path(folder, &slug(&check.name), extension, &contents);
            std::fs::create_dir_all(folder)
                .and_then(|()| std::fs::write(&path, contents))
                .context(path.display().to_string())?;
            eprintln!("wrote {}", path.display());
        }
        Ok(())
    }
}

/// A name under which nothing different would be overwritten.
fn unused_path(folder: &Path, stem: &str, extension: &str, contents: &str) -> PathBuf {
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut paths =
        [stem.to_owned()].into_iter().chain(numbered).map(|stem| folder.join(format!("{stem}.{extension}")));
    let is_free =
        |path: &PathBuf| !path.exists() || std::fs::read(path).is_ok_and(|old| old == contents.as_bytes());
    paths.find(is_free).unwrap_or_default()
}

fn read_scenario(path: &Path) -> anyhow::Result<Scenario> {
    let mut text = String::new();
    match BUNDLED.iter().find(|(name, _)| path == Path::new(name) && !path.is_file()) {
        Some((_, bundled)) => text += bundled,
        None => {
            std::fs::File::open(path)?.take(Scenario::MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
        }
    }
    if text.len() as u64 > Scenario::MAX_FILE_BYTES {
        bail!("a scenario has at most {} KiB", Scenario::MAX_FILE_BYTES >> 10);
    }
    Scenario::parse(&text).map_err(|error| anyhow!(error))
}

struct Bar(ProgressBar);

impl Bar {
    fn new(check: &str) -> Self {
        let style = ProgressStyle::with_template(
            "{prefix} [{bar:24}] {pos}/{len}, {eta} left in this set  {wide_msg}",
        );
        Self(
            ProgressBar::new(0)
                .with_style(style.expect("the template is valid"))
                .with_prefix(check.to_owned()),
        )
    }
}

impl Progress for Bar {
    fn begin(&self, suite: &str, scenarios: usize) {
        self.0.reset();
        self.0.set_length(scenarios as u64);
        self.0.set_message(suite.to_owned());
    }

    fn advance(&self) {
        self.0.inc(1);
    }
}

fn totals(report: &Report) -> (u64, u64, f64) {
    let add = |(scenarios, executions, seconds), suite: &SuiteReport| {
        (
            scenarios + suite.scenarios as u64,
            executions + suite.executions,
            seconds + suite.elapsed.as_secs_f64(),
        )
    };
    report.suites.iter().fold((0, 0, 0.0), add)
}

fn text(check: &Check, report: &Report, wanted: Verdict, weakenings: &[Weakening]) -> String {
    let (scenarios, executions, seconds) = totals(report);
    let extent = format!("{}, {}", counted(scenarios, "scenario"), counted(executions, "execution"));
    let mut text = format!("{}: {} ({extent}, {seconds:.1} s)\n", check.name, report.verdict);
    let mut line = |line: String| writeln!(text, "  {line}").expect("a string has room");
    report.dropped.inspect(|fence| line(format!("The model weakened the {fence}.")));
    report.doubts.iter().for_each(|doubt| line(format!("! {doubt}")));
    match &report.counterexample {
        Some(found) if wanted == Verdict::Refuted => line(format!("As it should be. {}", found.fault)),
        Some(found) => line(found.to_string()),
        None => report.suites.iter().for_each(|suite| line(suite_line(suite))),
    }
    for Weakening { site, counterexample, incomplete } in weakenings {
        line(match (counterexample, incomplete) {
            (Some(found), _) => format!(
                "NEEDED: {site}\n{}",
                found.to_string().lines().map(|line| format!("      {line}\n")).collect::<String>()
            ),
            (None, Some(reason)) => format!("undecided, since {reason}: {site}"),
            (None, None) => format!("no counterexample within these bounds: {site}"),
        });
    }
    text + "\n"
}

fn suite_line(suite: &SuiteReport) -> String {
    let extent = suite.sampled_from.map_or("all".into(), |total| format!("sampled from {}", total));
    let (scenarios, executions) =
        (counted(suite.scenarios as u64, "scenario"), counted(suite.executions, "execution"));
    format!("{}: {}\n      {scenarios} ({extent}), {executions}", suite.engine, suite.description)
}

fn json_line(check: &Check, report: &Report, weakenings: &[Weakening]) -> String {
    let (scenarios, executions, seconds) = totals(report);
    let suite = |suite: &SuiteReport| {
        let SuiteReport { engine, description, scenarios, sampled_from, executions, elapsed, .. } = suite;
        json!({"engine": engine, "bounds": description, "scenarios": scenarios, "sampled_from": sampled_from,
               "executions": executions, "seconds": elapsed.as_secs_f64()})
    };
    let weakening = |Weakening { site, counterexample, incomplete }: &Weakening| {
        json!({"file": site.location.file(), "line": site.location.line(), "access": format!("{:?} {:?}", site.order, site.kind),
               "counterexample": counterexample.as_ref().map(ToString::to_string), "incomplete": incomplete})
    };
    let line = json!({
        "name": check.name, "expected": check.expected.to_string(), "verdict": report.verdict.to_string(),
        "scenarios": scenarios, "executions": executions, "seconds": seconds, "doubts": report.doubts,
        "sets": report.suites.iter().map(suite).collect::<Vec<_>>(),
        "counterexample": report.counterexample.as_ref().map(ToString::to_string),
        "weakened": weakenings.iter().map(weakening).collect::<Vec<_>>(),
    });
    format!("{line}\n")
}
