//! A heap's polling page: zeros that are readable except while threads are being stopped.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::{MmapMut, MmapRaw};

use super::fault;

pub(crate) struct PollingPage {
    map: MmapRaw,
    is_protected: AtomicBool,
}

impl PollingPage {
    pub(crate) fn new() -> io::Result<Self> {
        fault::install_handler();
        let mut map = MmapMut::map_anon(size_of::<u32>())?;
        // Touched now, so that no poll takes an ordinary page fault.
        map[0] = std::hint::black_box(0);
        Ok(Self { map: map.make_read_only()?.into(), is_protected: false.into() })
    }

    pub(super) fn address(&self) -> *const u8 {
        self.map.as_ptr()
    }

    /// Makes every poll fault.
    pub(crate) fn protect(&self) {
        self.is_protected.store(true, Relaxed);
        self.allow(libc::PROT_NONE);
    }

    pub(crate) fn unprotect(&self) {
        if self.is_protected.swap(false, Relaxed) {
            self.allow(libc::PROT_READ);
        }
    }

    fn allow(&self, access: libc::c_int) {
        // SAFETY: the mapping is this page's own, and only polls read it.
        let failed = unsafe { libc::mprotect(self.map.as_mut_ptr().cast(), self.map.len(), access) } != 0;
        assert!(!failed, "cannot change the polling page: {}", io::Error::last_os_error());
    }
}
