//! The figures of both protocols, beside the paper's.

use super::robustness::{Accepted, COMPROMISED, FORGERIES, MODELS};
use crate::reproduce::Row;

/// The paper's Figure 6 and Table 2, in percent, laid out as the fields of [`Accepted`] are. A unimodal
/// model has its figure where both are compromised.
const OWNER: [f64; 4] = [89.10, 98.23, 97.73, 98.09];
const OTHERS: [f64; 4] = [4.73, 0.44, 0.33, 1.89];
const UNIMODAL: [[f64; 2]; 3] = [[0.0, 20.93], [0.0, 0.0], [2.44, 75.34]];
const FUSED: [[[f64; 2]; 3]; 3] = [
    [[15.58, 4.07], [0.34, 1.4], [5.46, 53.49]],
    [[0.0, 0.0], [0.0, 0.47], [0.0, 0.0]],
    [[78.72, 56.63], [0.81, 14.07], [27.09, 89.53]],
];

pub fn rows(published: &Accepted, ours: &Accepted) -> Vec<Row> {
    let mut rows = Vec::new();
    for (model, name) in MODELS.into_iter().enumerate() {
        let data = ["hold-and-tap", "faces"].get(model).unwrap_or(&"hold-and-tap with faces");
        let mut add = |what: String, percent: Option<f64>, figure: &dyn Fn(&Accepted) -> Option<f64>| {
            let (data, paper) =
                (data.to_string(), percent.map(|percent| (100.0 * percent).round() / 10_000.0));
            rows.push(Row { what, data, paper, as_published: figure(published), our_protocol: figure(ours) });
        };
        add(format!("Equal error rate, {name}"), None, &|it| it.equal_errors[model]);
        add(format!("Accepted, {name}: the owner"), Some(OWNER[model]), &|it| Some(it.owner[model]));
        add(format!("Accepted, {name}: other people"), Some(OTHERS[model]), &|it| Some(it.others[model]));
        for (attack, forgery) in FORGERIES.into_iter().enumerate() {
            let what = format!("Accepted, {name}: {forgery}");
            let Some(fusion) = model.checked_sub(2) else {
                add(what, Some(UNIMODAL[attack][model]), &|it| Some(it.forged[attack][0][model]));
                continue;
            };
            for (part, compromised) in COMPROMISED.into_iter().enumerate() {
                let paper = Some(FUSED[attack][part][fusion]);
                add(format!("{what}, {compromised} forged"), paper, &|it| {
                    Some(it.forged[attack][part][model])
                });
            }
        }
    }
    rows
}
