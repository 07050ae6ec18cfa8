//! What experiment files mean, and how mistakes in them are reported.

mod fake;

use std::collections::BTreeSet;

use fake::{FakeLab, experiment, parse};
use gclab_harness::catalog;
use gclab_harness::lab::Lab;
use gclab_report::record::{Rider, Scalar, Settings};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

const MINIMAL: &str = "collectors: serial\nworkloads: trees\n";

fn with(line: &str) -> Settings {
    parse(&format!("{MINIMAL}{line}")).unwrap().remove(0)
}

fn labels(text: &str) -> Vec<String> {
    parse(text).unwrap().iter().map(|it| format!("{} | {}", it.label, it.workload_label)).collect()
}

#[track_caller]
fn refused(text: &str, line: usize, phrase: &str) {
    let mistake = parse(text).unwrap_err();
    assert!(mistake.line == line && mistake.message.contains(phrase), "{text}\n{mistake}");
}

#[test]
fn defaults_are_filled_in() {
    let it = with("");
    assert_eq!((it.heap_bytes, it.threads, it.gc_threads, it.seed, it.invocations), (256 << 20, 2, 4, 1, 3));
    assert_eq!((it.references.as_str(), it.barriers["remembering"].as_str()), ("narrow", "card"));
    assert_eq!(it.collector_options["card_size"], Scalar::Number(512));
    assert_eq!(it.workload_options["ops"], Scalar::Number(1000));
}

#[test]
fn a_setting_multiplies_only_the_variants_that_have_it() {
    let text =
        "collectors: {name: serial, remembering: [card, slot], card_size: [128, 512]}\nworkloads: trees";
    let expected =
        ["serial card card_size=128B | trees", "serial card card_size=512B | trees", "serial slot | trees"];
    assert_eq!(labels(text), expected);
}

#[test]
fn a_role_multiplies_only_the_variants_that_need_it() {
    let text = "collectors: {name: mark-sweep, label: ms, concurrent: [no, yes], marking: [satb, steele]}\n\
                workloads: trees";
    let expected = [
        "ms concurrent=false | trees",
        "ms concurrent=true satb | trees",
        "ms concurrent=true steele | trees",
    ];
    assert_eq!(labels(text), expected);
}

#[test]
fn a_repeated_configuration_runs_once_unless_it_has_its_own_label() {
    let text =
        "collectors: [serial, Serial, {name: serial, label: again}]\nworkloads: trees\nheap: [1g, 1024m]";
    assert_eq!(labels(text), ["serial | trees", "again | trees"]);
}

#[test]
fn entries_that_share_a_label_divide_the_workloads() {
    let text = "collectors:
- {name: serial, label: tuned, young: 0.1, workloads: [Trees, Big]}
- mark-sweep
- {name: serial, label: tuned, young: 0.5, workloads: big}
workloads: [trees, {name: cache, label: big}, {name: cache, label: Big, ops: 7}]";
    let expected = ["trees", "big", "Big"].map(|it| [format!("tuned | {it}"), format!("mark-sweep | {it}")]);
    assert_eq!(labels(text), expected.concat());
    let young = parse(text).unwrap().into_iter().filter_map(|mut it| it.collector_options.remove("young"));
    assert_eq!(young.collect::<Vec<_>>(), [0.1, 0.5, 0.1].map(Scalar::Fraction));
    let swept = labels(&text.replace("0.5", "[0.4, 0.5]"));
    assert_eq!(swept[2..4], ["tuned young=0.4 | big", "tuned young=0.5 | big"]);

    refused(&text.replace("Trees", "tres"), 2, "did you mean `trees`");
    refused(&text.replace("[Trees, Big]", "[]"), 2, "empty list");
    refused(&text.replace("Trees, ", ""), 2, "no entry `tuned` has `trees`");
    refused(&text.replace("label: tuned, ", ""), 2, "needs a `label`");
    refused(&text.replace("workloads: big", "workloads: [big, trees]"), 4, "already runs `trees`, on line 2");
    refused(&text.replace(", workloads: big", ""), 4, "so this one must too");
    refused(&text.replace("young: 0.5", "heap: 1g").replace("ops: 7", "heap: 2g"), 5, "give it in one place");
}

#[test]
fn a_heap_tells_tables_apart_unless_a_collector_gives_it() {
    assert_eq!(
        labels(&format!("{MINIMAL}heap: [1g, 2g]")),
        ["serial | trees heap=1GiB", "serial | trees heap=2GiB"]
    );
    let text = "collectors: {name: serial, heap: [1g, 2g]}\nworkloads: trees";
    assert_eq!(labels(text), ["serial heap=1GiB | trees", "serial heap=2GiB | trees"]);
}

