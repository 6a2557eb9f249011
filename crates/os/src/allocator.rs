//! The memory allocator: the system's, except with musl, where all threads would queue for one lock.

#[cfg(not(target_env = "musl"))]
pub use std::alloc::System as Allocator;

#[cfg(target_env = "musl")]
pub use mimalloc::MiMalloc as Allocator;

/// Call it before anything allocates.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    tune_glibc();
    #[cfg(target_env = "musl")]
    tune_mimalloc();
}

/// Left alone, glibc grows a thread's heap by a system call for each page, which is a tenth of a plan's time. It
/// also reserves 64 MiB for each of many heaps, which costs nothing unless address space is limited.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn tune_glibc() {
    use libc::{M_ARENA_MAX, M_TOP_PAD, mallopt};
    // SAFETY: it sets one parameter of the allocator, under the allocator's lock, and no memory is passed.
    unsafe { mallopt(M_TOP_PAD, 16 << 20) };
    if is_address_space_limited() {
        // SAFETY: as above.
        unsafe { mallopt(M_ARENA_MAX, 2) };
    }
}

/// Left alone, mimalloc reserves a gigabyte at a time and never returns it, which under a limit leaves no room for
/// stacks.
#[cfg(target_env = "musl")]
fn tune_mimalloc() {
    use mimalloc::sys::{mi_option_arena_max_object_size, mi_option_arena_reserve};
    const STEP_KIB: std::ffi::c_long = 64 << 10;
    if is_address_space_limited() {
        mimalloc::option_set(mi_option_arena_reserve, STEP_KIB);
        mimalloc::option_set(mi_option_arena_max_object_size, STEP_KIB);
    }
}

#[cfg(all(target_os = "linux", any(target_env = "gnu", target_env = "musl")))]
fn is_address_space_limited() -> bool {
    rlimit::Resource::AS.get().is_ok_and(|(soft, _)| soft != rlimit::INFINITY)
}
