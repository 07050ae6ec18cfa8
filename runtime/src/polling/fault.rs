//! The two instructions that poll on x86-64, and the signal handler that completes them when they fault.
//!
//! Each has a fixed register, so that the handler knows it by its first two bytes.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use libc::{REG_RAX, REG_RIP, SIGSEGV, sigaction, siginfo_t, ucontext_t};

/// `movzx eax, byte ptr [rax]`, which has one more byte.
const LOAD: [u8; 2] = [0x0f, 0xb6];
const LOAD_BYTES: i64 = 3;
/// `test dword ptr [rdx], imm32`. The immediate is the distance to jump on a fault.
const TOUCH: [u8; 2] = [0xf7, 0x02];
const TOUCH_BYTES: i64 = 6;

// Constant and without a destructor, so the handler can read it. A thread has one mutator at a time.
thread_local!(static PAGE: Cell<Option<*const u8>> = const { Cell::new(None) });

static PREVIOUS: OnceLock<sigaction> = OnceLock::new();

/// Tells the handler which page the calling thread polls from now on.
pub(super) fn expect_on(page: Option<*const u8>) {
    PAGE.set(page);
}

/// A relaxed load, which gives 1 if it faults.
///
/// # Safety
/// `byte` must be readable, or the page that this thread expects faults on.
#[inline(always)]
pub(super) unsafe fn load(byte: *const u8) -> u32 {
    let value: usize;
    // SAFETY: the caller's promise. The handler changes only the output.
    unsafe {
        asm!("movzx eax, byte ptr [rax]", inout("rax") byte.expose_provenance() => value, options(nostack, readonly, preserves_flags));
    }
    value as u32
}

/// Reads the page, and returns whether that faulted.
///
/// # Safety
/// `page` must be the one that this thread expects faults on.
#[inline(always)]
pub(super) unsafe fn touch(page: *const u8) -> bool {
    // SAFETY: the caller's promise. The handler only takes the jump that the label allows.
    unsafe {
        asm!(
            ".byte {first}, {second}",
            ".long {faulted} - . - 4",
            first = const TOUCH[0],
            second = const TOUCH[1],
            in("rdx") page,
            faulted = label { return true },
            options(nostack, readonly),
        );
    }
    false
}

/// Puts the handler before the process's own, for good.
pub(super) fn install_handler() {
    static INSTALLED: Once = Once::new();
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that its flags say.
    INSTALLED.call_once(|| unsafe {
        let mut action: sigaction = mem::zeroed();
        sigaction(SIGSEGV, ptr::null(), &mut action);
        PREVIOUS.get_or_init(|| action);
        action.sa_sigaction = on_fault as *const () as usize;
        // On the other stack, or a stack overflow could not be passed on.
        action.sa_flags = action.sa_flags & libc::SA_NODEFER | libc::SA_SIGINFO | libc::SA_ONSTACK;
        sigaction(SIGSEGV, &action, ptr::null_mut());
    });
}

/// # Safety
/// Only the kernel may call it, or a later handler that passes on what the kernel gave.
unsafe extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel's arguments are valid. A positive code means a fault, which has an address.
    unsafe {
        let is_fault = (*info).si_code > 0;
        let is_on_page = is_fault && PAGE.get() == Some((*info).si_addr().cast_const().cast());
        if !(is_on_page && complete_poll(&mut *context.cast())) {
            pass_on(signal, info, context);
        }
    }
}

/// Returns false if the instruction is no poll.
///
/// # Safety
/// The context must be that of an instruction that faulted on data.
unsafe fn complete_poll(context: &mut ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let code = ptr::with_exposed_provenance::<u8>(registers[REG_RIP as usize] as usize);
    // SAFETY: the instruction was fetched, so it is readable, and each byte is read only if it has one more.
    let starts_with = |[first, second]: [u8; 2]| unsafe { *code == first && *code.add(1) == second };
    if starts_with(LOAD) {
        registers[REG_RAX as usize] = 1;
        registers[REG_RIP as usize] += LOAD_BYTES;
    } else if starts_with(TOUCH) {
        // SAFETY: as above.
        let distance = unsafe { code.add(TOUCH.len()).cast::<i32>().read_unaligned() };
        registers[REG_RIP as usize] += TOUCH_BYTES + i64::from(distance);
    } else {
        return false;
    }
    true
}

/// Does what the process would have done without this handler.
///
/// # Safety
/// As for [`on_fault`].
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let Some(previous) = PREVIOUS.get() else { return };
    let handler = previous.sa_sigaction;
    // SAFETY: a handler has the signature that its flags say, and these calls are safe in a handler.
    unsafe {
        if handler == libc::SIG_IGN && (*info).si_code <= 0 {
            return;
        }
        let is_fatal = handler == libc::SIG_DFL || handler == libc::SIG_IGN;
        if is_fatal || previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if is_fatal {
            libc::raise(signal);
        } else if previous.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler)(
                signal, info, context,
            );
        } else {
            mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
        }
    }
}
