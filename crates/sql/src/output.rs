//! Results as tables, CSV or Parquet.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::csv;
use datafusion::arrow::util::display::FormatOptions;
use datafusion::arrow::util::pretty::pretty_format_batches_with_options;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::prelude::DataFrame;
use futures_util::TryStreamExt;

use crate::Result;
use crate::arguments::{Format, Queries};

/// Where results go, and in what form.
pub struct Output {
    format: Format,
    path: Option<PathBuf>,
    max_rows: usize,
    /// Whether nothing is printed until a result is whole, so that its query can start again.
    waits_for_all: bool,
    has_written: bool,
}

impl Output {
    pub fn new(queries: &Queries) -> Result<Self> {
        let path = queries.output.clone();
        let by_extension = || Format::from_str(path.as_ref()?.extension()?.to_str()?, true).ok();
        let format = match (queries.format.or_else(by_extension), &path) {
            (Some(Format::Parquet), None) if io::stdout().is_terminal() => return Err("Parquet needs --output".into()),
            (None, Some(path)) => return Err(format!("{} needs --format", path.display()).into()),
            (format, _) => format.unwrap_or(Format::Table),
        };
        let (max_rows, waits_for_all) = (queries.max_rows.get(), queries.cluster.is_some());
        Ok(Self { format, path, max_rows, waits_for_all, has_written: false })
    }

    /// After an error, what was at its path is still there.
    pub async fn write(&mut self, frame: DataFrame) -> Result<()> {
        if self.has_written && (self.path.is_some() || self.format == Format::Parquet) {
            return Err("a file holds one result; write several with COPY".into());
        }
        let rows = frame.execute_stream().await?;
        match &self.path {
            Some(path) => self.replace(path, rows).await?,
            None if self.waits_for_all => {
                let mut whole = tempfile::tempfile()?;
                self.encode(rows, &mut whole).await?;
                whole.rewind()?;
                io::copy(&mut whole, &mut io::stdout())?;
            }
            None => self.encode(rows, &mut io::stdout()).await?,
        }
        self.has_written = true;
        Ok(io::stdout().flush()?)
    }

    async fn replace(&self, typed: &Path, rows: SendableRecordBatchStream) -> Result<()> {
        let named = |error: io::Error| format!("{}: {error}", typed.display());
        let old = typed.metadata().ok();
        // A device or a pipe has nothing to keep.
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return self.encode(rows, &mut File::create(typed).map_err(named)?).await;
        }
        let path = typed.canonicalize().or_else(|_| std::path::absolute(typed)).map_err(named)?;
        let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let draft = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path));
        let mut draft = draft.map_err(named)?;
        self.encode(rows, &mut draft).await?;
        draft.persist(path).map_err(|failure| named(failure.error))?;
        Ok(())
    }

    async fn encode(&self, mut rows: SendableRecordBatchStream, out: &mut (impl Write + Send)) -> Result<()> {
        let no_rows = RecordBatch::new_empty(rows.schema());
        match self.format {
            Format::Table => {
                let (mut shown, mut room, mut is_cut) = (vec![no_rows], self.max_rows, false);
                while !is_cut && let Some(batch) = rows.try_next().await? {
                    is_cut = batch.num_rows() > room;
                    shown.push(batch.slice(0, room.min(batch.num_rows())));
                    room = room.saturating_sub(batch.num_rows());
                }
                writeln!(
                    out,
                    "{}",
                    pretty_format_batches_with_options(&shown, &FormatOptions::new().with_null("NULL"))?
                )?;
                if is_cut {
                    writeln!(out, "These are the first {} rows. For all, use --max-rows or --format.", self.max_rows)?;
                }
            }
            Format::Csv => {
                // The header waits for the first batch, so a query that fails at once prints nothing.
                let mut next = Some(rows.try_next().await?.unwrap_or(no_rows));
                let mut writer = csv::WriterBuilder::new();
                while let Some(batch) = next {
                    // arrow-csv keeps only the text of an error of its output.
                    let mut text = Vec::new();
                    writer.clone().build(&mut text).write(&batch)?;
                    out.write_all(&text)?;
                    (writer, next) = (writer.with_header(false), rows.try_next().await?);
                }
            }
            Format::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
                let mut writer = ArrowWriter::try_new(out, rows.schema(), Some(properties.build()))?;
                while let Some(batch) = rows.try_next().await? {
                    writer.write(&batch)?;
                }
                writer.close()?;
            }
        }
        Ok(())
    }
}
