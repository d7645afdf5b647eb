//! Compiles the protos without `protoc`, and keeps their descriptors for reflection.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=stillyou");
    let files = ["admin", "session", "telemetry", "verdict"].map(|f| format!("stillyou/v1/{f}.proto"));
    let descriptors = protox::compile(files, ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), prost::Message::encode_to_vec(&descriptors))?;
    let mut messages = tonic_prost_build::Config::new();
    messages.enable_type_names().skip_debug([".stillyou.v1.Face"]);
    tonic_prost_build::configure()
        .codec_path("crate::codec::Codec")
        .compile_fds_with_config(descriptors, messages)?;
    Ok(())
}
