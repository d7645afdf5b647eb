//! One figure of a method, as the paper gives it and as it was measured here.

use comfy_table::{Table, presets::ASCII_MARKDOWN};
use serde::{Deserialize, Serialize};

/// Its serde form is an element of `rows` in the output of `--json`. The three figures are of one
/// measure, as shares from 0 to 1, and are absent where they do not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// The measure, and what it was taken of.
    pub what: String,
    /// The set that our figures are from.
    pub data: String,
    /// The paper's figure.
    pub paper: Option<f64>,
    /// Ours, under the paper's protocol.
    pub as_published: Option<f64>,
    /// Ours, under the corpus protocol.
    pub our_protocol: Option<f64>,
}

pub fn json(rows: &[Row]) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Report<'a> {
        rows: &'a [Row],
    }
    serde_json::to_string(&Report { rows })
}

/// A table that is also Markdown.
pub fn table(rows: &[Row]) -> String {
    let share = |share: Option<f64>| share.map_or_else(String::new, |share| format!("{:.1}%", 100.0 * share));
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(["What", "Data", "Paper", "As published", "Our protocol"]);
    for Row { what, data, paper, as_published, our_protocol } in rows {
        table.add_row([what, data, &share(*paper), &share(*as_published), &share(*our_protocol)]);
    }
    table.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_does_not_apply_is_null_in_json_and_blank_in_the_table() {
        let (what, data) = ("Accuracy".to_owned(), "hapt".to_owned());
        let rows = [Row { what, data, paper: Some(0.984), as_published: Some(0.5), our_protocol: None }];
        assert_eq!(
            json(&rows).unwrap(),
            r#"{"rows":[{"what":"Accuracy","data":"hapt","paper":0.984,"as_published":0.5,"our_protocol":null}]}"#
        );
        assert!(table(&rows).ends_with("| Accuracy | hapt | 98.4% | 50.0%        |              |"));
    }
}
