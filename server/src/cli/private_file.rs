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
    /// Writes all the parts, or nothing.
    pub(super) fn prepare(path: &'a Path, parts: impl IntoIterator<Item = Result<String>>) -> Result<Self> {
        let write = || -> Result<_> {
            let mut written = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            for part in parts {
                written.write_all(part?.as_bytes())?;
            }
            written.as_file().sync_all()?;
            Ok(written)
        };
        Ok(Self { written: write().with_context(|| cannot_write(path))?, path })
    }

    pub(super) fn put_in_place(self) -> Result<()> {
        self.written.persist(self.path).map(drop).with_context(|| cannot_write(self.path))
    }

    /// Fails if a file is there already.
    pub(super) fn put_in_empty_place(self) -> Result<()> {
        let put = self.written.persist_noclobber(self.path).map_err(|failed| failed.error);
        put.map(drop).with_context(|| cannot_write(self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
