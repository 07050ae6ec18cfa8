//! On other processors `poll: page` is refused, and a poll reads the flag through `Memory`.

pub(super) fn expect_on(_: Option<*const u8>) {}

pub(super) unsafe fn load(_: *const u8) -> u32 {
    unreachable!("there is no polling page")
}

pub(super) unsafe fn touch(_: *const u8) -> bool {
    unreachable!("there is no polling page")
}

pub(super) fn install_handler() {}
