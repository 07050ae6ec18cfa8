//! The `gclab` command with one more barrier and one more workload.

mod satb_changes;
mod shuffle;

fn main() -> std::process::ExitCode {
    gclab::cli::main(&gclab::builtin().barrier::<satb_changes::SatbChanges>().workload::<shuffle::Shuffle>())
}
