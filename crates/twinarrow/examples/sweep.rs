//! Times calls of every function on a small and a large table, as CSV: `cargo run --release --example sweep`.

use std::time::{Duration, Instant};

use twinarrow::{Expr, Result, Table, sample_calls};

const SMALL_ROWS: usize = 100;
const LARGE_COPIES: usize = 40;

fn main() -> Result<()> {
    let (samples, calls) = sample_calls()?;
    let small = samples.slice(0, SMALL_ROWS).placed()?;
    let large = Table::new(Table::concat(&vec![samples; LARGE_COPIES])?.to_arrow()?)?.placed()?;
    println!("small_us,large_ns_a_row,call");
    for call in calls {
        // Copies repeat keys and add up to more, which a few functions refuse.
        let cell = |table, scale: f64| time(table, &call).map_or(String::new(), |time| format!("{:.2}", time * scale));
        let label = call.to_string().replace('"', "\"\"");
        println!("{},{},\"{label}\"", cell(&small, 1e6), cell(&large, 1e9 / large.num_rows() as f64));
    }
    Ok(())
}

/// The seconds of a second run, since the first prepares the call.
fn time(table: &Table, call: &Expr) -> Result<f64> {
    let once = || -> Result<Duration> {
        let start = Instant::now();
        table.lazy().select([call.clone()]).collect()?;
        twinarrow::synchronize().map(|()| start.elapsed())
    };
    once().and_then(|_| once()).map(|time| time.as_secs_f64())
}
