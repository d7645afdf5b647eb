//! How commands print.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};

/// Prints a line. A reader such as `head` that has had enough is no error.
pub(super) fn line(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints rows under a header, or `if_empty`.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    if table.is_empty() { line(if_empty) } else { line(table.trim_fmt()) }
}
