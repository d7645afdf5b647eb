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
fn an_unlike_person_is_not_accepted_and_the_owner_is() {
    let set = tempfile::tempdir().unwrap();
    let rows = attack(&arguments(set.path())).unwrap().rows;
    assert_eq!(rows.len(), 2, "swipes, under Return and Takeover");
    assert!(
        rows.iter().all(|row| row.owner.share() > 0.5 && row.accepted[&Attack::OtherPeople].share() < 0.5)
    );
}

#[test]
fn a_twin_is_accepted_and_so_is_their_average_unless_it_repeats() {
    let set = tempfile::tempdir().unwrap();
    let (arguments, table) = (arguments(set.path()), set.path().join("touch.csv"));
    let touches = fs::read_to_string(&table).unwrap();
    let first = &touches[..touches.find("simulated-2").unwrap()];
    let twin = first.split_once('\n').unwrap().1.replace("simulated-1", "simulated-2");
    fs::write(table, format!("{first}{twin}")).unwrap();
    let accepted = |arguments: &Arguments| {
        let row = attack(arguments).unwrap().rows.remove(0);
        [Attack::OtherPeople, Attack::AverageFeatures].map(|attack| row.accepted[&attack].share() > 0.5)
    };
    assert_eq!(accepted(&arguments), [true, false]);
    assert_eq!(accepted(&Arguments { vary: 80, ..arguments }), [true, true]);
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