#[test]
fn entries_override_the_top_of_the_file() {
    let text = "collectors: [{name: serial, references: wide}, mark-compact]\n\
                workloads: [{name: trees, threads: 8, rate: 7}, cache]\nthreads: 1\nrate: 5\nremembering: slot";
    let all = parse(text).unwrap();
    let seen: Vec<_> =
        all.iter().map(|it| (it.references.as_str(), it.threads, it.rate().unwrap())).collect();
    assert_eq!(seen, [("wide", 8, 7), ("narrow", 8, 7), ("wide", 1, 5), ("narrow", 1, 5)]);
    assert_eq!((all[0].barriers["remembering"].as_str(), all[1].barriers.len()), ("slot", 0));
}

#[test]
fn a_rider_is_swept_with_its_own_settings_and_always_shows_in_the_label() {
    let text = "collectors: {name: mark-compact, measure: [none, satb, card], active: [no, yes], card_size: 128}\n\
                workloads: trees";
    let rows = ["", " +satb active=false", " +satb active=true", " +card active=false", " +card active=true"];
    assert_eq!(labels(text), rows.map(|row| format!("mark-compact{row} | trees")));
    let all = parse(text).unwrap();
    assert_eq!((&all[0].rider, all[0].collector_options.len()), (&None, 0));
    assert_eq!(all[3].rider, Some(Rider { barrier: "card".to_owned(), active: false }));
    assert_eq!(all[3].collector_options, [("card_size".to_owned(), Scalar::Number(128))].into());
    assert!(all[3].barriers.is_empty());
    let text = "collectors: {name: mark-compact, label: mc, measure: [none, satb]}\nworkloads: trees";
    assert_eq!(labels(text), ["mc | trees", "mc +satb | trees"]);
}

#[test]
fn references_are_wide_only_where_they_must_be() {
    assert_eq!([with("heap: 8g").references, with("heap: 9g").references], ["narrow", "wide"]);
    refused(&format!("{MINIMAL}heap: 9g\nreferences: narrow"), 3, "reach 8 GiB");
}

#[test]
fn a_profile_is_added_where_it_is_asked_for() {
    let text = "collectors: [serial, mark-compact]\nworkloads: {name: trees, ops: [1, 2]}\nprofile: true";
    assert_eq!(experiment(text).unwrap().runs.profiled, [1, 2, 3, 4].into());
    let text = "collectors: [serial, {name: mark-compact, profile: true}]\nworkloads: [trees, cache]";
    assert_eq!(experiment(text).unwrap().runs.profiled, [2, 4].into());
}

#[test]
fn entries_that_differ_only_in_their_minimum_are_told_apart() {
    let text = "collectors: [mark-sweep, {name: mark-sweep, min_heap_collector: {name: serial, young: 0.1}}]
workloads: trees
heap: 3x";
    let expected =
        ["0.25", "0.1"].map(|young| format!("mark-sweep min_heap_collector=serial young={young} | trees"));
    assert_eq!(labels(text), expected);
    assert_eq!(experiment(text).unwrap().runs.search_of, [(1, 0), (2, 1)].into());
}

#[test]
fn a_minimum_heap_is_sought_once_for_each_work() {
    let text = "collectors: [serial, mark-sweep]\nworkloads: [trees, cache]\nheap: [1.5x, 3X]\nrate: [7%, 900]\n\
                min_heap_collector: mark-compact";
    assert_eq!(labels(text)[1], "serial | trees rate=7% heap=3x");
    let runs = experiment(text).unwrap().runs;
    let second = &runs.configurations[1];
    assert_eq!((second.heap_multiple, second.load_fraction), (Some(3.0), Some(0.07)));
    let searches =
        runs.heap_searches.iter().map(|it| (it.collector.as_str(), it.workload.as_str(), it.rate()));
    assert_eq!(
        searches.collect::<Vec<_>>(),
        [("mark-compact", "trees", None), ("mark-compact", "cache", None)]
    );
}

#[test]
fn the_keys_of_the_report_are_read_and_checked_on_their_lines() {
    let text = format!("{MINIMAL}Baseline: Serial\nlogs: yes\nfigures:\n  - {{kind: Latency}}\n");
    let presentation = experiment(&text).unwrap().presentation;
    assert!(presentation.logs && !presentation.timelines && presentation.figures.len() == 1);
    refused(&format!("{text}  - {{kind: line, x: haep, y: wall}}"), 7, "figure 2");
    refused(&format!("{text}  - {{kind: latency, colour: red}}"), 7, "colour");
}

