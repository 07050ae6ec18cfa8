//! A folder as release 0.1.0 wrote it must open whole, for ever. Never regenerate `folder-0.1.0`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::made_up::Results;

#[test]
fn a_released_folder_opens_whole() {
    let (source, results) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/folder-0.1.0"), Results::empty());
    let mut files = Vec::new();
    for subfolder in ["", "invocations"] {
        fs::create_dir_all(results.folder.path().join(subfolder)).unwrap();
        for path in fs::read_dir(source.join(subfolder))
            .unwrap()
            .map(|it| it.unwrap().path())
            .filter(|it| it.is_file())
        {
            let (name, text) = (
                path.strip_prefix(&source).unwrap().display().to_string(),
                fs::read_to_string(&path).unwrap(),
            );
            results.write(&name, &text);
            files.push((name, text));
        }
    }
    assert!(gclab_report::write(&results.folder).unwrap().succeeded);

    for (name, text) in files {
        match name.strip_suffix(".hgrm") {
            // As that release derived it.
            Some(_) => assert_eq!(results.read(&format!("histograms/{name}")), text, "{name}"),
            None => assert_eq!(results.read(&name), text, "{name} changed"),
        }
    }
    assert_eq!(results.column("summary", "collector"), ["mark-compact", "CMS & co"].repeat(4));
    assert_eq!(
        results.column("summary", "failures"),
        ["2 out-of-memory", "2 out-of-memory", "", ""].repeat(2)
    );
    let records: Vec<Value> =
        results.read("runs.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (column, field) in
        [("wall_time_ms", "wall_ns"), ("cpu_time_ms", "cpu_ns"), ("pause_total_ms", "pause_total_ns")]
    {
        let mean = |configuration: u64| {
            let own = records.iter().filter(|record| record["configuration"] == configuration);
            own.map(|record| record[field].as_f64())
                .sum::<Option<f64>>()
                .map_or(String::new(), |sum| format!("{:.3}", sum / 2e6))
        };
        assert_eq!(results.numbers("summary", column), [1, 3, 2, 4, 5, 7, 6, 8].map(mean));
    }
    assert!(results.prose("02-cache-rate-0-heap-12MiB.service-time").contains("CMS &amp; co (n = 120000)"));
    assert!(results.prose("04-cache-rate-400000-heap-12MiB.phases").contains("compact copy mark"));
}
