//! Fits the background and the whitening of an encoder that is a fixed feature map.

use std::collections::{BTreeMap, BTreeSet};

use stillyou_engine::{
    bundle::{Background, Fitted, Whitening},
    modality::Modality,
};

use super::{
    background::LEAST_PEOPLE,
    cohort::{Cohort, FOLD_PEOPLE},
};
use crate::{recordings::Recording, rehearsal::Encoded};

/// How much each kind of variation is held against a direction. Noise between windows averages out
/// over a run, while a day's habits do not. What sets many people apart sets each of them apart less.
const BETWEEN_WINDOWS: f64 = 0.6;
const BETWEEN_SESSIONS: f64 = 4.0;
const BETWEEN_PEOPLE: f64 = 0.6;
/// The share of each value's variance that is added as noise, since few people back the covariances.
const RIDGE: f64 = 0.1;
/// A value that fewer windows have measured is left out.
const LEAST_WINDOWS: usize = 100;

/// Every train person's encoder outputs, session by session.
#[derive(Default)]
pub(super) struct Sessions(BTreeMap<Modality, Vec<Session>>);

struct Session {
    user: String,
    phone: String,
    outputs: Vec<Vec<f32>>,
}

impl Sessions {
    pub fn add(&mut self, recording: &Recording, modality: Modality, windows: &[Encoded]) {
        let own = windows.iter().filter(|(window, _)| window.modality == modality);
        let outputs: Vec<_> = own.map(|(_, output)| output.clone()).collect();
        if !outputs.is_empty() {
            let (user, phone) = (recording.user.clone(), Background::key(&recording.phone));
            self.0.entry(modality).or_default().push(Session { user, phone, outputs });
        }
    }

    /// Completes `blank`. Nothing if there are too few windows of the modality.
    pub fn fit(&self, modality: Modality, blank: Whitening) -> Option<(Background, Whitening)> {
        let sessions = self.0.get(&modality)?;
        let background = background(sessions);
        let axes = axes(sessions.iter(), &background, &blank)?;
        axes.iter().any(|axis| !axis.is_empty()).then_some((background, Whitening { axes, ..blank }))
    }

    /// A whitening sets the people it was fitted on further apart than it will any others. So this moves
    /// a cohort's outputs until `fitted` whitens them as a whitening fitted without the cohort would.
    pub fn estrange(&self, cohort: &mut Cohort, fitted: &Fitted) {
        for (modality, fit) in &fitted.modalities {
            let Some((whitening, sessions)) = fit.whitening.as_ref().zip(self.0.get(modality)) else {
                continue;
            };
            let others = sessions.iter().filter(|session| !cohort.users.contains(&session.user));
            let Some(without) = axes(others, &fit.background, whitening) else { continue };
            for script in cohort.members.iter_mut().flat_map(|member| member.scripts_mut()) {
                let (centre, listed) = centre_for(&fit.background, &Background::key(&script.phone));
                for (_, output) in
                    script.windows.iter_mut().filter(|(window, _)| window.modality == *modality)
                {
                    let moved =
                        transfer(&whitening.departures(output, centre, listed), &without, &whitening.axes);
                    let values = output.iter_mut().zip(centre).zip(moved);
                    values.for_each(|((value, centre), moved)| {
                        *value = moved.map_or(*value, |moved| centre + moved)
                    });
                }
            }
        }
    }
}

/// The departures that `to` takes where `from` takes the given ones.
fn transfer(departures: &[Option<f32>], from: &[Vec<f32>], to: &[Vec<f32>]) -> Vec<Option<f32>> {
    let mut moved = Vec::new();
    for ((departure, from), to) in departures.iter().zip(from).zip(to) {
        let rest = Whitening::along(from, departures) - Whitening::along(to, &moved);
        moved.push(departure.and(to.last()).map(|own| rest / own));
    }
    moved
}

/// A phone's centre, and whether it is its own.
fn centre_for<'a>(background: &'a Background, phone: &str) -> (&'a [f32], bool) {
    let own = background.phones.get(phone);
    (&own.unwrap_or(&background.anywhere)[0], own.is_some())
}

/// Nothing if there are fewer people than make a fold.
fn axes<'a>(
    sessions: impl Iterator<Item = &'a Session>,
    background: &Background,
    blank: &Whitening,
) -> Option<Vec<Vec<f32>>> {
    let mut people = BTreeMap::<_, Vec<_>>::new();
    for Session { user, phone, outputs } in sessions {
        let (centre, listed) = centre_for(background, phone);
        let row = |output: &Vec<f32>| {
            let departures = blank.departures(output, centre, listed);
            departures.into_iter().map(|value| f64::from(value.unwrap_or(0.0))).collect()
        };
        people.entry((phone, user)).or_default().push(outputs.iter().map(row).collect());
    }
    (people.len() >= FOLD_PEOPLE).then(|| inverse_root(&nuisance(&Vec::from_iter(people.into_values()))))
}

