//! What the demo writes to the terminal.

use std::{
    env,
    fmt::Display,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use stillyou_proto::v1::{Decision, Verdict};

const BAR_CELLS: usize = 20;

/// Colours, where the terminal takes them and the user has not said no.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    colour: bool,
}

impl Palette {
    /// `text` in the colour of `decision`.
    pub fn decision(self, decision: Decision, text: impl Display) -> String {
        let code = match decision {
            Decision::Allow => 32,
            Decision::Challenge | Decision::Unspecified => 33,
            Decision::Deny => 31,
        };
        self.styled(code, text)
    }

    /// `text` in bold.
    pub fn bold(self, text: impl Display) -> String {
        self.styled(1, text)
    }

    fn styled(self, code: u8, text: impl Display) -> String {
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_string() }
    }
}

/// Standard output. A terminal gets the story at a pace that can be followed; a pipe gets it at once.
pub struct Screen {
    pub palette: Palette,
    paced: bool,
}

impl Screen {
    pub fn new() -> Self {
        let terminal = io::stdout().is_terminal();
        let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { palette: Palette { colour: terminal && !refused }, paced: terminal }
    }

    /// Writes a line or several.
    pub async fn say(&self, text: impl Display) -> io::Result<()> {
        writeln!(io::stdout(), "{text}")?;
        if self.paced {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Ok(())
    }

    /// Writes a verdict, beside what led to it.
    pub async fn verdict(&self, after: &str, verdict: &Verdict) -> io::Result<()> {
        let filled = (verdict.trust * BAR_CELLS as f32).round() as usize;
        let bar = format!("{:░<BAR_CELLS$}", "█".repeat(filled));
        let decision = verdict.decision();
        let outcome = format!("{bar} {:.2} {:<9}", verdict.trust, word(decision.as_str_name()));
        let mut reasons: Vec<_> = verdict.reasons().map(|reason| word(reason.as_str_name())).collect();
        if decision == Decision::Allow && verdict.evidence_windows > 0 {
            reasons.push(format!("{} windows", verdict.evidence_windows));
        }
        self.say(format!(
            "   {after:<18} {} {}",
            self.palette.decision(decision, outcome),
            reasons.join(", ")
        ))
        .await
    }
}

/// A protobuf constant for reading: "REASON_STEP_UP_FAILED" becomes "step up failed".
pub fn word(constant: &str) -> String {
    crate::wording::word(constant).replace('_', " ")
}
