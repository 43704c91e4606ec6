//! The allocator of the server and the worker.

/// Masking and framing allocate for every message, and the system's allocator is a third slower at it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By itself mimalloc hands freed memory back only while it is busy, so an idle server would keep an expired snapshot's.
pub(crate) fn give_back_memory() {
    #[allow(unsafe_code, reason = "a C function that takes no pointer, and that any thread may call at any time")]
    unsafe {
        libmimalloc_sys::mi_collect(true);
    }
}
