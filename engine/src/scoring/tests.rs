use std::sync::LazyLock;

use proptest::prelude::*;

use super::{Basis, Embedding, Evidence, Lesson, Profile, Scorer, scorer::REJECTS_BELOW};
use crate::{
    bundle::{
        Bundle, Whitening,
        tests::{WIDTH, bundle},
    },
    modality::Modality::{self, Gait, Swipe},
};

static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| bundle(|_| {}));

/// Styles that have nothing in common.
const OWNER: usize = 0;
const OTHER_HAND: usize = 1;
const THIEF: usize = 2;

/// A window in a style. Two of one style have a similarity of about 0.7.
fn window(style: usize, number: usize, context: u8, width: usize) -> Embedding {
    let mut values = vec![0.0; width];
    values[style] = 1.0;
    values[8 + number % (width - 8)] = 0.65;
    Embedding::new(context, &values)
}

fn swipes(style: usize, count: usize) -> Vec<(Modality, Embedding)> {
    (0..count).map(|number| (Swipe, window(style, number, 0, WIDTH))).collect()
}

#[derive(Clone, Default)]
struct Visit {
    profile: Profile,
    scorer: Scorer,
}

impl Visit {
    fn enrolled(sessions: &[Vec<(Modality, Embedding)>]) -> Self {
        Self { profile: Profile::build(&BUNDLE, sessions), scorer: Scorer::default() }
    }

    fn seeded(mut self, style: usize) -> Self {
        self.play(style, 10, Lesson::Seed);
        self
    }

    fn play(&mut self, style: usize, count: usize, lesson: Lesson) -> Vec<Evidence> {
        let step = |(modality, window)| {
            let evidence = self.scorer.weigh(&BUNDLE, &self.profile, modality, &window);
            self.scorer.learn(&BUNDLE, modality, &window, lesson);
            evidence
        };
        swipes(style, count).into_iter().filter_map(step).collect()
    }

    /// What one more swipe would say.
    fn probe(&self, style: usize) -> Option<Evidence> {
        self.scorer.clone().weigh(&BUNDLE, &self.profile, Swipe, &window(style, 100, 0, WIDTH))
    }

    fn log_odds(&self, style: usize) -> f32 {
        self.probe(style).unwrap().log_odds
    }
}

#[test]
fn a_first_session_is_guarded_by_its_own_reference() {
    let visit = Visit::default().seeded(OWNER);
    assert!(visit.log_odds(OWNER) > 0.0 && visit.log_odds(THIEF) < 0.0);
    assert_eq!(visit.probe(THIEF).unwrap().profile, 0.0);
}

#[test]
fn only_an_authentication_starts_a_reference() {
    let mut visit = Visit::default();
    visit.play(THIEF, 50, Lesson::Trusted);
    visit.play(OWNER, 50, Lesson::Doubted);
    assert_eq!(visit.probe(OWNER), None);
    visit.scorer.vouch();
    assert!(visit.log_odds(OWNER) > 0.0 && visit.log_odds(THIEF) < 0.0);
}

#[test]
fn a_small_reference_says_less() {
    let mut small = Visit::default();
    small.play(OWNER, 1, Lesson::Seed);
    assert!(small.log_odds(THIEF) > Visit::default().seeded(OWNER).log_odds(THIEF) / 2.0);
}

#[test]
fn a_young_reference_doubts_less_and_supports_as_much() {
    let (young, mut mature) = (Visit::default().seeded(OWNER), Visit::default());
    mature.play(OWNER, 100, Lesson::Seed);
    assert!(young.log_odds(THIEF) > mature.log_odds(THIEF) / 2.0 && young.log_odds(THIEF) < 0.0);
    assert!(young.log_odds(OWNER) > 0.75 * mature.log_odds(OWNER));
}

