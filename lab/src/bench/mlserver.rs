//! The peer for telemetry: MLServer over gRPC, with batching on, running the same models and nothing else.

use std::{fs, net::SocketAddr, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use prost::Message;
use serde_json::json;
use stillyou_engine::{bundle::Encoder, modality::Modality};
use tonic::{Request, client::Grpc, codegen::http::uri::PathAndQuery, transport::Channel};
use tonic_prost::ProstCodec;

use super::{
    floor::Reference,
    meter::Cost,
    pace::at_rate,
    process::{Process, command, free_addresses},
};

/// Enough to fill its groups, and well within what its one Python thread can serve.
const BATCHES_PER_SECOND: u32 = 500;

/// The fields that we use of the Open Inference Protocol's `ModelInferRequest`.
#[derive(Clone, Message)]
struct Infer {
    #[prost(string, tag = "1")]
    model_name: String,
    #[prost(message, repeated, tag = "5")]
    inputs: Vec<Tensor>,
    #[prost(bytes, repeated, tag = "7")]
    raw_input_contents: Vec<Vec<u8>>,
}

#[derive(Clone, Message)]
struct Tensor {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    datatype: String,
    #[prost(int64, repeated, tag = "3")]
    shape: Vec<i64>,
}

#[derive(Clone, Message)]
struct Inferred {
    #[prost(message, repeated, tag = "5")]
    outputs: Vec<Tensor>,
}

/// What it costs to encode the windows of one reference batch.
pub(super) async fn measure(program: &Path, reference: &Reference, seconds: u32) -> Result<Cost> {
    let (folder, [grpc, http]) = (tempfile::tempdir()?, free_addresses()?);
    let port = |address: &str| address.parse::<SocketAddr>().map(|address| address.port());
    // Its cheapest settings: no worker processes, metrics or access log.
    let settings = json!({
        "host": "127.0.0.1", "grpc_port": port(&grpc)?, "http_port": port(&http)?,
        "debug": false, "parallel_workers": 0, "metrics_endpoint": null,
    });
    fs::write(folder.path().join("settings.json"), settings.to_string())?;
    for (modality, encoder) in &reference.encoders {
        let model = folder.path().join(modality.name());
        let settings = json!({
            "name": modality.name(), "implementation": "runtime.Onnx", "max_batch_size": 32, "max_batch_time": 0.04,
        });
        fs::create_dir(&model)?;
        fs::write(model.join("model-settings.json"), settings.to_string())?;
        fs::write(model.join("runtime.py"), include_str!("mlserver_runtime.py"))?;
        fs::write(folder.path().join(Encoder::file_name(*modality)), &encoder.onnx)?;
    }
    let mut start = command(program, &["start", "."], folder.path())?;
    start.env("ORT_DISABLE_TELEMETRY", "1").stderr(std::process::Stdio::null());
    let process = Process::start(start, &grpc).await?;

    let channel = Channel::from_shared(format!("http://{grpc}"))?.connect().await?;
    let batch = |number: usize| {
        let windows = &reference.windows[number % reference.windows.len()];
        let calls: Vec<_> = windows
            .iter()
            .map(|(modality, input)| infer(channel.clone(), request(*modality, input)))
            .collect();
        async { try_join_all(calls).await.map(drop) }
    };
    // It listens before it has loaded the models.
    tokio::time::sleep(Duration::from_secs(3)).await;
    at_rate(BATCHES_PER_SECOND, 1, batch).await.served().context("MLServer does not serve the models")?;
    process.meter.measure(async { Ok(at_rate(BATCHES_PER_SECOND, seconds, batch).await) }).await
}

fn request(modality: Modality, input: &[f32]) -> Infer {
    let shape = [&1].into_iter().chain(modality.input_shape()).map(|length| *length as i64).collect();
    Infer {
        model_name: modality.name().to_owned(),
        inputs: vec![Tensor { name: "input".to_owned(), datatype: "FP32".to_owned(), shape }],
        raw_input_contents: vec![input.iter().flat_map(|value| value.to_le_bytes()).collect()],
    }
}

async fn infer(channel: Channel, request: Infer) -> Result<()> {
    let (mut grpc, path) = (Grpc::new(channel), "/inference.GRPCInferenceService/ModelInfer");
    grpc.ready().await?;
    let codec = ProstCodec::<Infer, Inferred>::default();
    let answer =
        grpc.unary(Request::new(request), PathAndQuery::from_static(path), codec).await?.into_inner();
    let rows = answer.outputs.first().and_then(|output| output.shape.first());
    ensure!(rows == Some(&1), "MLServer gave no embedding");
    Ok(())
}
