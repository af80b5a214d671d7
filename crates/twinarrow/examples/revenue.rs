//! Sums revenue by region in one fused pass, on every device: `cargo run --release --example revenue`.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_cast::display::array_value_to_string;
use twinarrow::{Result, Table, col, devices, len};

const ROWS: i64 = 1_000_000;

fn main() -> Result<()> {
    let regions = ["north", "south", "east", "west"].into_iter().cycle().take(ROWS as usize);
    let sales = RecordBatch::try_from_iter([
        ("region", Arc::new(StringArray::from_iter_values(regions)) as ArrayRef),
        ("price", Arc::new(Float64Array::from_iter_values((0..ROWS).map(|row| (row % 997) as f64 / 7.0)))),
        ("quantity", Arc::new(Int64Array::from_iter_values((0..ROWS).map(|row| row % 11)))),
    ])?;
    let sales = Table::new(sales)?;

    for device in devices() {
        let query = (sales.to(device)?.lazy())
            .filter(col("quantity").gt(2))
            .group_by([col("region")])
            .agg([(col("price") * col("quantity")).sum().alias("revenue"), len()])
            .sort([col("region")]);
        println!("{}\n", query.explain()?);

        let answer = query.collect()?.to_arrow()?;
        for row in 0..answer.num_rows() {
            let cells = answer.columns().iter().map(|column| array_value_to_string(column, row));
            println!("{}", cells.collect::<Result<Vec<_>, _>>()?.join("\t"));
        }
    }
    Ok(())
}
