//! `stillyou-lab`: fits and measures StillYou on recordings of real people.

mod attack;
mod bench;
mod calibrate;
mod evaluate;
mod export;
mod import;
mod python;
mod recordings;
mod rehearsal;
mod replay;
mod reproduce;
mod signals;
mod trials;

use std::process::ExitCode;

use clap::Parser;

/// Fits and measures StillYou on recordings of real people.
#[derive(Parser)]
#[command(version)]
enum Command {
    Attack(attack::Arguments),
    Bench(bench::Arguments),
    Calibrate(calibrate::Arguments),
    CalibrateFace(calibrate::face::Arguments),
    Evaluate(evaluate::Arguments),
    ExportTensors(export::Arguments),
    Import(import::Arguments),
    PrepareLoad(Box<bench::ghz::Arguments>),
    Replay(replay::Arguments),
    Signals(signals::Arguments),
    Reproduce(reproduce::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Attack(arguments) => attack::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments),
        Command::CalibrateFace(arguments) => calibrate::face::run(&arguments),
        Command::Evaluate(arguments) => evaluate::run(&arguments),
        Command::ExportTensors(arguments) => export::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::PrepareLoad(arguments) => bench::ghz::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Signals(arguments) => signals::run(&arguments),
        Command::Reproduce(arguments) => reproduce::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