#[test]
fn a_thief_is_not_learned_while_trust_is_still_falling() {
    let mut visit = Visit::default().seeded(OWNER);
    visit.play(THIEF, 12, Lesson::Trusted);
    visit.play(THIEF, 200, Lesson::Doubted);
    assert!(visit.log_odds(THIEF) < 0.0);
}

#[test]
fn a_stretch_that_stays_trusted_is_learned() {
    let mut visit = Visit::default().seeded(OWNER);
    visit.play(OTHER_HAND, 30, Lesson::Trusted);
    assert!(visit.log_odds(OTHER_HAND) > 0.0);
}

#[test]
fn a_passed_challenge_adds_a_style_and_keeps_the_old_one() {
    let mut visit = Visit::default().seeded(OWNER);
    visit.play(OTHER_HAND, 12, Lesson::Doubted);
    assert!(visit.log_odds(OTHER_HAND) < 0.0);
    visit.scorer.vouch();
    assert!(visit.log_odds(OTHER_HAND) > 0.0 && visit.log_odds(OWNER) > 0.0 && visit.log_odds(THIEF) < 0.0);
}

#[test]
fn a_new_direction_is_held_against_nobody() {
    let Visit { profile, mut scorer } = Visit::enrolled(&[swipes(OWNER, 50)]).seeded(OWNER);
    let sideways = scorer.weigh(&BUNDLE, &profile, Swipe, &window(OTHER_HAND, 0, 1, WIDTH));
    assert_eq!(sideways.unwrap().log_odds, 0.0);
}

#[test]
fn the_profile_alone_speaks_for_the_owner_and_never_for_a_stranger() {
    let mut visit = Visit::enrolled(&[swipes(OWNER, 50)]);
    assert!(visit.log_odds(OWNER) > 0.0);
    assert!(visit.play(THIEF, 50, Lesson::Doubted).iter().all(|evidence| evidence.log_odds <= 0.0));
    assert!(visit.log_odds(OWNER) <= 0.0, "one lucky window is not enough");
}

#[test]
fn evidence_against_the_profile_levels_off() {
    let evidence = Visit::enrolled(&[swipes(OWNER, 50)]).play(THIEF, 600, Lesson::Doubted);
    let late = &evidence[120..];
    assert!(late.iter().all(|evidence| (-6.0..-5.0).contains(&evidence.profile)));
    assert!(late.iter().map(|evidence| evidence.log_odds).sum::<f32>() > -0.5);
}

#[test]
fn the_profile_notices_a_change_late_in_a_long_session() {
    let mut visit = Visit::enrolled(&[swipes(OWNER, 50)]).seeded(OWNER);
    visit.play(OWNER, 2_000, Lesson::Trusted);
    assert!(visit.play(THIEF, 32, Lesson::Doubted).last().unwrap().profile < -4.0);
}

#[test]
fn the_session_reference_never_vouches_for_someone_whom_the_profile_rejects() {
    let evidence = Visit::enrolled(&[swipes(OWNER, 50)]).seeded(THIEF).play(THIEF, 100, Lesson::Trusted);
    assert!(
        evidence[10..].iter().all(|evidence| evidence.profile < REJECTS_BELOW && evidence.log_odds <= 0.0)
    );
}

#[test]
fn an_odd_day_is_forgiven_after_one_step_up() {
    let mut visit = Visit::enrolled(&[swipes(OWNER, 50)]).seeded(OTHER_HAND);
    assert!(visit.play(OTHER_HAND, 12, Lesson::Doubted).last().unwrap().profile < -4.0);
    visit.scorer.vouch();
    let later = visit.play(OTHER_HAND, 500, Lesson::Trusted);
    assert!(later.iter().all(|evidence| (-1.0..=0.0).contains(&evidence.profile) && evidence.log_odds > 0.0));
}

#[test]
fn a_long_session_moves_the_profile_no_further_than_a_short_one() {
    let after = |count| {
        let visit = Visit::enrolled(&[swipes(OWNER, 50), swipes(OTHER_HAND, count)]);
        visit.profile.styles(Swipe, 0).unwrap().total_similarity(&window(OTHER_HAND, 100, 0, WIDTH).values)
    };
    assert!((after(3_000) / after(50) - 1.0).abs() < 0.05);
}

