#![no_main]

libfuzzer_sys::fuzz_target!(|bytes| {
    stillyou_fuzz::batch::run(bytes);
});
