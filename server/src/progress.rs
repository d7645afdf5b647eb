//! Shows that a long command is getting on. It draws on standard error, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts `things`, as a bar if their `total` is known. It goes away when dropped.
pub fn counting(things: &'static str, total: Option<u64>) -> ProgressBar {
    let (progress, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len} {msg}"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} {msg}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    progress.with_style(style).with_message(things).with_finish(ProgressFinish::AndClear)
}

/// Counts `things` as they are taken from `items`.
pub fn through<I: IntoIterator>(things: &'static str, items: I) -> impl Iterator<Item = I::Item> {
    let items = items.into_iter();
    let (least, most) = items.size_hint();
    counting(things, most.filter(|most| *most == least).map(|total| total as u64)).wrap_iter(items)
}
