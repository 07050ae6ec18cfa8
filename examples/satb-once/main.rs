//! The `gclab` command with one more marking barrier, and with the flawed first attempt at it.

mod satb_once;

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin().barrier::<satb_once::SatbOnce>().barrier::<satb_once::FirstAttempt>())
}

#[test]
fn it_conforms() {
    gclab::conformance::check_added(gclab::builtin().barrier::<satb_once::SatbOnce>());
}
