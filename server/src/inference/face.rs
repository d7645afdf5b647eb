//! The operator's face model: from an aligned crop to a print. The image goes no further than this.

use std::{
    fs,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, ensure};
use stillyou_engine::{
    bundle::Encoder,
    invalid::Invalid,
    modality::{
        Modality,
        face::{Calibration, FacePrint},
    },
};
use stillyou_proto::{limits, v1::Face};

use super::Network;
use crate::{
    batcher::{Batcher, Worker},
    config::FaceSettings,
    crypto::sha256,
    metrics::queue::FACES,
    refusal::Refusal,
};

/// A loaded face model. It computes on the caller's thread.
pub struct FaceModel {
    network: Network,
    settings: FaceSettings,
    hash: String,
}

impl FaceModel {
    /// Loads the model that `[face]` names.
    pub fn load(settings: &FaceSettings) -> Result<Self> {
        let FaceSettings { model, width_px, height_px, mean, deviation, bgr, channels_last, .. } = settings;
        let sides = 1..=limits::FACE_SIDE_PX;
        ensure!(
            sides.contains(width_px) && sides.contains(height_px),
            "face.width_px and face.height_px must be from 1 to {}",
            sides.end()
        );
        ensure!(
            mean.iter().all(|mean| mean.is_finite()) && deviation.iter().all(|it| it.is_normal()),
            "face.mean must be finite, and face.deviation must not be zero"
        );
        let onnx = fs::read(model).with_context(|| format!("cannot read face.model, {}", model.display()))?;
        let recipe = serde_json::to_vec(&(width_px, height_px, mean, deviation, bgr, channels_last))?;
        let hash = format!("sha256:{}", hex::encode(sha256(&[onnx.as_slice(), &recipe].concat())));
        let (width, height) = (*width_px as usize, *height_px as usize);
        let input_shape = if *channels_last { vec![height, width, 3] } else { vec![3, height, width] };
        let network = Network::load(&Encoder { input_shape, ..Encoder::new(Modality::Face, onnx) })
            .context("cannot run face.model; check face.width_px, face.height_px and face.channels_last")?;
        Ok(Self { network, settings: settings.clone(), hash })
    }

    /// Embeds one crop of the configured size: red, green and blue for each pixel, row after row.
    pub fn embed(&mut self, rgb: &[u8]) -> Result<FacePrint> {
        let FaceSettings { mean, deviation, bgr, channels_last, .. } = self.settings;
        let pixels = rgb.as_chunks::<3>().0.iter().map(|&[red, green, blue]| {
            let ordered = if bgr { [blue, green, red] } else { [red, green, blue] };
            ordered
                .into_iter()
                .zip(mean)
                .zip(deviation)
                .map(|((value, mean), by)| (f32::from(value) - mean) / by)
        });
        let input: Vec<_> = if channels_last {
            pixels.flatten().collect()
        } else {
            (0..3)
                .flat_map(|channel| pixels.clone().filter_map(move |mut pixel| pixel.nth(channel)))
                .collect()
        };
        Ok(FacePrint { model: self.hash.clone(), values: self.network.run(&input)?.concat() })
    }
}

/// The model on a queue of its own, so that faces never hold up behaviour.
pub struct Faces {
    /// Without one, faces are enrolled and have no weight.
    pub calibration: Option<Calibration>,
    size_px: (u32, u32),
    queue: Batcher<Vec<u8>, FacePrint>,
}

impl Faces {
    /// Loads the model, and refuses a calibration that was made for another.
    pub fn start(settings: &FaceSettings) -> Result<Self> {
        let model = FaceModel::load(settings)?;
        let fits = |it: &Calibration| {
            it.model == model.hash && it.slope > 0.0 && (it.slope + it.intercept).is_finite()
        };
        ensure!(
            settings.calibration.iter().all(fits),
            "face.calibration is not for this model and preprocessing; run `stillyou-lab calibrate-face` again"
        );
        Ok(Self {
            calibration: settings.calibration.clone(),
            size_px: (settings.width_px, settings.height_px),
            queue: Batcher::spawn(&FACES, [Arc::new(Mutex::new(model))]),
        })
    }

    /// Embeds a validated face.
    pub async fn embed(&self, face: &Face) -> Result<FacePrint, Refusal> {
        let (width, height) = self.size_px;
        if (face.width_px, face.height_px) != self.size_px {
            return Err(
                Invalid::new("face", format!("must be {width} by {height} pixels for this server")).into()
            );
        }
        self.queue.submit(face.rgb.clone()).await
    }
}

/// One image at a time, since many face models fix their batch at one.
impl Worker<Vec<u8>, FacePrint> for Arc<Mutex<FaceModel>> {
    async fn work(&mut self, images: Vec<Vec<u8>>) -> Result<Vec<FacePrint>, Refusal> {
        let model = self.clone();
        let prints = tokio::task::spawn_blocking(move || {
            let mut model = model.lock().unwrap_or_else(PoisonError::into_inner);
            images.iter().map(|rgb| model.embed(rgb)).collect::<Result<Vec<_>>>()
        });
        Ok(prints.await.context("the face model crashed")?.context("the face model failed")?)
    }
}
