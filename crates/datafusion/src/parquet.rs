//! DataFusion's scans of local Parquet files as the engine's own, which fuse with what reads them.

use datafusion::datasource::physical_plan::{FileScanConfig, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::TaskContext;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::object_store::local::LocalFileSystem;
use datafusion::physical_expr::projection::ProjectionExprs;
use twinarrow::{LazyFrame, col, scan_parquet, scan_parquet_ranges};

use crate::translate::{Names, Relation, is_same_type};
use crate::{Plan, Result};

/// `node` as a scan of local Parquet files, if it gives all of their rows and no other columns.
pub fn scan(node: &Plan) -> Option<&FileScanConfig> {
    let (scan, source) = node.downcast_ref::<DataSourceExec>()?.downcast_to_file_source::<ParquetSource>()?;
    let table = scan.file_source.table_schema();
    // Any other filter only skips what a node above would drop.
    let filters_rows = scan.file_source.filter().is_some() && source.table_parquet_options().global.pushdown_filters;
    let is_plain = scan.object_store_url == ObjectStoreUrl::local_filesystem()
        && table.table_schema().fields().len() == table.file_schema().fields().len()
        && scan.expr_adapter_factory.is_none()
        && scan.file_groups.iter().flat_map(|group| group.iter()).all(|file| file.extensions.is_empty());
    (is_plain && !filters_rows).then_some(scan)
}

/// The files of one partition of a scan, or of all.
pub struct Share(FileScanConfig);

impl Share {
    pub fn of(scan: &FileScanConfig, partition: Option<usize>) -> Self {
        let groups = partition.map_or_else(|| scan.file_groups.clone(), |own| vec![scan.file_groups[own].clone()]);
        Self(FileScanConfigBuilder::from(scan.clone()).with_file_groups(groups).with_output_partitioning(None).build())
    }

    /// A scan that cannot take files from other partitions, as the original could.
    pub fn into_plan(self) -> Plan {
        DataSourceExec::from_data_source(self.0)
    }

    /// An error if the files do not have just the columns that the table is said to.
    pub fn open(&self, context: &TaskContext, names: &Names) -> Result<Relation> {
        let (frame, table) = (self.files(context)?, self.0.file_schema());
        let found = frame.collect_schema()?;
        let renamed = names.for_fields(&found);
        let pairs = found.fields().iter().zip(renamed.fields()).map(|(old, new)| (old.name(), new.name()));
        let frame = frame.rename(pairs, true);
        let everything = || ProjectionExprs::from_indices(&Vec::from_iter(0..table.fields().len()), table);
        let projection = self.0.file_source.projection().cloned().unwrap_or_else(everything);
        let mut columns = vec![col(""); table.fields().len()];
        for position in projection.column_indices() {
            let field = table.field(position);
            let stored = renamed.field(found.index_of(field.name())?);
            if !is_same_type(stored.data_type(), field.data_type()) {
                return Err(format!("the files have another type for '{}'", field.name()).into());
            }
            columns[position] = col(stored.name().as_str());
        }
        let relation = Relation { frame, columns }.project(table, projection.expr_iter(), names)?;
        Ok(relation.limited(0, self.0.limit))
    }

    fn files(&self, context: &TaskContext) -> Result<LazyFrame> {
        let (disk, store) = (LocalFileSystem::new(), context.runtime_env().object_store(&self.0.object_store_url)?);
        if store.to_string() != disk.to_string() {
            return Err("the session has its own store for local files".into());
        }
        let (mut ranges, mut are_whole) = (Vec::new(), true);
        for file in self.0.file_groups.iter().flat_map(|group| group.iter()) {
            let (start, end) = file.range();
            ranges.push((disk.path_to_filesystem(file.path())?, start..end));
            are_whole &= end - start == file.object_meta.size;
        }
        Ok(if are_whole { scan_parquet(ranges.iter().map(|(path, _)| path))? } else { scan_parquet_ranges(&ranges)? })
    }
}
