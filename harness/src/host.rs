//! The machine that this process runs on.

use std::num::NonZero;
use std::{fs, thread};

use gclab_report::folder::Host;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// Describes this machine. Cores and memory are what its container allows.
pub fn describe() -> Host {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).expect("sysinfo supports Linux");
    Host {
        name: name(),
        system: System::long_os_version().ok(),
        kernel: System::kernel_version().ok(),
        processor: system.cpus().first().map(|cpu| cpu.brand().to_owned()),
        cores: thread::available_parallelism().map_or(1, NonZero::get),
        memory_bytes: system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory),
    }
}

pub(crate) fn name() -> Option<String> {
    System::host_name().ok()
}

/// The most memory that this process has had resident, where Linux tells. `getrusage` would not do: its
/// peak starts from the parent's.
pub(crate) fn peak_rss_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.strip_suffix("kB")?.trim().parse::<u64>().ok()? * 1024)
}
