//! What a result folder records of this program.

use std::fs;
use std::hash::{DefaultHasher, Hasher};

use anyhow::{Context, Result};
use gclab_harness::this_program;
use gclab_report::folder::Build;

/// `sources` is the hash of all this program's sources, where that is known. It serves better than one of
/// the executable, which changes with the bundled studies: editing a study must not orphan its results.
pub fn describe(sources: Option<&str>) -> Result<Build> {
    let fingerprint = match sources {
        Some(hash) => hash.to_owned(),
        None => {
            let mut hasher = DefaultHasher::new();
            hasher.write(&fs::read(this_program()?).context("cannot read this program")?);
            format!("{:016x}", hasher.finish())
        }
    };
    Ok(Build {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        commit: option_env!("GCLAB_COMMIT").map(str::to_owned),
        compiler: env!("GCLAB_COMPILER").to_owned(),
        target: env!("GCLAB_TARGET").to_owned(),
        opt_level: env!("GCLAB_OPT_LEVEL").to_owned(),
        rustflags: env!("GCLAB_RUSTFLAGS").to_owned(),
        fingerprint: Some(fingerprint),
    })
}
