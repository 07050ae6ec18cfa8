//! The `gclab` command with one more remembering barrier.

mod field_logging;

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin().barrier::<field_logging::FieldLogging>())
}

#[test]
fn it_conforms() {
    gclab::conformance::check_added(gclab::builtin().barrier::<field_logging::FieldLogging>());
}
