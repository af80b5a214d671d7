//! The row groups that start within some bytes of a file.

use std::ops::Range;
use std::path::PathBuf;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use twinarrow_device::{Error, Result};

use super::read::ParquetFile;
use crate::scan::open_each;
use crate::{Hive, Scan};

impl Scan {
    /// Ranges that cover a file with no overlap give each of its row groups once.
    pub fn parquet_ranges(files: &[(PathBuf, Range<u64>)]) -> Result<Self> {
        let scan = Self::open(files.iter().map(|(path, _)| path), Hive::Never, |origins, _| {
            if origins.len() != files.len() {
                return Err(Error::Invalid("a range of bytes is of one file, and not of a folder or a glob".into()));
            }
            let opened = open_each(origins, ParquetFile::open)?;
            opened.into_iter().zip(files).map(|(file, (_, bytes))| within(file, bytes)).collect()
        });
        scan.map(Self::of_some_rows)
    }
}

fn within(mut file: ParquetFile, bytes: &Range<u64>) -> Result<ParquetFile> {
    let kept = file.row_groups().iter().filter(|group| bytes.contains(&start(group))).cloned().collect();
    let footer = ParquetMetaData::new(file.footer.metadata().file_metadata().clone(), kept);
    let footer = ArrowReaderMetadata::try_new(footer.into(), ArrowReaderOptions::new());
    file.footer = footer.map_err(|cause| Error::Invalid(format!("{}: {cause}", file.origin.name.display())))?;
    Ok(file)
}

fn start(group: &RowGroupMetaData) -> u64 {
    let first = group.columns().first();
    first.map_or(0, |chunk| chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).max(0) as u64)
}
