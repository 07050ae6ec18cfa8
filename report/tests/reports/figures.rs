//! What figures show, and how users' text and failures reach every file.

use gclab_report::presentation::Presentation;
use gclab_report::record::{Scalar, Settings, Status};
use gclab_report::trace::EventKind;
use serde_json::{Value, json};

use crate::made_up::{MS, Results, Run, runs, settings};

/// A run that gives every kind of figure something to draw.
fn eventful() -> Run {
    let run = Run::taking(200.0).pausing("young", MS, 4 * MS).with(
        "copy",
        2 * MS,
        EventKind::Phase { duration_ns: MS },
    );
    run.with("heap_used", MS, EventKind::Level { bytes: 1 << 20 }).with(
        "allocation",
        9 * MS,
        EventKind::Stall { duration_ns: MS },
    )
}

/// Two barriers at two card sizes and a collector without either, each in two heaps.
fn sweep() -> Vec<Settings> {
    let mut all = Vec::new();
    for multiple in [2.0, 3.0] {
        let base = |label: &str| Settings {
            heap_multiple: Some(multiple),
            ..settings(label, &format!("work heap={multiple}x"))
        };
        for (barrier, (size, shown)) in ["card", "card-conditional"]
            .into_iter()
            .flat_map(|it| [(it, (128, "128B")), (it, (1024, "1KiB"))])
        {
            all.push(Settings {
                barriers: [("remembering".to_owned(), barrier.to_owned())].into(),
                collector_options: [("card_size".to_owned(), Scalar::Number(size))].into(),
                ..base(&format!("serial {barrier} card_size={shown}"))
            });
        }
        all.push(base("mark-compact"));
    }
    all
}

#[test]
fn failures_and_fallbacks_are_in_every_table_and_figure() {
    let troubled = vec![eventful().counting("promotion_failures", 1), Run::failed(Status::Crashed)];
    let results =
        Results::new([(settings("a", "work"), vec![eventful()]), (settings("b", "work"), troubled)]);
    results.report();
    let figures = results.files("figures", ".svg");
    assert_eq!((figures.len(), results.files("figures", ".pdf").len()), (10, 10));
    let figures = figures.iter().map(|name| (name.clone(), results.prose(name.trim_end_matches(".svg"))));
    let tables = results
        .files("tables", "")
        .into_iter()
        .map(|name| (name.clone(), results.read(&format!("tables/{name}"))));
    for (name, text) in figures.chain(tables) {
        assert!(
            text.contains("1 crashed") && text.replace('\\', "").contains("promotion_failures 1 per run"),
            "{name}: {text}"
        );
        assert!(!text.contains("latency"), "{name} is of a closed loop");
    }
}

#[test]
fn a_sweep_shows_where_runs_failed() {
    let runs = |index| match index {
        0 => vec![Run::failed(Status::OutOfMemory)],
        1 => vec![Run::taking(5.0).counting("promotion_failures", 1)],
        _ => runs(&[4.0]),
    };
    let results = Results::new(sweep().into_iter().zip((0..).map(runs)));
    results.report();
    assert!(
        results
            .prose("01-work.overhead")
            .contains("serial card card_size=128B: × no value † (1 out-of-memory) at 2x")
    );
    assert!(results.texts("01-work.overhead").contains(&"‡".to_owned()));
}

#[test]
fn settings_move_between_axis_series_and_panels() {
    let results = Results::new(sweep().into_iter().map(|settings| (settings, vec![eventful()])));
    let has = |figure: Value, expected: &[&str]| {
        results.present(json!({"figures": figure}));
        let texts = results.texts("figure-1");
        for expected in expected {
            assert!(
                texts.iter().any(|text| text.split(':').next() == Some(expected)),
                "no {expected} in {texts:?}"
            );
        }
    };
    has(
        json!({"kind": "latency", "series": "collector", "panels": "heap"}),
        &["work heap=2x", "work heap=3x", "mark-compact"],
    );
    has(
        json!({"kind": "line", "x": "heap", "y": "pause_total", "series": "collector"}),
        &["work", "2x", "3x", "pause total (ms)"],
    );
    has(
        json!({"kind": "line", "x": "card_size", "y": "phases.copy.max", "only": {"heap": "3x"}}),
        &["128B", "1KiB", "serial card", "serial card-conditional", "mark-compact", "copy phase max (ms)"],
    );
    has(
        json!({"kind": "line", "x": "remembering", "y": "wall", "series": "heap", "panels": "card_size", "only": "serial"}),
        &["work card_size=128B", "card", "card-conditional", "serial heap=2x"],
    );
    has(
        json!({"kind": "bar", "y": "pause_total / pause_count", "series": "heap", "panels": "collector", "only": "mark-compact"}),
        &["work mark-compact", "heap=3x", "4.00 ms"],
    );
    has(
        json!({"kind": "bar", "y": "counters.tyop"}),
        &["Means of the runs, with 95% intervals. No run has `tyop`"],
    );
}

