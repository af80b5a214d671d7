use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use twinarrow::{Literal, Result, col, scan_parquet};

use crate::{integers, values};

/// Writes a column `x` in row groups of ten rows.
fn write(path: PathBuf, rows: Range<i64>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let batch = RecordBatch::try_from_iter([("x", integers(rows))]).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(10)).build();
    let mut writer = ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    path
}

fn read(source: &Path) -> Result<Vec<i64>> {
    Ok(values(scan_parquet([source])?.collect()?.column("x")?))
}

#[test]
fn a_folder_is_read_in_order_without_its_marker_files() -> Result<()> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("run [1] é");
    write(folder.join("b/part.parquet"), 15..30);
    write(folder.join("a.parquet"), 0..15);
    write(folder.join("no rows.parquet"), 0..0);
    fs::write(folder.join("_SUCCESS"), "").unwrap();
    fs::write(folder.join(".a.parquet"), "").unwrap();
    assert_eq!(read(&folder)?, Vec::from_iter(0..30));
    assert_eq!(read(&folder.join("*.parquet"))?, Vec::from_iter(0..15));
    assert_eq!(read(&folder.join("no rows.parquet"))?, [0; 0]);
    Ok(())
}

#[test]
fn a_streamed_aggregate_numbers_rows_across_files() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let files = [write(folder.path().join("b"), 0..2000), write(folder.path().join("a"), 2000..4000)];
    let scan = scan_parquet(files)?;
    assert_eq!(scan.clone().query(col("x").sum())?.into_scalar()?.get()?, Literal::from(3999 * 2000i64));
    let error = scan.query((col("x") + (i64::MAX - 2344)).max()).unwrap_err();
    assert!(error.to_string().contains("row 2345"), "{error}");
    Ok(())
}

#[test]
fn a_slice_crosses_row_groups() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let scan = scan_parquet([write(folder.path().join("t"), 0..100)])?;
    assert_eq!(values(scan.slice(8, 4).collect()?.column("x")?), [8, 9, 10, 11]);
    Ok(())
}

#[test]
fn a_truncated_or_rewritten_file_is_named() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path().join("cut.parquet"), 0..100);
    let scan = scan_parquet([&path])?;
    File::options().write(true).open(&path).unwrap().set_len(200).unwrap();
    assert!(scan.collect().unwrap_err().to_string().contains("cut.parquet: the file has changed"));
    assert!(read(&path).unwrap_err().to_string().contains("cut.parquet is not a whole Parquet file"));
    Ok(())
}