#[test]
fn gait_is_scored_against_the_profile_without_a_reference() {
    let stride = |style, number| window(style, number, 0, WIDTH / 2);
    let visit = Visit::enrolled(&[(0..12).map(|number| (Gait, stride(OWNER, number))).collect()]);
    let log_odds =
        |style| Scorer::default().weigh(&BUNDLE, &visit.profile, Gait, &stride(style, 20)).unwrap().log_odds;
    assert!(log_odds(OWNER) > 0.0 && log_odds(THIEF) < 0.0);
}

#[test]
fn what_an_unlisted_phone_adds_to_everyone_does_not_hide_a_thief() {
    let log_odds = |style, unlisted| {
        let on_the_phone = |style, number| {
            let mut values = window(style, number, 0, WIDTH).values.to_vec();
            values[7] = 0.8;
            Embedding::new(0, &values).unlisted(unlisted)
        };
        let mut scorer = Scorer::default();
        (0..40).for_each(|number| scorer.learn(&BUNDLE, Swipe, &on_the_phone(OWNER, number), Lesson::Seed));
        scorer.weigh(&BUNDLE, &Profile::default(), Swipe, &on_the_phone(style, 100)).unwrap().log_odds
    };
    assert!(log_odds(THIEF, false) > 0.0, "uncorrected, the phone makes the thief look like the owner");
    assert!(log_odds(THIEF, true) < 0.0 && log_odds(OWNER, true) > 0.0);
}

#[test]
fn an_unlisted_phone_has_its_own_calibration_and_less_weight() {
    let lenient = bundle(|fit| {
        fit.unlisted_calibration = fit.calibration.clone();
        fit.unlisted_calibration.get_mut(&Basis::Session).unwrap()[0] = 6.0;
    });
    let log_odds = |bundle, style, unlisted| {
        let Visit { profile, mut scorer } = Visit::default().seeded(OWNER);
        let swipe = window(style, 100, 0, WIDTH).unlisted(unlisted);
        scorer.weigh(bundle, &profile, Swipe, &swipe).unwrap().log_odds
    };
    assert!(log_odds(&lenient, THIEF, false) < 0.0 && log_odds(&lenient, THIEF, true) > 0.0);
    assert!(log_odds(&BUNDLE, OWNER, true) < 0.75 * log_odds(&BUNDLE, OWNER, false));
}

#[test]
fn the_profile_speaks_in_a_direction_that_it_has_not_seen() {
    let across =
        bundle(|fit| fit.calibration.get_mut(&Basis::Profile).unwrap()[3..].copy_from_slice(&[-3.0, 10.0]));
    let Visit { profile, scorer } = Visit::enrolled(&[swipes(OWNER, 50)]);
    let ratio =
        |style| scorer.clone().ratio(&across, &profile, Swipe, &window(style, 100, 1, WIDTH)).unwrap();
    assert!(ratio(OWNER) > 0.0 && ratio(THIEF) < 0.0);
}

#[test]
fn a_modality_without_weight_says_nothing() {
    let Visit { profile, mut scorer } = Visit::enrolled(&[swipes(OWNER, 50)]).seeded(OWNER);
    assert_eq!(
        scorer.weigh(&bundle(|fit| fit.weight = 0.0), &profile, Swipe, &window(THIEF, 0, 0, WIDTH)),
        None
    );
}

