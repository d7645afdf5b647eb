//! Attacks on a tiny simulated set, through the real encoders. They back no claim of accuracy.

use std::{fs, path::Path};

use stillyou_engine::{
    bundle::{Bundle, Fitted},
    modality::Modality,
};

use super::{arsenal::Attack, *};
use crate::replay::tests::write_simulated_set;

fn arguments(set: &Path) -> Arguments {
    write_simulated_set(set);
    let (sets, python) = (vec![set.into()], "no-such-python".into());
    Arguments {
        sets,
        bundle: None,
        split: Split::Dev,
        json: false,
        strict: true,
        vary: 0,
        no_gan: true,
        python,
        seed: 0,
    }
}

#[test]
fn only_forgeries_from_the_victims_own_data_pass_for_a_simulated_owner() {
    let set = tempfile::tempdir().unwrap();
    let rows = attack(&arguments(set.path())).unwrap().rows;
    assert_eq!(rows.len(), 2, "swipes, under Return and Takeover");
    for row in rows {
        let share = |attack| row.accepted[&attack].share();
        assert!(row.owner.share() > 0.9 && share(Attack::RandomInVictimsRange) > 0.9);
        assert_eq!([Attack::OtherPeople, Attack::RandomFeatures, Attack::AverageInput].map(share), [0.0; 3]);
    }
}

#[test]
fn only_a_blind_attack_that_beats_real_impostors_is_a_breach() {
    let mut row = Row::new(
        "set",
        crate::evaluate::protocol::Protocol::Return,
        vec![Modality::Gait],
        vec![Modality::Gait],
    );
    let attacks =
        [(Attack::OtherPeople, 1), (Attack::Gan, 1), (Attack::AverageInput, 2), (Attack::GanOfVictim, 4)];
    for (attack, accepted) in attacks {
        (0..4).for_each(|trial| {
            row.accepted.entry(attack).or_default().extend(Some((accepted - trial) as f32))
        });
    }
    assert_eq!(row.breaches(), ["set, gait, Return: Average input 50.0%, and other people 25.0%"]);
}

#[test]
fn a_bundle_with_no_weight_for_the_set_and_a_missing_python_are_named() {
    let (set, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let shipped = stillyou::bundle::shipped().unwrap();
    let fitted = Fitted { modalities: Default::default(), ..shipped.fitted().clone() };
    for (name, bytes) in Bundle::pack(&rehearsal::encoders(&shipped), &fitted).unwrap() {
        fs::write(out.path().join(name), bytes).unwrap();
    }
    let refusal = |arguments| run(&arguments).unwrap_err().to_string();
    let weightless = Arguments { bundle: Some(out.path().into()), ..arguments(set.path()) };
    assert!(refusal(weightless).contains("nothing to attack"));
    assert!(refusal(Arguments { no_gan: false, ..arguments(set.path()) }).ends_with("or pass --no-gan"));
}
