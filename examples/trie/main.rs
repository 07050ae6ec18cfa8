//! The `gclab` command with one more workload.

mod trie;

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin().workload::<trie::Trie>())
}

#[test]
fn it_conforms() {
    gclab::conformance::check_added(gclab::builtin().workload::<trie::Trie>());
}
