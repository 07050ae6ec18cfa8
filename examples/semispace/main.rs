//! The `gclab` command with one more collector.

mod semispace;

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin().collector::<semispace::Semispace>())
}

#[test]
fn it_conforms() {
    gclab::conformance::check_added(gclab::builtin().collector::<semispace::Semispace>());
}
