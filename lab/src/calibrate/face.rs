//! `calibrate-face`: fits what the similarity of two faces is worth, on the operator's own people.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillyou::{
    config::{self, Config, FaceSettings},
    inference::FaceModel,
    progress,
};
use stillyou_engine::modality::face::FacePrint;
use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::logistic;

const LEAST_PEOPLE: usize = 10;
/// Bounds on the pairs, which would otherwise grow with the square of the faces.
const FACES_PER_PERSON: usize = 20;
const STRANGERS_PER_PERSON: usize = 9;

/// Calibrates the face model that a config file names, and prints the section to add to that file.
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder per person, each with two or more aligned crops as JPEG, best from different days.
    #[arg(value_name = "FOLDER")]
    people: PathBuf,
    /// The server's settings, with a [face] section.
    #[arg(long, env = config::FILE_VARIABLE, value_name = "FILE")]
    config: PathBuf,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (config, _) = Config::load(Some(&arguments.config))?;
    let settings = config.face.context("the config has no [face] section; see docs/configuration.md")?;
    stillyou::local::onnx_runtime::load()?;
    let people = read_people(&arguments.people, &settings, usize::MAX)?;
    ensure!(
        people.len() >= LEAST_PEOPLE,
        "{} needs a folder each for {LEAST_PEOPLE} people",
        arguments.people.display()
    );
    let (owners, strangers) = pairs(&people);
    let rows = |scores: &[f32]| scores.iter().map(|&score| vec![score.into(), 1.0]).collect::<Vec<_>>();
    let weights = logistic::fit(&rows(&owners), &rows(&strangers));
    let (slope, intercept) = (weights[0] as f32, weights[1] as f32);

    let accepted = |scores: &[f32]| {
        100.0 * scores.iter().filter(|&score| slope * score + intercept > 0.0).count() as f32
            / scores.len() as f32
    };
    let (rejected, admitted) = (100.0 - accepted(&owners), accepted(&strangers));
    ensure!(
        slope > 0.0 && rejected + admitted < 50.0,
        "this model hardly tells these people apart; check the crops and the preprocessing in [face]"
    );
    println!("# Fitted on {} people. Of their own pairs {rejected:.1}% count against,", people.len());
    println!("# and of pairs of strangers {admitted:.1}% count in favour.");
    println!(
        "[face.calibration]\nmodel = {:?}\nslope = {slope:.3}\nintercept = {intercept:.3}",
        people[0][0].model
    );
    Ok(())
}

/// The prints of the first `most` people, who have a folder each.
pub fn read_people(folder: &Path, settings: &FaceSettings, most: usize) -> Result<Vec<Vec<FacePrint>>> {
    let mut model = FaceModel::load(settings)?;
    let mut people = Vec::new();
    for person in progress::through("people", entries(folder)?.iter().filter(|path| path.is_dir()).take(most))
    {
        let is_jpeg = |path: &PathBuf| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("jpg") || it.eq_ignore_ascii_case("jpeg"))
        };
        let files = entries(person)?.into_iter().filter(is_jpeg).take(FACES_PER_PERSON);
        let embed =
            |file: PathBuf| model.embed(&decode(&file, settings).context(file.display().to_string())?);
        let prints = files.map(embed).collect::<Result<Vec<_>>>()?;
        ensure!(prints.len() >= 2, "{} needs at least two .jpg files", person.display());
        people.push(prints);
    }
    Ok(people)
}

/// What a folder holds, in order, without hidden files.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listed = listed.with_context(|| format!("cannot read {}", folder.display()))?;
    let shown = listed.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<_> = shown.map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

fn decode(file: &Path, settings: &FaceSettings) -> Result<Vec<u8>> {
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(fs::read(file)?), options);
    decoder.decode_headers().context("is not a JPEG")?;
    let (width, height) = (settings.width_px as usize, settings.height_px as usize);
    ensure!(
        decoder.dimensions() == Some((width, height)),
        "must be an aligned crop of {width} by {height} pixels"
    );
    let rgb = decoder.decode().context("is damaged")?;
    ensure!(rgb.len() == 3 * width * height, "cannot be read as RGB; save it in colour");
    Ok(rgb)
}

/// The similarities within each person, and between each person and the next few.
fn pairs(people: &[Vec<FacePrint>]) -> (Vec<f32>, Vec<f32>) {
    let (mut owners, mut strangers) = (Vec::new(), Vec::new());
    for (place, person) in people.iter().enumerate() {
        let others = people.iter().cycle().skip(place + 1).take(STRANGERS_PER_PERSON).flatten();
        for (index, face) in person.iter().enumerate() {
            owners.extend(person[..index].iter().filter_map(|own| face.similarity(own)));
            strangers.extend(others.clone().filter_map(|other| face.similarity(other)));
        }
    }
    (owners, strangers)
}
