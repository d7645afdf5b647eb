//! Which stored samples shape the profile, so that an impostor cannot grow into it.
//!
//! Firm samples are its core. The others are admitted a run at a time, and never vouch for more of
//! their kind, so a chain of small steps leads nowhere.

use super::{Embedding, Profile, Scorer};
use crate::{bundle::Bundle, modality::Modality};

/// A core with fewer runs than this is too thin to judge by, and takes in weak samples until it has them.
const CORE_RUNS: usize = 2;

/// A session with more of its samples in dispute than one in this many adds none to the core.
const DISPUTED_ONE_IN: usize = 10;

/// The mean log-likelihood ratio at which the core takes a run for the owner's.
const RECOGNISED: f32 = 0.0;

/// The same for another session's disputed samples, which have only been seen once themselves.
const CORROBORATED: f32 = 1.0;

/// How many of the latest sessions with disputed samples are asked.
const WITNESSES: usize = 8;

/// What speaks for a sample being the owner's, from the most to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warrant {
    /// There was no profile yet; or the profile agreed, after a strong authentication.
    #[default]
    Firm,
    /// There was a profile, and only a weak authentication.
    Weak,
    /// A strong authentication, after a challenge or against the profile's opinion. A second session that
    /// looks the same may bear it out.
    Disputed,
}

/// A stored sample, encoded.
pub type Candidate = (Modality, Embedding, Warrant);

type Session = Vec<(Modality, Embedding)>;

/// Takes a device's samples by source session, oldest first, and returns those to build its profile from.
pub fn admit(bundle: &Bundle, mut sessions: Vec<Vec<Candidate>>) -> Vec<Session> {
    for modality in Modality::ALL {
        sessions.iter_mut().for_each(|session| weaken_if_disputed(modality, session));
        fill_core(bundle, modality, &mut sessions);
    }
    let mut admitted: Vec<_> = sessions.iter().map(|session| only(Warrant::Firm, session)).collect();
    if sessions.iter().flatten().all(|(.., warrant)| *warrant == Warrant::Firm) {
        return admitted;
    }
    let core = Profile::build(bundle, &admitted);
    let disputed = sessions.iter().map(|session| only(Warrant::Disputed, session)).enumerate().rev();
    let witnesses: Vec<_> = disputed
        .filter(|(_, samples)| !samples.is_empty())
        .take(WITNESSES)
        .map(|(place, samples)| (place, Profile::build(bundle, &[samples])))
        .collect();

    for (place, (session, admitted)) in sessions.iter().zip(&mut admitted).enumerate() {
        for warrant in [Warrant::Weak, Warrant::Disputed] {
            let others =
                witnesses.iter().filter(|(other, _)| warrant == Warrant::Disputed && *other != place);
            let judges =
                [(&core, RECOGNISED)].into_iter().chain(others.map(|(_, witness)| (witness, CORROBORATED)));
            for run in runs(bundle, &only(warrant, session)) {
                if judges
                    .clone()
                    .any(|(judge, least)| opinion(bundle, judge, &run).is_some_and(|it| it >= least))
                {
                    admitted.extend(run);
                }
            }
        }
    }
    admitted
}

/// The firm samples of a session that drifted are the first steps of that drift, and must not vouch for the rest.
fn weaken_if_disputed(modality: Modality, session: &mut [Candidate]) {
    let own = session.iter_mut().filter(|(kind, ..)| *kind == modality).map(|(.., warrant)| warrant);
    let (disputed, others): (Vec<_>, Vec<_>) = own.partition(|warrant| **warrant == Warrant::Disputed);
    if disputed.len() * DISPUTED_ONE_IN > disputed.len() + others.len() {
        others.into_iter().for_each(|warrant| *warrant = Warrant::Weak);
    }
}

fn fill_core(bundle: &Bundle, modality: Modality, sessions: &mut [Vec<Candidate>]) {
    let mut own: Vec<_> = sessions.iter_mut().flatten().filter(|(kind, ..)| *kind == modality).collect();
    let firm = own.extract_if(.., |(.., warrant)| *warrant == Warrant::Firm).count();
    let weak = own.into_iter().filter(|(.., warrant)| *warrant == Warrant::Weak);
    for (.., warrant) in weak.take((CORE_RUNS * run_length(bundle, modality)).saturating_sub(firm)) {
        *warrant = Warrant::Firm;
    }
}

fn only(wanted: Warrant, session: &[Candidate]) -> Session {
    let chosen = session.iter().filter(|(.., warrant)| *warrant == wanted);
    chosen.map(|(modality, embedding, _)| (*modality, embedding.clone())).collect()
}

fn run_length(bundle: &Bundle, modality: Modality) -> usize {
    bundle.fit(modality).map_or(1, |fit| usize::from(fit.run).max(1))
}

fn runs(bundle: &Bundle, session: &Session) -> Vec<Session> {
    let of = |modality| {
        let own: Session = session.iter().filter(|(kind, _)| *kind == modality).cloned().collect();
        own.chunks(run_length(bundle, modality)).map(Vec::from).collect::<Vec<_>>()
    };
    Modality::ALL.into_iter().flat_map(of).collect()
}

/// The mean log-likelihood ratio of a run, if the profile knows its modality.
fn opinion(bundle: &Bundle, profile: &Profile, run: &Session) -> Option<f32> {
    let ratios = run
        .iter()
        .map(|(modality, embedding)| Scorer::default().ratio(bundle, profile, *modality, embedding));
    Some(ratios.sum::<Option<f32>>()? / run.len() as f32)
}
