#![no_main]

libfuzzer_sys::fuzz_target!(|bytes| {
    stillyou_fuzz::profile::run(bytes);
});
