//! Protobuf over gRPC, with small buffers.

use std::marker::PhantomData;

use prost::Message;
use tonic::codec::BufferSettings;
use tonic_prost::{ProstDecoder, ProstEncoder};

/// Buffers grow to fit a message. Tonic's would start at 8 KB each way, for every phone's stream.
const ENCODING_BYTES: usize = 256;
/// Room for a usual batch, since growing would double it.
const DECODING_BYTES: usize = 3072;
const YIELD_BYTES: usize = 32 * 1024;

/// Encodes `T` and decodes `U`.
pub(crate) struct Codec<T, U>(PhantomData<(T, U)>);

impl<T, U> Default for Codec<T, U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Message + 'static, U: Message + Default + 'static> tonic::codec::Codec for Codec<T, U> {
    type Encode = T;
    type Decode = U;
    type Encoder = ProstEncoder<T>;
    type Decoder = ProstDecoder<U>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::new(ENCODING_BYTES, YIELD_BYTES))
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstDecoder::new(BufferSettings::new(DECODING_BYTES, YIELD_BYTES))
    }
}