#[test]
fn values_may_be_written_as_people_write_them() {
    for heap in ["512m", "512M", "512 MB", "512mib", "0.5GiB", "'524288k'", "536_870_912"] {
        assert_eq!(with(&format!("heap: {heap}")).heap_bytes, 512 << 20, "{heap}");
    }
    for ops in ["1000000", "1_000_000", "1e6", "1E+6", "0.1e7", "1000000.0", "0xf4240"] {
        assert_eq!(with(&format!("ops: {ops}")).workload_options["ops"], Scalar::Number(1_000_000), "{ops}");
    }
    for young in ["0.007", "0.7%", "0.7 %"] {
        assert_eq!(with(&format!("young: {young}")).collector_options["young"], Scalar::Fraction(0.007));
    }
    for timeout in ["90", "90s", "1min 30s", "1.5min", "1M30S"] {
        assert_eq!(with(&format!("timeout: {timeout}")).timeout_ns, 90_000_000_000, "{timeout}");
    }
    assert_eq!(with("seed: 18446744073709551615").seed, u64::MAX);
}

#[test]
fn files_may_be_saved_as_people_save_them() {
    let plain =
        parse("collectors: mark-compact\nworkloads: [{name: trees, ops: 5}, {name: cache, ops: 5}]").unwrap();
    for text in [
        "\u{feff}Collectors: MARK_COMPACT\r\nworkloads:\r\n  - Trees\r\n  - Cache\r\nOps: 5\r\n",
        "---\ncollectors: mark-compact\nworkloads: [&w {name: trees, ops: 5}, {name: cache, <<: *w}]\n---\n",
        "x-w: &w {ops: 5}\ncollectors: mark-compact\nworkloads: {<<: [*w, {ops: 6}], name: [trees, cache]}",
        r#"{"collectors": ["mark-compact"], "workloads": [{"name": "trees"}, "cache"], "ops": 5}"#,
    ] {
        assert_eq!(parse(text).unwrap(), plain, "{text}");
    }
}

#[test]
fn a_bad_setting_is_refused_on_its_line() {
    for (line, phrase) in [
        ("haep: 1g", "did you mean `heap`"),
        ("remembering: crad", "did you mean `card`"),
        ("remembering: regional", "it needs regions"),
        ("references: wid", "did you mean `wide`"),
        ("Workloads: cache", "duplicate key `workloads`, first given on line 2"),
        ("threads: two", "a whole number from 1 to 1024"),
        ("threads: 0", "from 1 to 1024"),
        ("threads: 1.5", "whole number"),
        ("threads: {a: 1}", "not a mapping"),
        ("threads: []", "empty list"),
        ("threads:", "no value"),
        ("ops: [1,000]", "1_000_000"),
        ("ops: 100.000", "whole number"),
        ("seed: -1", "whole number"),
        ("seed: 1e19", "whole number"),
        ("invocations: [1, 2]", "not a list"),
        ("heap: 256", "give a unit"),
        ("heap: [1 2g]", "must be a size"),
        ("heap: 17g", "this machine's memory"),
        ("card_size: 100", "power of two"),
        ("young: nan", "fraction"),
        ("timeout: 0", "a time"),
        ("rate: 1", "`timeout` is 600s"),
        ("concurrent: true", "collector mark-sweep"),
        ("label: x", "belongs in the entry"),
        ("name: \"a\\nb\"", "one line"),
        ("heap: 0x", "from 0.1x to 1000x"),
        ("heap: nanx", "from 0.1x to 1000x"),
        ("rate: 0%", "from 0.1% to 1000%"),
        ("rate: 0.5", "as in 50%"),
        ("min_heap_collector: seriall", "did you mean `serial`"),
        ("min_heap_collector: {name: serial, young: [0.1, 0.2]}", "cannot be swept"),
        ("min_heap_collector: {name: serial, yuong: 0.1}", "did you mean `young`"),
        ("min_heap_collector:", "`min_heap_collector` has no value"),
        ("measure: stab", "did you mean `satb`"),
        ("active: true", "goes with `measure`"),
        ("profile: [true, false]", "not a list"),
        ("baseline: {collector: mark-compact}", "no configuration has"),
        ("figures: [{kind: pie}]", "figure 1"),
        ("logs: maybe", "`logs`"),
        ("heap: a: b", "invalid YAML"),
        ("x-loop: &a [*a]", "alias"),
    ] {
        refused(&format!("{MINIMAL}{line}\n"), 3, phrase);
    }
}

