//! The `gclab` command.

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin())
}
