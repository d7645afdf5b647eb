//! `export-tensors`: writes the encoders' inputs for train people, for Python to train on.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use stillyou::progress;
use stillyou_engine::{
    modality::{Input, Modality},
    window::{Window, Windower},
};

use crate::recordings::{self, Recording, Split, timeline};

/// Writes MODALITY.npy (one encoder input per window) and MODALITY.csv (whose window it is).
#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of recordings. Only their train people are exported.
    #[arg(required = true, value_name = "SET_FOLDER")]
    sets: Vec<PathBuf>,
    /// The folder to write to.
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
}

/// Whose window it is.
#[derive(Serialize)]
pub struct Label {
    set: String,
    user: String,
    session: u32,
    fold: usize,
    phone: String,
    start_us: i64,
}

/// Inputs that lie end to end, with a label each.
pub struct Tensor<L> {
    inputs: Vec<f32>,
    labels: Vec<L>,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut tensors = Modality::ALL.map(|modality| (modality, Tensor::new()));
    for folder in &arguments.sets {
        let set = recordings::set_name(folder)?;
        let recordings = recordings::read(folder, Split::Train)?;
        ensure!(!recordings.is_empty(), "{} has no train people", folder.display());
        for recording in progress::through("sessions", recordings) {
            let windows = Windower::new(true).extend(&timeline::pack(&recording.events), &recording.phone);
            for (modality, tensor) in &mut tensors {
                tensor.add(&set, &recording, &windows, (*modality, Input::Standard));
            }
        }
    }
    for (modality, tensor) in tensors {
        tensor
            .write(&arguments.out, modality.name(), modality.input_shape())
            .with_context(|| format!("cannot write to {}", arguments.out.display()))?;
        eprintln!("{}: {} windows", modality.name(), tensor.labels.len());
    }
    Ok(())
}

impl Tensor<Label> {
    /// Adds those of a recording's windows that are of one modality, in one of its forms.
    pub fn add(
        &mut self,
        set: &str,
        recording: &Recording,
        windows: &[Window],
        (modality, input): (Modality, Input),
    ) {
        for window in windows.iter().filter(|window| window.modality == modality) {
            let label = Label {
                set: set.to_owned(),
                user: recording.user.clone(),
                session: recording.session,
                fold: recording.fold,
                phone: recording.phone.model.clone(),
                start_us: window.start_us,
            };
            self.push(label, &input.of(window, &recording.phone));
        }
    }
}

impl<L: Serialize> Tensor<L> {
    pub fn new() -> Self {
        Self { inputs: Vec::new(), labels: Vec::new() }
    }

    pub fn push(&mut self, label: L, input: &[f32]) {
        self.labels.push(label);
        self.inputs.extend(input);
    }

    /// Writes NAME.npy and NAME.csv. `shape` is that of one input.
    pub fn write(&self, folder: &Path, name: &str, shape: &[usize]) -> Result<()> {
        fs::create_dir_all(folder)?;
        let path = folder.join(name);
        let mut labels = csv::Writer::from_path(path.with_extension("csv"))?;
        self.labels.iter().try_for_each(|label| labels.serialize(label))?;
        labels.flush()?;

        let mut array = BufWriter::new(File::create(path.with_extension("npy"))?);
        array.write_all(&npy_header(&[&[self.labels.len()], shape].concat()))?;
        self.inputs.iter().try_for_each(|value| array.write_all(&value.to_le_bytes()))?;
        Ok(array.flush()?)
    }
}

/// The 128 bytes that open a NumPy array of little-endian floats, in format 1.0.
fn npy_header(shape: &[usize]) -> Vec<u8> {
    let shape: String = shape.iter().map(|length| format!("{length},")).collect();
    let fields = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}");
    [b"\x93NUMPY\x01\x00", &118_u16.to_le_bytes()[..], format!("{fields:117}\n").as_bytes()].concat()
}