#[test]
fn a_bad_entry_is_refused_on_its_line() {
    for (entry, phrase) in [
        ("seriall", "did you mean `serial`"),
        ("{nmae: serial}", "did you mean `name`"),
        ("serial: {young: 0.5}", "{name: serial, ...}"),
        ("{name: serial, cardsize: 128}", "did you mean `card_size`"),
        ("{name: serial, remembering: slot, card_size: 128}", "barrier card"),
        ("{name: serial, remembering: satb}", "unknown remembering barrier"),
        ("{name: serial, ops: 5}", "workload trees, cache"),
        ("{name: mark-compact, remembering: card}", "needs no remembering barrier"),
        ("{name: mark-sweep, marking: satb}", "only with `concurrent: true`"),
    ] {
        refused(&format!("workloads: trees\ncollectors:\n  - serial\n  - {entry}\n"), 4, phrase);
    }
    refused("collectors: {name: serial, heap: 1g}\nworkloads: {name: trees, heap: 2g}", 2, "in one place");
    refused("workloads: trees\ncollector: serial", 2, "did you mean `collectors`");
    refused(&format!("{MINIMAL}heap:\u{a0}1g\nseed: 1"), 4, "line 3 has a no-break space");
    refused("# nothing\n", 1, "expected a mapping");
    refused(&format!("{MINIMAL}---\n{MINIMAL}"), 4, "second YAML document");
}

#[test]
fn limits_refuse_before_the_work_explodes() {
    let level = |n: usize| format!("x-{n}: &a{n} [{}], ", format!("*a{}, ", n - 1).repeat(10));
    refused(&format!("{{x-0: &a0 x, {}}}", (1..30).map(level).collect::<String>()), 1, "aliases expanded");
    refused(&"- ".repeat(100), 1, "nested deeper");
    let many = format!("{:?}", (1..=200).collect::<Vec<_>>());
    refused(&format!("{MINIMAL}seed: {many}\nthreads: {many}\ninvocations: 10"), 5, "limit of 100000 runs");
}

#[test]
fn the_catalog_finds_what_combines() {
    let modes = |index: usize| -> Vec<_> {
        let flatten = |mode: catalog::Mode| {
            let names: Vec<String> = mode.accepted.into_iter().flat_map(|set| set.into_values()).collect();
            format!("{:?}: {}", mode.condition, names.join(" "))
        };
        catalog::modes(&FakeLab, &FakeLab.collectors()[index]).into_iter().map(flatten).collect()
    };
    assert_eq!(modes(0), ["None: card slot"]);
    assert_eq!(modes(2), ["None: ", "Some(\"concurrent: true\"): satb steele"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sweeps_multiply_into_distinct_labels(
        cards in subsequence(vec![64, 128, 512], 1..=3),
        heaps in subsequence(vec!["1g", "2g", "3g"], 1..=3),
        rates in subsequence(vec![0, 10, 20], 1..=3),
        place in 0..3_usize,
    ) {
        let [in_collector, in_workload, on_top] =
            [0, 1, 2].map(|here| if here == place { format!("heap: {heaps:?}") } else { String::new() });
        let all = labels(&format!(
            "collectors: {{name: serial, remembering: [slot, card], card_size: {cards:?}, {in_collector}}}\n\
             workloads: {{name: [trees, cache], rate: {rates:?}, {in_workload}}}\n{on_top}"
        ));
        prop_assert_eq!(all.len(), (1 + cards.len()) * heaps.len() * 2 * rates.len());
        prop_assert_eq!(all.iter().collect::<BTreeSet<_>>().len(), all.len());
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_on_one_of_its_lines(
        edits in prop::collection::vec((0..100_usize, select(":,[]{}&*-<'\"\n\t é0".chars().collect::<Vec<_>>())), 1..4),
    ) {
        let intact = "collectors:\n  - &s {name: serial, young: [0.1, 20%]}\n  - {<<: *s, label: b}\nworkloads: trees\nheap: 1g\n";
        let mut letters: Vec<char> = intact.chars().collect();
        edits.into_iter().for_each(|(index, letter)| letters[index] = letter);
        let text = String::from_iter(letters);
        match parse(&text) {
            Ok(configurations) => prop_assert!(!configurations.is_empty()),
            Err(mistake) => prop_assert!((1..=text.lines().count() + 1).contains(&mistake.line), "{mistake}"),
        }
    }
}