#[test]
fn a_presentation_that_cannot_work_is_refused_with_its_cause() {
    let refusal = |keys: Value| match serde_json::from_value::<Presentation>(keys) {
        Ok(presentation) => {
            presentation.check(&sweep()).map_or_else(|problem| problem.to_string(), |()| "none".to_owned())
        }
        Err(error) => error.to_string(),
    };
    let cases = [
        (
            json!({"baseline": {"collector": "Serial", "card-size": "1k", "heap": "3x"}, "logs": "yes"}),
            "none",
        ),
        (
            json!({"baseline": "cms"}),
            "no configuration has `collector: cms` (there are: serial, mark-compact)",
        ),
        (json!({"baseline": {"card_size": 512}}), "(there are: 128B, 1KiB)"),
        (json!({"baseline": {"collector": "mark-compact", "remembering": "card"}}), "together"),
        (json!({"baseline": {"heap": ["2x", "3x"]}}), "a single value"),
        (json!({"figures": {"kind": "pie"}}), "unknown variant `pie`"),
        (json!({"figures": {"kind": "line", "y": "wall"}}), "figure 1: a `line` needs `x`"),
        (
            json!({"figures": {"kind": "line", "x": "hep", "y": "wall"}}),
            "no configuration has a setting `hep`",
        ),
        (json!({"figures": {"kind": "bar", "y": "wal"}}), "unknown metric `wal`"),
        (
            json!({"figures": {"kind": "bar", "y": "phases.mark.median"}}),
            "must end in count, total, mean or max",
        ),
        (json!({"figures": {"kind": "pause", "y": "wall"}}), "only a `line` or `bar`"),
        (json!({"figures": {"kind": "pause", "series": "heap", "panels": "heap"}}), "only one of"),
        (
            json!({"figures": [{"kind": "pause", "name": "a b"}, {"kind": "stall", "name": "A/B"}]}),
            "figure 2: an earlier",
        ),
    ];
    for (keys, expected) in cases {
        let found = refusal(keys);
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_label_stays_text() {
    const LABEL: &str = r#"=../<b>&"$x_1$",\y"#;
    let results = Results::new([(settings(LABEL, "../w"), vec![eventful()])]);
    assert!(results.report().contains(LABEL));
    let markup = r"=../&lt;b&gt;&amp;&quot;$x_1$&quot;,\y";
    assert!(results.prose("01-w.service-time").contains(markup));
    assert!(results.read("report.html").contains(markup) && !results.read("report.html").contains("<b>"));
    assert!(
        results
            .read("tables/summary.tex")
            .contains(r"\&\texttt{\char34}{\char36}x\_1{\char36}\texttt{\char34},\texttt{\char92}y")
    );
    assert_eq!(results.column("summary", "collector"), [format!("'{LABEL}")]);
    assert_eq!(results.files("histograms", ".pause.hlog"), ["001-w-b-x_1-y.pause.hlog"]);
}

#[test]
fn a_report_removes_its_own_stale_files_and_no_others() {
    let results = Results::new([(settings("a", "work"), vec![eventful()])]);
    results.present(json!({"figures": {"kind": "pause", "name": "old"}, "logs": true}));
    results.write("figures/mine.pdf", "");
    results.write("report.files", &(results.read("report.files") + "runs.jsonl\nfigures/../manifest.json\n"));
    results.present(json!({"figures": {"kind": "pause", "name": "new"}}));
    assert_eq!(results.files("figures", ".pdf")[10..], ["mine.pdf", "new.pdf"]);
    assert_eq!(results.files("logs", ""), [""; 0]);
    assert!(results.report().contains("1/1"));
}
