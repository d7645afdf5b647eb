//! `typing-logistic`: simple logistic regression on selected statistics of five seconds of typing.

mod identification;
mod ranking;
pub(super) mod served;

use anyhow::Result;
use stillyou_engine::bundle::TrustRule;

use self::identification::{Experiment, Finding, SIZES};
use super::hold_and_tap::{self, Halves};
use crate::{
    calibrate::Draft,
    recordings::{Recording, Split},
    rehearsal::{Member, Networks, Rehearsal},
    reproduce::{
        Job, Row,
        corpus::{Set, read, return_errors},
    },
    trials::{self, Kind, Outcome},
};

/// Each classifier's name, and its accuracy in the paper, in the order of the findings.
const PAPER: [(&str, f64); 3] =
    [("simple logistic", 0.929551), ("nearest neighbour", 0.89604), ("random forest", 0.903656)];

/// Takeovers in each later session.
const SPLICES: usize = 4;

pub(in crate::reproduce) fn run(job: &Job) -> Result<Vec<Row>> {
    job.python.require(&["sklearn"])?;
    let (mut rows, table) = (Vec::new(), hold_and_tap::read(job)?);
    // Only the first has both sensors, so it is the one that is served.
    for name in if job.quick { &["strokepin"][..] } else { &["strokepin", "mobikey"] } {
        let (train, dev) = (read(job, name, Split::Train)?, read(job, name, Split::Dev)?);
        let size = identify(name, &halves(&train.1), &halves(&dev.1), job, &mut rows)?;
        let mut draft = served::draft(name, &train.1, size, job.seed)?;
        if *name == "strokepin" {
            draft.write(&job.bundle)?;
        }
        verify(&mut draft, dev, job, &mut rows)?;
    }
    let table = &table[..if job.quick { table.len().min(6) } else { table.len() }];
    let (train, dev) = table.split_at(table.len() / 2);
    identify("hold-and-tap", train, dev, job, &mut rows)?;
    Ok(rows)
}

fn halves(recordings: &[Recording]) -> Vec<Halves> {
    let person = |own: &[Recording]| Halves {
        enrolment: served::features(&own[0]),
        later: own[1..].iter().flat_map(served::features).collect(),
    };
    recordings.chunk_by(|one, other| one.user == other.user).map(person).collect()
}

/// Adds the rows of closed-set accuracy, and returns how many features serve simple logistic best on train people.
fn identify(set: &str, train: &[Halves], dev: &[Halves], job: &Job, rows: &mut Vec<Row>) -> Result<usize> {
    eprintln!("{set}: identifying {} people", train.len() + dev.len());
    let published = Experiment::as_published(&Vec::from_iter(train.iter().chain(dev)), job).run(job)?;
    let ours = Experiment::our_protocol(train, dev, job).run(job)?;
    for ((name, paper), (published, ours)) in PAPER.into_iter().zip(published.iter().zip(&ours)) {
        rows.push(Row {
            what: format!("Accuracy, {name}, best {} and {} features", published.size, ours.size),
            data: set.to_owned(),
            paper: Some(paper),
            as_published: Some(published.accuracy),
            our_protocol: Some(ours.accuracy),
        });
    }
    let Finding { sweep, .. } = &published[0];
    rows.extend(SIZES.iter().zip(sweep).map(|(size, &accuracy)| Row {
        what: format!("Accuracy on one fold, simple logistic, at most {size} features"),
        data: set.to_owned(),
        as_published: Some(accuracy),
        ..Row::default()
    }));
    Ok(ours[0].size)
}

/// Adds the rows of the bundle under the corpus protocol, with the queue and with the default rule.
fn verify(draft: &mut Draft, dev: Set, job: &Job, rows: &mut Vec<Row>) -> Result<()> {
    let error = return_errors(job, &draft.bundle()?, &dev)?.get("burst").copied();
    let (data, people) = (dev.0, trials::people(dev.1));
    let mut add = |what: String, our_protocol| {
        rows.push(Row { what, data: data.clone(), our_protocol, ..Row::default() })
    };
    add("Equal error rate, simple logistic".to_owned(), error);

    let mut trials = trials::draw(&people, SPLICES, job.seed);
    trials.retain(|trial| trial.kind != Kind::Control);
    let members = Member::all(&people, &trials, &mut Networks::load(&draft.encoders)?)?;
    for (name, rule) in [("circular queue", served::QUEUE), ("default trust rule", TrustRule::Sum)] {
        draft.fitted.trust_rule = rule;
        let bundle = draft.bundle()?;
        let play = |kind| anyhow::Ok(Rehearsal::of(&bundle, members.iter(), kind)?.outcomes);
        let challenged = Outcome::mean(&play(Kind::Owner)?, Kind::Owner, |it| (it.challenges > 0).into());
        add(format!("Owners' sessions challenged, {name}"), challenged);
        add(
            format!("Takeovers caught in 60 s, {name}"),
            Outcome::share_caught(&play(Kind::Takeover)?, Kind::Takeover, 60),
        );
    }
    Ok(())
}
