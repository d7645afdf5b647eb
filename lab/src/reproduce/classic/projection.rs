//! Writes an encoder that only picks features and scales them, as ONNX.

use prost::Message;

/// ONNX's number for 32-bit floats.
const FLOAT: i32 = 1;

/// One output of the encoder: an input, less its centre, divided by its deviation.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub place: usize,
    pub centre: f32,
    pub deviation: f32,
}

impl Column {
    pub fn of(self, row: &[f32]) -> f32 {
        (row[self.place] - self.centre) / self.deviation
    }
}

/// A model that takes rows of `width` values to these columns.
pub fn onnx(width: usize, columns: &[Column]) -> Vec<u8> {
    let weights = (0..width).flat_map(|place| {
        columns.iter().map(move |column| f32::from(column.place == place) / column.deviation)
    });
    let shifts = columns.iter().map(|column| -column.centre / column.deviation);
    let tensor = |name: &str, rows: usize, float_data| Tensor {
        dims: vec![rows as i64, columns.len() as i64],
        data_type: FLOAT,
        float_data,
        name: name.into(),
    };
    let floats = |name: &str| Value { name: name.into(), kind: Kind { tensor: Elements { kind: FLOAT } } };
    let input = ["input", "weights", "shifts"].map(String::from).into();
    let graph = Graph {
        node: Node { input, output: "embedding".into(), op_type: "Gemm".into() },
        name: "projection".into(),
        initializer: vec![tensor("weights", width, weights.collect()), tensor("shifts", 1, shifts.collect())],
        input: floats("input"),
        output: floats("embedding"),
    };
    Model { ir_version: 8, graph, opset_import: Operators { version: 17 } }.encode_to_vec()
}

// What follows is the part of onnx.proto that such a model needs.

#[derive(Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, required, tag = "7")]
    graph: Graph,
    #[prost(message, required, tag = "8")]
    opset_import: Operators,
}

#[derive(Message)]
struct Operators {
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
struct Graph {
    #[prost(message, required, tag = "1")]
    node: Node,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<Tensor>,
    #[prost(message, required, tag = "11")]
    input: Value,
    #[prost(message, required, tag = "12")]
    output: Value,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    input: Vec<String>,
    #[prost(string, tag = "2")]
    output: String,
    #[prost(string, tag = "4")]
    op_type: String,
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    float_data: Vec<f32>,
    #[prost(string, tag = "8")]
    name: String,
}

#[derive(Message)]
struct Value {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Kind,
}

#[derive(Message)]
struct Kind {
    #[prost(message, required, tag = "1")]
    tensor: Elements,
}

#[derive(Message)]
struct Elements {
    #[prost(int32, tag = "1")]
    kind: i32,
}

#[cfg(test)]
mod tests {
    use stillyou::inference::Network;
    use stillyou_engine::{bundle::Encoder, modality::Input};

    use super::*;

    #[test]
    fn onnx_runtime_picks_and_scales_as_the_columns_say() {
        stillyou::local::onnx_runtime::load().unwrap();
        let columns = [
            Column { place: 2, centre: 1.0, deviation: 2.0 },
            Column { place: 0, centre: 0.0, deviation: 0.5 },
        ];
        let encoder = Encoder { onnx: onnx(3, &columns), input: Input::Standard, input_shape: vec![3] };
        let rows = Network::load(&encoder).unwrap().run(&[1.0, 2.0, 3.0, 4.0, 5.0, 7.0]).unwrap();
        assert_eq!(rows, [[1.0, 2.0], [3.0, 8.0]]);
    }
}
