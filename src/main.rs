//! The `gclab` command.

fn main() -> std::process::ExitCode {
    gclab::cli::main_of_gclab(&gclab::builtin())
}
