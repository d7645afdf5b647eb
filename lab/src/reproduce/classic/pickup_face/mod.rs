//! `pickup-face`: one-class models of the pick-up and the face, fused, under four attacks.

mod robustness;
mod rows;
pub(super) mod served;
mod verifier;

use anyhow::{Result, ensure};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use stillyou::config::FaceSettings;
use stillyou_engine::{modality::face::FacePrint, scoring::UserModel};

use self::verifier::{Settings, Verifier, View};
use super::hold_and_tap::{self, Halves, KEY_FEATURES};
use crate::{
    attack::forgery::{self, Rows},
    calibrate::{face, logistic},
    reproduce::{Job, Row},
};

/// The paper does not say how much it held out.
const ENROLLED_TENTHS: usize = 7;
/// How many probes of each other person are tried against a user.
const STRANGERS_PROBES: usize = 5;
const QUICK_PEOPLE: usize = 4;

/// The features of a pick-up, and those of a face.
type Probe<'a> = (&'a [f32], &'a [f32]);

/// One person's motion, with another's face.
#[derive(Clone)]
struct Chimera {
    pickups: Halves,
    faces: Halves,
}

impl Chimera {
    /// There are fewer faces than pick-ups, so each serves several.
    fn pairs<'a>(pickups: &'a Rows, faces: &'a Rows) -> impl Iterator<Item = Probe<'a>> {
        pickups.iter().zip(faces.iter().cycle()).map(|(pickup, face)| (&pickup[..], &face[..]))
    }

    fn enrolment(&self) -> impl Iterator<Item = Probe<'_>> {
        Self::pairs(&self.pickups.enrolment, &self.faces.enrolment)
    }

    fn probes(&self) -> impl Iterator<Item = Probe<'_>> {
        Self::pairs(&self.pickups.later, &self.faces.later)
    }

    /// Divides the rows that `pool` picks at random.
    fn held_out(&self, pool: fn(&Halves) -> Rows, random: &mut StdRng) -> Self {
        let [pickups, faces] = [&self.pickups, &self.faces].map(|halves| {
            let mut enrolment = pool(halves);
            enrolment.shuffle(random);
            Halves { later: enrolment.split_off(enrolment.len() * ENROLLED_TENTHS / 10), enrolment }
        });
        Self { pickups, faces }
    }
}

/// Some probes of everyone but `owner`, each with its holder.
fn strangers(people: &[Chimera], owner: usize) -> impl Iterator<Item = (usize, Probe<'_>)> {
    people.iter().enumerate().filter(move |(holder, _)| *holder != owner).flat_map(|(holder, person)| {
        let stride = person.pickups.later.len().div_ceil(STRANGERS_PROBES).max(1);
        let probes = person.pickups.later.iter().step_by(stride).zip(person.faces.later.iter().cycle());
        probes.map(move |(pickup, face)| (holder, (&pickup[..], &face[..])))
    })
}

pub(in crate::reproduce) fn run(job: &Job) -> Result<Vec<Row>> {
    job.python.require(&["torch"])?;
    let (people, random) = (read(job)?, &mut StdRng::seed_from_u64(job.seed));
    let whole = |it: &Halves| [&it.enrolment[..], &it.later].concat();
    let shuffled: Vec<_> = people.iter().map(|person| person.held_out(whole, random)).collect();
    let validation: Vec<_> =
        shuffled.iter().map(|it| it.held_out(|it| it.enrolment.clone(), random)).collect();
    let (train, dev) = people.split_at(people.len() / 2);

    eprintln!("training the GANs");
    let crowds = [&shuffled[..], dev].map(|people| {
        let parts: [fn(&Chimera) -> &Halves; 2] = [|it| &it.pickups, |it| &it.faces];
        parts.map(|part| people.iter().map(|person| &part(person).enrolment[..]).collect::<Vec<_>>())
    });
    let generated = forgery::generated(crowds.as_flattened(), &job.python)?;
    let search = |name, people| {
        let settings = View::ALL.into_iter().map(|view| view.search(people)).collect::<Result<Vec<_>>>();
        settings.inspect(|found| {
            eprintln!("{name}: for the pick-up, the face and both, the search chose {found:?}")
        })
    };
    let published =
        robustness::measure(&shuffled, &search("as published", &validation[..])?, &generated[..2], job.seed)?;
    let settings = search("our protocol", train)?;
    let ours = robustness::measure(dev, &settings, &generated[2..], job.seed)?;

    let Settings { neighbours, metric, .. } = settings[0];
    served::draft(UserModel::OutlierFactor { neighbours, metric }, line(train, settings[0])?)?
        .write(&job.bundle)?;
    Ok(rows::rows(&published, &ours))
}

/// Pairs the two sets' people in order. Each enrols on the first half of their rows.
fn read(job: &Job) -> Result<Vec<Chimera>> {
    let (folder, motion) = (job.data("faces")?, hold_and_tap::read(job)?);
    let model = job.data("faces/embedder.onnx")?;
    let (mean, deviation) = ([127.5; 3], [128.0; 3]);
    let settings = FaceSettings {
        model,
        width_px: 112,
        height_px: 112,
        mean,
        deviation,
        bgr: false,
        channels_last: false,
        calibration: None,
    };
    stillyou::local::onnx_runtime::load()?;
    let faces = face::read_people(&folder, &settings, if job.quick { QUICK_PEOPLE } else { usize::MAX })?;
    let pair = |(Halves { enrolment, later }, faces): (Halves, Vec<_>)| {
        let moved = |rows: Rows| rows.into_iter().map(|row| row[KEY_FEATURES..].to_vec()).collect();
        let pickups = Halves { enrolment: moved(enrolment), later: moved(later) };
        let mut enrolment: Rows = faces.into_iter().map(|face: FacePrint| face.values).collect();
        Chimera { pickups, faces: Halves { later: enrolment.split_off(enrolment.len() / 2), enrolment } }
    };
    let people: Vec<_> = motion.into_iter().zip(faces).map(pair).collect();
    ensure!(
        people.len() >= QUICK_PEOPLE,
        "this method needs the motion and the faces of {QUICK_PEOPLE} people"
    );
    Ok(people)
}

/// The intercept and slope that take the engine's score of a pick-up to a log-likelihood ratio.
fn line(people: &[Chimera], settings: Settings) -> Result<[f32; 2]> {
    let (mut owners, mut others) = (Vec::new(), Vec::new());
    for (owner, person) in people.iter().enumerate() {
        let verifier = Verifier::new(View::Pickup, person, settings)?;
        let cues = |probe| vec![1.0, -f64::from(verifier.factor(probe)).ln()];
        owners.extend(person.probes().map(cues));
        others.extend(strangers(people, owner).map(|(_, probe)| cues(probe)));
    }
    let weights = logistic::fit(&owners, &others);
    Ok([weights[0] as f32, weights[1] as f32])
}
