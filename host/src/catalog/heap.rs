//! Giving freed memory back to the system. The allocator would keep it for a second while the host
//! is busy, and for good once it is idle.

#![expect(unsafe_code, reason = "the allocator has no safe binding for this")]

use std::ffi::c_long;

use libmimalloc_sys::{mi_collect, mi_option_get, mi_option_set, mi_option_t};

use crate::sandbox::{Budget, trim_idle_slots};

const WORTH_RETURNING: u64 = 16 << 20;
/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY: mi_option_t = 15;

pub(super) struct Heap {
    usual_delay: c_long,
    was_changing: bool,
}

impl Heap {
    pub fn new() -> Self {
        // SAFETY: it takes no pointer, and only reads a number.
        Self { usual_delay: unsafe { mi_option_get(PURGE_DELAY) }, was_changing: false }
    }

    /// Memory that is freed and kept makes the next large call quicker, but `total_memory` does not
    /// count it. So none is kept while calls hold much, or after they have.
    pub fn tidy(&mut self, budget: &Budget) {
        trim_idle_slots();
        let is_busy = budget.is_busy();
        // With no delay, the allocator would not look for what it had kept until then.
        set_purge_delay(self.usual_delay);
        let is_changing = budget.has_fallen_by(WORTH_RETURNING) || is_busy;
        // Once more afterwards, since a burst's end may be too small to count as a fall.
        if std::mem::replace(&mut self.was_changing, is_changing) || is_changing {
            return_freed_memory();
        }
        if is_busy {
            set_purge_delay(0);
        }
    }
}

fn set_purge_delay(milliseconds: c_long) {
    // SAFETY: it takes no pointer, and stores one word. Any value is right for any reader.
    unsafe { mi_option_set(PURGE_DELAY, milliseconds) };
}

pub(super) fn return_freed_memory() {
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    unsafe { mi_collect(true) };
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_option_is_the_one_that_defaults_to_a_second() {
        assert_eq!(super::Heap::new().usual_delay, 1000);
    }
}