fn background(sessions: &[Session]) -> Background {
    let mut phones = BTreeMap::<_, Vec<_>>::new();
    sessions.iter().for_each(|session| phones.entry(session.phone.clone()).or_default().push(session));
    phones
        .retain(|_, own| BTreeSet::from_iter(own.iter().map(|session| &session.user)).len() >= LEAST_PEOPLE);
    Background {
        anywhere: vec![centre(&Vec::from_iter(sessions))],
        phones: phones.into_iter().map(|(phone, own)| (phone, vec![centre(&own)])).collect(),
    }
}

/// The mean of each value where it was measured, or zero if that was too seldom.
fn centre(sessions: &[&Session]) -> Vec<f32> {
    let mean = |index: usize| {
        let column = sessions.iter().flat_map(|session| &session.outputs).map(|output| output[index]);
        let measured: Vec<_> = column.filter(|value| *value != 0.0).map(f64::from).collect();
        let mean = measured.iter().sum::<f64>() / measured.len() as f64;
        if measured.len() >= LEAST_WINDOWS { mean as f32 } else { 0.0 }
    };
    (0..sessions[0].outputs[0].len()).map(mean).collect()
}

type Rows = Vec<Vec<f64>>;

/// The lower triangle of the covariance to whiten against, from each person's sessions' rows.
fn nuisance(people: &[Vec<Rows>]) -> Rows {
    let rows = || people.iter().flatten().flatten();
    let (count, origin) = (rows().count() as f64, vec![0.0; people[0][0][0].len()]);
    let mut covariance: Rows = (1..=origin.len()).map(|length| vec![0.0; length]).collect();
    let mut add = |weight: f64, row: &[f64], from: &[f64]| {
        let step: Vec<_> = row.iter().zip(from).map(|(value, from)| value - from).collect();
        for (cells, own) in covariance.iter_mut().zip(&step) {
            cells.iter_mut().zip(&step).for_each(|(cell, other)| *cell += weight / count * own * other);
        }
    };
    for sessions in people {
        let person = mean(&sessions.concat());
        for windows in sessions {
            let (session, size) = (mean(windows), windows.len() as f64);
            add(BETWEEN_PEOPLE * size, &person, &origin);
            add(BETWEEN_SESSIONS * size, &session, &person);
            windows.iter().for_each(|window| add(BETWEEN_WINDOWS, window, &session));
        }
    }
    for (index, cells) in covariance.iter_mut().enumerate() {
        cells[index] += RIDGE * rows().map(|row| row[index].powi(2)).sum::<f64>() / count;
    }
    covariance
}

fn mean(rows: &[Vec<f64>]) -> Vec<f64> {
    (0..rows[0].len())
        .map(|index| rows.iter().map(|row| row[index]).sum::<f64>() / rows.len() as f64)
        .collect()
}

/// The inverse of the Cholesky factor, by Gram-Schmidt. A value with no variance gets an empty row.
fn inverse_root(covariance: &Rows) -> Vec<Vec<f32>> {
    let mut axes = Rows::new();
    for (index, cells) in covariance.iter().enumerate() {
        let (mut axis, mut variance) = ([vec![0.0; index], vec![1.0]].concat(), cells[index]);
        for earlier in &axes {
            let overlap: f64 = earlier.iter().zip(cells).map(|(weight, cell)| weight * cell).sum();
            axis.iter_mut().zip(earlier).for_each(|(weight, other)| *weight -= overlap * other);
            variance -= overlap * overlap;
        }
        axes.push(if variance > 1e-10 {
            axis.iter().map(|w| w / variance.sqrt()).collect()
        } else {
            Vec::new()
        });
    }
    axes.iter().map(|axis| axis.iter().map(|&weight| weight as f32).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::{inverse_root, transfer};

    #[test]
    fn transferred_departures_land_where_the_other_axes_would_put_them() {
        let (from, to) =
            ([vec![2.0], vec![1.0, 1.0], vec![1.0; 3]], [vec![1.0], vec![-1.0, 2.0], vec![1.0; 3]]);
        assert_eq!(transfer(&[Some(1.0), Some(3.0), None], &from, &to), [Some(2.0), Some(3.0), None]);
    }

    #[test]
    fn the_axes_undo_the_covariance_and_skip_a_constant() {
        // The factor of [[4, 2], [2, 10]] is [[2, 0], [1, 3]].
        let axes = inverse_root(&vec![vec![4.0], vec![0.0, 0.0], vec![2.0, 0.0, 10.0]]);
        assert_eq!(axes, [vec![0.5], vec![], vec![-1.0 / 6.0, 0.0, 1.0 / 3.0]]);
    }
}
