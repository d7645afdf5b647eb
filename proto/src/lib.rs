//! The gRPC API of StillYou, and the few rules of the wire format that protobuf cannot express.

mod codec;
mod face;
pub mod limits;
pub mod rows;
pub mod signing;

/// Messages, clients and servers of package `stillyou.v1`.
#[allow(missing_docs, clippy::all)]
pub mod v1 {
    tonic::include_proto!("stillyou.v1");
}

/// The encoded `FileDescriptorSet` of the API, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