#[test]
fn a_full_checkpoint_is_small_and_prints_no_embedding() {
    let mut scorer = Scorer::default();
    for number in 0..400 {
        let lesson = if number < 10 { Lesson::Seed } else { Lesson::Trusted };
        scorer.learn(&BUNDLE, Swipe, &window(number % 7, number, (number % 4) as u8, WIDTH), lesson);
        scorer.learn(&BUNDLE, Gait, &window(number % 7, number, 0, WIDTH / 2), lesson);
    }
    assert!(rmp_serde::to_vec_named(&scorer).unwrap().len() < 25_000);
    let printed = format!("{scorer:?} {:?}", Visit::enrolled(&[swipes(OWNER, 50)]).profile);
    // The maps have a field of that name too.
    let printed = printed.replace("LiteMap { values", "");
    assert!(!printed.contains("0.0, 0.0") && !printed.contains("values"), "{printed}");
}

/// A window with its lesson, or else a passed step-up.
fn step() -> impl Strategy<Value = Option<(Embedding, Lesson)>> {
    let values = prop_oneof![9 => prop::collection::vec(-1.0_f32..1.0, 4), 1 => Just(vec![0.0; 4])];
    let embedding = (0_u8..4, values, any::<bool>())
        .prop_map(|(context, values, unlisted)| Embedding::new(context, &values).unlisted(unlisted));
    prop::option::weighted(
        0.95,
        (embedding, prop::sample::select(&[Lesson::Seed, Lesson::Trusted, Lesson::Doubted])),
    )
}

fn take(scorer: &mut Scorer, profile: &Profile, step: &Option<(Embedding, Lesson)>) -> Option<Evidence> {
    let Some((embedding, lesson)) = step else {
        scorer.vouch();
        return None;
    };
    let evidence = scorer.weigh(&BUNDLE, profile, Swipe, embedding);
    scorer.learn(&BUNDLE, Swipe, embedding, *lesson);
    evidence
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn evidence_is_bounded_and_survives_a_checkpoint(
        enrolment in prop::collection::vec(step(), 0..30),
        steps in prop::collection::vec(step(), 0..80),
    ) {
        let samples = enrolment.into_iter().flatten().map(|(embedding, _)| (Swipe, embedding)).collect();
        let profile = Profile::build(&BUNDLE, &[samples]);
        let stored_profile = rmp_serde::from_slice(&rmp_serde::to_vec_named(&profile)?)?;
        let mut scorer = Scorer::default();
        for step in &steps {
            let mut restored: Scorer = rmp_serde::from_slice(&rmp_serde::to_vec_named(&scorer)?)?;
            // These may be a secret's, so they are left out on purpose.
            restored.recent = scorer.recent.clone();
            let evidence = take(&mut scorer, &profile, step);
            prop_assert_eq!(evidence, take(&mut restored, &stored_profile, step));
            if let Some(Evidence { log_odds, profile }) = evidence {
                prop_assert!(log_odds.abs() <= 0.8 && (-8.0..=2.0).contains(&profile));
                prop_assert!(profile >= REJECTS_BELOW || log_odds <= 0.0);
            }
        }
    }
}

#[test]
fn a_fleeting_value_counts_against_the_session_reference_and_not_the_profile() {
    let axes = vec![vec![1.0], vec![], vec![0.0, 0.0, 1.0], vec![0.0, 0.0, 0.0, 1.0]];
    let bundle = bundle(|fit| {
        (fit.contexts, fit.background.anywhere) = (0, vec![vec![1.0; 4]]);
        (fit.coherence, fit.whitening) = (None, Some(Whitening { portable: 4, fleeting: 1, axes }));
    });
    let [usual, today] =
        [3.0, -1.0].map(|last| bundle.embedding(Swipe, &Default::default(), &[2.0, 2.0, 2.0, last]));
    let (profile, mut scorer) = (Profile::build(&bundle, &[vec![(Swipe, usual.clone())]]), Scorer::default());
    scorer.learn(&bundle, Swipe, &usual, Lesson::Seed);
    let cues = |window, basis| scorer.cues(bundle.fit(Swipe).unwrap(), &profile, Swipe, window).of(basis);
    assert_eq!(cues(&usual, Basis::Profile), cues(&today, Basis::Profile));
    assert_ne!(cues(&usual, Basis::Session), cues(&today, Basis::Session));
}
