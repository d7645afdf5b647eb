//! Files that hold a secret.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A whole file that only its owner can read, and that is not yet in its place.
pub(super) struct PrivateFile<'a> {
    written: NamedTempFile,
    path: &'a Path,
}

impl<'a> PrivateFile<'a> {
    pub(super) fn prepare(path: &'a Path, text: &str) -> Result<Self> {
        let write = || {
            let mut written = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            written.write_all(text.as_bytes())?;
            written.as_file().sync_all().map(|()| written)
        };
        Ok(Self { written: write().with_context(|| format!("cannot write {}", path.display()))?, path })
    }

    pub(super) fn put_in_place(self) -> Result<()> {
        self.written.persist(self.path).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(())
    }
}
